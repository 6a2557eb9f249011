//! Follows a part of a value into the parts of the expression that supply it.

use terrane_eval::{Use, for_each_use};
use terrane_syntax::{Access, Call, Conditional, Expression, ExpressionKind, ObjectItem, TemplatePart};
use terrane_value::{PathStep, Type, Value, convert};

use super::cause::{Cause, Kind, omitted};
use super::loops::is_enough;
use super::tracer::{Focus, Site, Tracer};
use super::values::is_set;

const NEW_ON_EVERY_RUN: [&str; 4] = ["timestamp", "plantimestamp", "uuid", "bcrypt"];

fn reads_files(function: &str) -> bool {
    function.starts_with("file") || function == "templatefile"
}

impl Tracer<'_> {
    pub fn trace(&mut self, site: &Site, expression: &Expression, path: &[PathStep]) -> Vec<Cause> {
        // A trace goes on from one expression into the next, so no limit on nesting bounds it.
        terrane_syntax::with_stack_room(|| self.trace_by_kind(site, expression, path))
    }

    fn trace_by_kind(&mut self, site: &Site, expression: &Expression, path: &[PathStep]) -> Vec<Cause> {
        if self.is_spent() {
            return vec![omitted()];
        }
        let Some(whole) = self.evaluate(site, expression) else { return Vec::new() };
        let path = whole.reachable(path);
        let values = whole.at(path);
        if !site.follows(&values) {
            return Vec::new();
        }
        let site = &site.feeding(&values);
        match expression.kind() {
            ExpressionKind::Parenthesized(inner) | ExpressionKind::Interpolation(inner) => {
                self.trace(site, inner, path)
            }
            ExpressionKind::JsonString(string) => self.trace_each(site, string.template().ok(), path),
            ExpressionKind::Traversal(traversal) => self.traversal(site, traversal, path),
            ExpressionKind::Tuple(elements) if !elements.is_empty() => match position(path) {
                Some(at) => self.trace_each(site, elements.get(at), &path[1..]),
                None => self.trace_each(site, elements, &[]),
            },
            ExpressionKind::Object(items) | ExpressionKind::JsonObject(items) if !items.is_empty() => {
                self.object(site, items, path)
            }
            ExpressionKind::Conditional(parts) => self.conditional(site, parts, path),
            ExpressionKind::Access(base, accesses) => self.access(site, base, Vec::new(), accesses, path),
            ExpressionKind::For(parts) => self.for_expression(site, parts, path),
            ExpressionKind::Call(call) => self.call(site, call, path),
            ExpressionKind::Template(parts) => self.template(site, parts, expression),
            ExpressionKind::Unary(_, operand) => self.trace(site, operand, &[]),
            ExpressionKind::Binary(first, rest) => {
                self.trace_each(site, rest.iter().map(|(_, operand)| operand).chain([first]), &[])
            }
            _ => literal(site, expression).into_iter().collect(),
        }
    }

    pub(super) fn trace_each<'e>(
        &mut self,
        site: &Site,
        expressions: impl IntoIterator<Item = &'e Expression>,
        path: &[PathStep],
    ) -> Vec<Cause> {
        expressions.into_iter().flat_map(|expression| self.trace(site, expression, path)).collect()
    }

    /// Follows what only chooses among values. A literal that does so is part of the way, and not an input.
    pub(super) fn trace_choice(&mut self, site: &Site, expression: &Expression) -> Vec<Cause> {
        let is_literal = matches!(expression.kind(), ExpressionKind::Literal(_));
        if is_literal { Vec::new() } else { self.trace(site, expression, &[]) }
    }

    /// A value that can say which way to go: to follow a secret one would give it away.
    pub(super) fn choice(&self, site: &Site, expression: &Expression) -> Option<Value> {
        Some(self.evaluate(site, expression)?.planned).filter(|it| !it.has_unknown() && !it.has_marks())
    }

    pub(super) fn names_step(&self, site: &Site, key: &Expression, step: &PathStep) -> bool {
        let key = self.choice(site, key).and_then(|key| convert(&key, &Type::String).ok());
        key.is_none_or(|key| key.as_str() == step.name())
    }

    fn object(&mut self, site: &Site, items: &[ObjectItem], path: &[PathStep]) -> Vec<Cause> {
        let mut causes = Vec::new();
        for item in items {
            if path.first().is_none_or(|step| self.names_step(site, &item.key, step)) {
                causes.extend(self.trace_choice(site, &item.key));
                causes.extend(self.trace(site, &item.value, path.get(1..).unwrap_or_default()));
            }
        }
        causes
    }

    fn conditional(&mut self, site: &Site, parts: &Conditional, path: &[PathStep]) -> Vec<Cause> {
        let taken = self.choice(site, &parts.condition).and_then(|it| convert(&it, &Type::Bool).ok()?.as_bool());
        let branches = [(true, &parts.then), (false, &parts.otherwise)];
        let branches = branches.into_iter().filter(|(side, _)| taken.is_none_or(|taken| taken == *side));
        let mut causes = self.trace_choice(site, &parts.condition);
        causes.extend(self.trace_each(site, branches.map(|(_, branch)| branch), path));
        causes
    }

    /// `reached` is the way into `base` that earlier accesses have gone.
    fn access(
        &mut self,
        site: &Site,
        base: &Expression,
        mut reached: Vec<PathStep>,
        accesses: &[Access],
        path: &[PathStep],
    ) -> Vec<Cause> {
        let mut causes = Vec::new();
        for (at, access) in accesses.iter().enumerate() {
            match access {
                Access::Step(step) => reached.push(step.into()),
                Access::Index(key, _) => {
                    causes.extend(self.trace_choice(site, key));
                    let Some(key) = self.choice(site, key) else {
                        let site = self.evaluate(site, key).map_or_else(|| site.clone(), |key| site.feeding(&key));
                        causes.extend(self.trace(&site, base, &reached));
                        return causes;
                    };
                    reached.push(PathStep::Index(key));
                }
                Access::Splat(each, _) => {
                    causes.extend(self.splat(
                        site,
                        base,
                        &reached,
                        each,
                        if at + 1 == accesses.len() { path } else { &[] },
                    ));
                    return causes;
                }
            }
        }
        reached.extend_from_slice(path);
        causes.extend(self.trace(site, base, &reached));
        causes
    }

    fn splat(
        &mut self,
        site: &Site,
        base: &Expression,
        reached: &[PathStep],
        each: &[Access],
        path: &[PathStep],
    ) -> Vec<Cause> {
        let Some(source) = self.evaluate(site, base).map(|whole| whole.at(reached)) else { return Vec::new() };
        if source.planned.entries().is_some() {
            return self.access(site, base, reached.to_vec(), each, &[]);
        }
        if let Some((element, rest)) = path.split_first().filter(|_| !is_set(&source.planned)) {
            return self.access(site, base, [reached, std::slice::from_ref(element)].concat(), each, rest);
        }
        let mut causes = self.membership(site, base, reached, &source);
        for (step, _) in source.planned.steps() {
            causes.extend(self.access(site, base, [reached, &[step]].concat(), each, &[]));
            if is_enough(&mut causes) {
                break;
            }
        }
        causes
    }

    fn call(&mut self, site: &Site, call: &Call, path: &[PathStep]) -> Vec<Cause> {
        let name = call.name.value.trim_start_matches("core::");
        let function = |statement| Cause::new(Kind::Function, format!("{name}()"), statement).at(&call.name.span);
        if NEW_ON_EVERY_RUN.contains(&name) {
            return vec![function("gives a new value on every run").certain()];
        }
        let mut causes = self.selection(site, name, call, path).unwrap_or_else(|| {
            // The second argument of `convert` is a type.
            let arguments =
                if name == "convert" { call.arguments.get(..1).unwrap_or_default() } else { &call.arguments };
            self.trace_each(site, arguments, &[])
        });
        causes.extend((reads_files(name) && site.focus == Focus::Inputs).then(|| function("reads files").possible()));
        causes
    }

    /// The functions that only pass on a part of their arguments.
    fn selection(&mut self, site: &Site, name: &str, call: &Call, path: &[PathStep]) -> Option<Vec<Cause>> {
        let planned = |argument| self.evaluate(site, argument).map(|values| values.planned);
        let holds = |map: &Value, step: &PathStep| map.is_unknown() || map.child(step).is_some();
        let (source, step, key) = match (name, &call.arguments[..]) {
            _ if call.expands_last => return None,
            ("sensitive" | "nonsensitive" | "tomap" | "tolist", [only]) => (only, None, None),
            ("try", all) => (all.iter().find(|it| planned(it).is_some())?, None, None),
            ("one", [only]) => (only, Some(PathStep::index(0_i64)), None),
            ("merge", all) => {
                let step = path.first()?;
                (all.iter().rfind(|it| planned(it).is_some_and(|map| holds(&map, step)))?, None, None)
            }
            ("lookup", [map, key, rest @ ..]) => {
                let step = PathStep::Index(convert(&self.choice(site, key)?, &Type::String).ok()?);
                if holds(&planned(map)?, &step) {
                    (map, Some(step), Some(key))
                } else {
                    (rest.first()?, None, Some(key))
                }
            }
            ("element", [list, index]) => {
                let length = i64::try_from(planned(list)?.element_count()?).ok()?;
                let at = self.choice(site, index)?.as_i64()?.checked_rem_euclid(length)?;
                (list, Some(PathStep::index(at)), Some(index))
            }
            ("length" | "keys", [only]) => {
                let values = self.evaluate(site, only)?;
                return Some(self.membership(site, only, &[], &values)).filter(|causes| !causes.is_empty());
            }
            _ => return None,
        };
        let mut causes = key.map(|key| self.trace_choice(site, key)).unwrap_or_default();
        causes.extend(self.trace(site, source, &step.into_iter().chain(path.iter().cloned()).collect::<Vec<_>>()));
        Some(causes)
    }

    fn template(&mut self, site: &Site, parts: &[TemplatePart], whole: &Expression) -> Vec<Cause> {
        let mut inner = Vec::new();
        if parts.iter().any(|part| matches!(part, TemplatePart::If { .. } | TemplatePart::For { .. })) {
            for_each_use(whole, &[], &mut |used| {
                if let Use::Name(name) = used {
                    inner.push(name.to_expression());
                }
            });
        } else {
            inner.extend(parts.iter().filter_map(|part| match part {
                TemplatePart::Value(value) => Some(value.clone()),
                _ => None,
            }));
        }
        let mut causes = self.trace_each(site, &inner, &[]);
        causes.extend(literal(site, whole).filter(|_| !parts.iter().all(|it| matches!(it, TemplatePart::Value(_)))));
        causes
    }
}

/// Its text is never quoted, since it may be on its way into a secret.
pub fn literal(site: &Site, expression: &Expression) -> Option<Cause> {
    (site.focus == Focus::Inputs)
        .then(|| Cause::new(Kind::Literal, "a literal", "in the configuration").at(expression.span()).possible())
}

pub fn position(path: &[PathStep]) -> Option<usize> {
    match path.first()? {
        PathStep::Index(key) => key.as_number()?.as_usize(),
        PathStep::Attribute(_) => None,
    }
}
