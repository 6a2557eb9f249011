//! Follows a part of a value into the parts of the expression that supply it.
//!
//! Throughout, `path` is the way from the value of the expression at hand to the part that is being explained.
//!
//! Invariant: a search for inputs passes all that the part depends on, also what only chose it, or failed to supply it.
//! If none of that has changed, neither has the part. To pass too much costs certainty; too little makes it wrong.

mod accesses;
mod calls;
mod loops;
mod named_values;
mod references;

use terrane_eval::{Use, for_each_use};
use terrane_syntax::{Conditional, Expression, ExpressionKind, ObjectItem, TemplatePart, with_stack_room};
use terrane_value::{PathStep, Type};

use super::finding::Finding;
use super::root::Standing;
use super::site::{Aspect, Focus, Site};
use super::tracer::{Gathering, Tracer};

impl Tracer<'_> {
    pub fn trace(&mut self, site: &Site, expression: &Expression, path: &[PathStep]) -> Vec<Finding> {
        if !self.take_step() {
            return vec![Finding::omission().standing(Standing::Guess)];
        }
        // A trace goes on from one expression into the next, so no limit on nesting bounds it.
        with_stack_room(|| {
            let Some(whole) = self.evaluations.of(site, expression) else {
                return self.trace_failure(site, expression);
            };
            let Some((site, path, _)) = site.enter(&whole, path) else { return Vec::new() };
            self.trace_by_kind(&site, expression, path)
        })
    }

    fn trace_by_kind(&mut self, site: &Site, expression: &Expression, path: &[PathStep]) -> Vec<Finding> {
        match expression.kind() {
            ExpressionKind::Literal(_) => Vec::new(),
            ExpressionKind::Parenthesized(inner) | ExpressionKind::Interpolation(inner) => {
                self.trace(site, inner, path)
            }
            ExpressionKind::JsonString(string) => match string.template() {
                Ok(template) => self.trace(site, template, path),
                Err(_) => Vec::new(),
            },
            ExpressionKind::Traversal(traversal) => self.trace_traversal(site, traversal, path),
            ExpressionKind::Tuple(elements) => self.trace_tuple(site, elements, path),
            ExpressionKind::Object(items) | ExpressionKind::JsonObject(items) => self.trace_object(site, items, path),
            ExpressionKind::Conditional(conditional) => self.trace_conditional(site, conditional, path),
            ExpressionKind::Access(base, accesses) => self.trace_accesses(site, base, Vec::new(), accesses, path),
            ExpressionKind::For(for_loop) => self.trace_for(site, expression, for_loop, path),
            ExpressionKind::Call(call) => self.trace_call(site, call, path),
            ExpressionKind::Template(parts) => self.trace_template(site, parts, expression),
            ExpressionKind::Unary(_, operand) => self.trace_all(site, [operand]),
            ExpressionKind::Binary(first, rest) => {
                self.trace_all(site, [first].into_iter().chain(rest.iter().map(|(_, operand)| operand)))
            }
        }
    }

    /// Why an expression inside `try` or `can` has no value.
    fn trace_failure(&mut self, site: &Site, expression: &Expression) -> Vec<Finding> {
        let is_sought = match site.focus {
            Focus::Unknown => false,
            Focus::Changed => self.evaluations.earlier(site, expression).is_some(),
            Focus::Inputs => true,
        };
        let site = &site.after(Aspect::Value);
        match expression.kind() {
            _ if !is_sought => Vec::new(),
            ExpressionKind::Traversal(traversal) => self.trace_traversal(site, traversal, &[]),
            ExpressionKind::Access(base, accesses) => self.trace_accesses(site, base, Vec::new(), accesses, &[]),
            _ => self.trace_uses(site, expression),
        }
    }

    /// Follows the whole value of each expression.
    fn trace_all<'e>(&mut self, site: &Site, expressions: impl IntoIterator<Item = &'e Expression>) -> Vec<Finding> {
        let site = &site.after(Aspect::Value);
        let mut found = Gathering::default();
        for expression in expressions {
            let is_literal = matches!(expression.kind(), ExpressionKind::Literal(_));
            if !is_literal && !found.add(site, self.trace(site, expression, &[])) {
                break;
            }
        }
        found.finish(site)
    }

    /// Follows all that an expression names, without looking at how it uses that.
    fn trace_uses(&mut self, site: &Site, expression: &Expression) -> Vec<Finding> {
        let (mut names, mut calls) = (Vec::new(), Vec::new());
        for_each_use(expression, &[], &mut |used| match used {
            Use::Name(name) => names.push(name.to_expression()),
            Use::Call(call) => calls.push(call),
        });
        let mut findings = self.trace_all(site, &names);
        findings.extend(calls.into_iter().filter_map(|call| self.outside_input(site, call, false)));
        findings
    }

    /// Adds what decides where a part comes from. A changed object counts there only if it explains nothing else, since
    /// it may well have left this part where it was.
    fn and_its_place(
        &mut self,
        site: &Site,
        mut findings: Vec<Finding>,
        search: impl FnOnce(&mut Self) -> Vec<Finding>,
    ) -> Vec<Finding> {
        if site.focus == Focus::Inputs || findings.is_empty() {
            findings.extend(search(self));
        }
        findings
    }

    fn trace_tuple(&mut self, site: &Site, elements: &[Expression], path: &[PathStep]) -> Vec<Finding> {
        match first_position(path) {
            Some(position) => elements.get(position).map_or(Vec::new(), |it| self.trace(site, it, after_first(path))),
            None if site.aspect == Aspect::Keys => Vec::new(),
            None => self.trace_all(site, elements),
        }
    }

    fn trace_object(&mut self, site: &Site, items: &[ObjectItem], path: &[PathStep]) -> Vec<Finding> {
        let keys = items.iter().map(|item| &item.key);
        let Some(step) = path.first() else {
            let values = items.iter().map(|item| &item.value).filter(|_| site.aspect == Aspect::Value);
            return self.trace_all(site, keys.chain(values));
        };
        let mut findings = Vec::new();
        for item in items {
            if self.evaluations.key_may_be(site, &item.key, step) {
                findings.extend(self.trace(site, &item.value, after_first(path)));
            }
        }
        self.and_its_place(site, findings, |tracer| tracer.trace_all(site, keys))
    }

    /// Both branches are followed if the condition cannot be told.
    fn trace_conditional(&mut self, site: &Site, conditional: &Conditional, path: &[PathStep]) -> Vec<Finding> {
        let condition = self.evaluations.choice_as(site, &conditional.condition, &Type::Bool);
        let holds = condition.and_then(|condition| condition.as_bool());
        let mut findings = self.trace_all(site, [&conditional.condition]);
        if holds != Some(false) {
            findings.extend(self.trace(site, &conditional.then, path));
        }
        if holds != Some(true) {
            findings.extend(self.trace(site, &conditional.otherwise, path));
        }
        findings
    }

    /// Directives are not looked into.
    fn trace_template(&mut self, site: &Site, parts: &[TemplatePart], template: &Expression) -> Vec<Finding> {
        let mut values = Vec::new();
        for part in parts {
            match part {
                TemplatePart::Text(_) => {}
                TemplatePart::Value(value) => values.push(value),
                TemplatePart::If { .. } | TemplatePart::For { .. } => return self.trace_uses(site, template),
            }
        }
        self.trace_all(site, values)
    }
}

/// The position in a sequence that a path starts with, if it does.
fn first_position(path: &[PathStep]) -> Option<usize> {
    match path.first()? {
        PathStep::Index(key) => terrane_value::convert(key, &Type::Number).ok()?.as_number()?.as_usize(),
        PathStep::Attribute(_) => None,
    }
}

fn after_first(path: &[PathStep]) -> &[PathStep] {
    path.get(1..).unwrap_or_default()
}

fn prepended(step: PathStep, path: &[PathStep]) -> Vec<PathStep> {
    [&[step], path].concat()
}

fn appended(path: &[PathStep], step: PathStep) -> Vec<PathStep> {
    [path, &[step]].concat()
}
