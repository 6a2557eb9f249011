//! Follows the result of a function into the arguments that supply it.

use terrane_syntax::{Call, Expression};
use terrane_value::{PathStep, Type, Value};

use super::{after_first, first_position, prepended};
use crate::memory::{Status, reads_the_disk};
use crate::why::cause::CauseKind;
use crate::why::finding::Finding;
use crate::why::site::{Aspect, Focus, Site};
use crate::why::tracer::Tracer;

const NEW_ON_EVERY_RUN: [&str; 4] = ["timestamp", "plantimestamp", "uuid", "bcrypt"];
const DEPENDS_ON_THE_MACHINE: [&str; 2] = ["abspath", "pathexpand"];

impl Tracer<'_> {
    pub(super) fn trace_call(&mut self, site: &Site, call: &Call, path: &[PathStep]) -> Vec<Finding> {
        let name = name_of(call);
        if NEW_ON_EVERY_RUN.contains(&name) {
            return Vec::from_iter(self.outside_input(site, call, false));
        }
        if let Some(findings) = self.trace_used_part(site, call, path) {
            return findings;
        }
        // The second argument of `convert` is a type.
        let mut findings =
            self.trace_all(site, call.arguments.iter().take(if name == "convert" { 1 } else { usize::MAX }));
        let has_other_path = reads_the_disk(name) && !self.trace_all(site, call.arguments.first()).is_empty();
        findings.extend(self.outside_input(site, call, has_other_path));
        findings
    }

    /// What a function gets from elsewhere than its arguments.
    pub(super) fn outside_input(&self, site: &Site, call: &Call, has_other_path: bool) -> Option<Finding> {
        let name = name_of(call);
        let function =
            |statement| Finding::new(CauseKind::Function, format!("{name}()"), statement).at(&call.name.span);
        if NEW_ON_EVERY_RUN.contains(&name) {
            let new = function("gives a new value on every run");
            return Some(if site.focus == Focus::Inputs {
                new.standing(self.standing(site, || Status::Changed)?)
            } else {
                new.certain()
            });
        }
        if DEPENDS_ON_THE_MACHINE.contains(&name) {
            return Some(function("depends on where it runs").standing(self.standing(site, || Status::Unknown)?));
        }
        if reads_the_disk(name) { self.suspect_file(site, name, call, has_other_path) } else { None }
    }

    /// Follows a function that uses only a part of its arguments. It is `None` if that part cannot be told.
    fn trace_used_part(&mut self, site: &Site, call: &Call, path: &[PathStep]) -> Option<Vec<Finding>> {
        let seeks_keys = site.aspect == Aspect::Keys && path.is_empty();
        match (name_of(call), &call.arguments[..]) {
            _ if call.expands_last => None,
            ("length" | "keys", [collection]) => Some(self.trace_keys(site, [collection])),
            ("sensitive" | "nonsensitive" | "tomap" | "tolist", [only]) => Some(self.trace(site, only, path)),
            ("one", [list]) => Some(self.trace(site, list, &prepended(PathStep::index(0_i64), path))),
            ("merge" | "concat", collections) if seeks_keys => Some(self.trace_keys(site, collections)),
            ("merge", maps) => self.trace_merge(site, maps, path),
            ("concat", lists) => self.trace_concat(site, lists, path),
            ("try", attempts) => self.trace_try(site, attempts, path),
            ("lookup", [map, key, default @ ..]) => self.trace_lookup(site, (map, key, default), path),
            ("element", [list, index]) => self.trace_element(site, list, index, path),
            _ => None,
        }
    }

    pub fn trace_keys<'e>(
        &mut self,
        site: &Site,
        collections: impl IntoIterator<Item = &'e Expression>,
    ) -> Vec<Finding> {
        let site = &site.after(Aspect::Keys);
        collections.into_iter().flat_map(|collection| self.trace(site, collection, &[])).collect()
    }

    /// The last map that has the key wins, since those after it lack it.
    fn trace_merge(&mut self, site: &Site, maps: &[Expression], path: &[PathStep]) -> Option<Vec<Finding>> {
        let step = path.first()?;
        let has_it = |map: &Expression| self.planned(site, map).is_some_and(|map| map.child(step).is_some());
        let winner = maps.iter().rposition(has_it)?;
        Some(maps[winner..].iter().flat_map(|map| self.trace(site, map, path)).collect())
    }

    fn trace_concat(&mut self, site: &Site, lists: &[Expression], path: &[PathStep]) -> Option<Vec<Finding>> {
        let mut position = first_position(path)?;
        for (earlier, list) in lists.iter().enumerate() {
            let length = self.planned(site, list)?.element_count()?;
            if position < length {
                let findings = self.trace(site, list, &prepended(PathStep::index(position as i64), after_first(path)));
                return Some(self.and_its_place(site, findings, |tracer| tracer.trace_keys(site, &lists[..earlier])));
            }
            position -= length;
        }
        None
    }

    fn trace_try(&mut self, site: &Site, attempts: &[Expression], path: &[PathStep]) -> Option<Vec<Finding>> {
        let success = attempts.iter().position(|attempt| self.planned(site, attempt).is_some())?;
        Some(attempts[..=success].iter().flat_map(|attempt| self.trace(site, attempt, path)).collect())
    }

    fn trace_lookup(
        &mut self,
        site: &Site,
        (map, key, default): (&Expression, &Expression, &[Expression]),
        path: &[PathStep],
    ) -> Option<Vec<Finding>> {
        let step = PathStep::Index(self.evaluations.choice_as(site, key, &Type::String)?);
        let is_missing = self.planned(site, map)?.child(&step).is_none();
        let mut findings = self.trace_all(site, [key]);
        findings.extend(self.trace(site, map, &prepended(step, path)));
        for default in default.iter().filter(|_| is_missing) {
            findings.extend(self.trace(site, default, path));
        }
        Some(findings)
    }

    /// The index wraps around, and only then does the length count.
    fn trace_element(
        &mut self,
        site: &Site,
        list: &Expression,
        index: &Expression,
        path: &[PathStep],
    ) -> Option<Vec<Finding>> {
        let length = i64::try_from(self.planned(site, list)?.element_count()?).ok()?;
        let asked = self.evaluations.choice_as(site, index, &Type::Number)?.as_i64()?;
        let position = asked.checked_rem_euclid(length)?;
        let mut findings = self.trace_all(site, [index]);
        findings.extend(self.trace(site, list, &prepended(PathStep::index(position), path)));
        if position != asked {
            findings = self.and_its_place(site, findings, |tracer| tracer.trace_keys(site, [list]));
        }
        Some(findings)
    }

    fn planned(&self, site: &Site, argument: &Expression) -> Option<Value> {
        Some(self.evaluations.of(site, argument)?.planned)
    }
}

fn name_of(call: &Call) -> &str {
    call.name.value.trim_start_matches("core::")
}
