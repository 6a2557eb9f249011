//! Follows the result of a function into the arguments that supply it.

use terrane_syntax::{Call, Expression};
use terrane_value::{PathStep, Type, Value};

use super::prepended;
use crate::why::cause::{Cause, CauseKind};
use crate::why::evaluations::Evaluations;
use crate::why::site::Site;
use crate::why::tracer::Tracer;

const NEW_ON_EVERY_RUN: [&str; 4] = ["timestamp", "plantimestamp", "uuid", "bcrypt"];

impl Tracer<'_> {
    pub(super) fn trace_call(&mut self, site: &Site, call: &Call, path: &[PathStep]) -> Vec<Cause> {
        let name = call.name.value.trim_start_matches("core::");
        let function = |statement| Cause::new(CauseKind::Function, format!("{name}()"), statement).at(&call.name.span);
        if NEW_ON_EVERY_RUN.contains(&name) {
            return vec![function("gives a new value on every run").certain()];
        }
        let mut causes = match self.trace_used_part(site, name, call, path) {
            Some(causes) => causes,
            // The second argument of `convert` is a type.
            None if name == "convert" => self.trace_all(site, call.arguments.first()),
            None => self.trace_all(site, &call.arguments),
        };
        if name.starts_with("file") || name == "templatefile" {
            causes.extend(site.input(function("reads files")));
        }
        causes
    }

    /// Follows a function that uses only a part of its arguments. It is `None` if that part cannot be told.
    fn trace_used_part(&mut self, site: &Site, name: &str, call: &Call, path: &[PathStep]) -> Option<Vec<Cause>> {
        if call.expands_last {
            return None;
        }
        if let ("length" | "keys", [collection]) = (name, &call.arguments[..]) {
            let values = self.evaluations.of(site, collection)?;
            let causes = self.trace_keys(site, collection, &[], &values);
            return if causes.is_empty() { None } else { Some(causes) };
        }

        let selection = Selector { evaluations: &self.evaluations, site }.select(name, &call.arguments, path)?;
        let mut causes = Vec::new();
        if let Some(key) = selection.key {
            causes.extend(self.trace_choice(site, key));
        }
        let path = match selection.step {
            Some(step) => prepended(step, path),
            None => path.to_vec(),
        };
        causes.extend(self.trace(site, selection.source, &path));
        Some(causes)
    }
}

/// The part of its arguments that a function passes on.
struct Selection<'e> {
    source: &'e Expression,
    /// The element of the source that is passed on, unless all of it is.
    step: Option<PathStep>,
    /// The argument that makes the choice, if one does.
    key: Option<&'e Expression>,
}

impl<'e> Selection<'e> {
    fn whole(source: &'e Expression) -> Selection<'e> {
        Selection { source, step: None, key: None }
    }
}

/// Works out from the planned values of its arguments what a function passes on.
struct Selector<'s, 'a> {
    evaluations: &'s Evaluations<'a>,
    site: &'s Site,
}

impl Selector<'_, '_> {
    fn select<'e>(&self, function: &str, arguments: &'e [Expression], path: &[PathStep]) -> Option<Selection<'e>> {
        match (function, arguments) {
            ("sensitive" | "nonsensitive" | "tomap" | "tolist", [only]) => Some(Selection::whole(only)),
            ("one", [list]) => Some(Selection { source: list, step: Some(PathStep::index(0_i64)), key: None }),
            ("try", attempts) => attempts.iter().find(|attempt| self.planned(attempt).is_some()).map(Selection::whole),
            ("merge", maps) => self.merge(maps, path.first()?),
            ("lookup", [map, key, rest @ ..]) => self.lookup(map, key, rest.first()),
            ("element", [list, index]) => self.element(list, index),
            _ => None,
        }
    }

    /// The last map that has the key wins.
    fn merge<'e>(&self, maps: &'e [Expression], step: &PathStep) -> Option<Selection<'e>> {
        let winner = maps.iter().rfind(|map| self.planned(map).is_some_and(|map| may_have(&map, step)))?;
        Some(Selection::whole(winner))
    }

    fn lookup<'e>(
        &self,
        map: &'e Expression,
        key: &'e Expression,
        default: Option<&'e Expression>,
    ) -> Option<Selection<'e>> {
        let step = PathStep::Index(self.evaluations.choice_as(self.site, key, &Type::String)?);
        if may_have(&self.planned(map)?, &step) {
            Some(Selection { source: map, step: Some(step), key: Some(key) })
        } else {
            Some(Selection { source: default?, step: None, key: Some(key) })
        }
    }

    /// The index wraps around.
    fn element<'e>(&self, list: &'e Expression, index: &'e Expression) -> Option<Selection<'e>> {
        let length = i64::try_from(self.planned(list)?.element_count()?).ok()?;
        let position = self.evaluations.choice(self.site, index)?.as_i64()?.checked_rem_euclid(length)?;
        Some(Selection { source: list, step: Some(PathStep::index(position)), key: Some(index) })
    }

    fn planned(&self, argument: &Expression) -> Option<Value> {
        Some(self.evaluations.of(self.site, argument)?.planned)
    }
}

fn may_have(map: &Value, step: &PathStep) -> bool {
    map.is_unknown() || map.child(step).is_some()
}
