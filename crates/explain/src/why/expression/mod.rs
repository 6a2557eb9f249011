//! Follows a part of a value into the parts of the expression that supply it.
//!
//! Throughout, `path` is the way from the value of the expression at hand to the part that is being explained.

mod accesses;
mod calls;
mod loops;
mod named_values;
mod references;

use terrane_eval::{Use, for_each_use};
use terrane_syntax::{Conditional, Expression, ExpressionKind, ObjectItem, TemplatePart, with_stack_room};
use terrane_value::{PathStep, Type};

use super::cause::{Cause, CauseKind};
use super::site::Site;
use super::tracer::Tracer;

impl Tracer<'_> {
    pub fn trace(&mut self, site: &Site, expression: &Expression, path: &[PathStep]) -> Vec<Cause> {
        if !self.take_step() {
            return vec![Cause::omission()];
        }
        // A trace goes on from one expression into the next, so no limit on nesting bounds it.
        with_stack_room(|| {
            let Some(whole) = self.evaluations.of(site, expression) else { return Vec::new() };
            let path = whole.reachable(path);
            let values = whole.at(path);
            if !site.follows(&values) {
                return Vec::new();
            }
            self.trace_by_kind(&site.feeding(&values), expression, path)
        })
    }

    fn trace_by_kind(&mut self, site: &Site, expression: &Expression, path: &[PathStep]) -> Vec<Cause> {
        match expression.kind() {
            ExpressionKind::Parenthesized(inner) | ExpressionKind::Interpolation(inner) => {
                self.trace(site, inner, path)
            }
            ExpressionKind::JsonString(string) => match string.template() {
                Ok(template) => self.trace(site, template, path),
                Err(_) => Vec::new(),
            },
            ExpressionKind::Traversal(traversal) => self.trace_traversal(site, traversal, path),
            ExpressionKind::Tuple(elements) if !elements.is_empty() => self.trace_tuple(site, elements, path),
            ExpressionKind::Object(items) | ExpressionKind::JsonObject(items) if !items.is_empty() => {
                self.trace_object(site, items, path)
            }
            ExpressionKind::Conditional(conditional) => self.trace_conditional(site, conditional, path),
            ExpressionKind::Access(base, accesses) => self.trace_accesses(site, base, Vec::new(), accesses, path),
            ExpressionKind::For(for_expression) => self.trace_for(site, for_expression, path),
            ExpressionKind::Call(call) => self.trace_call(site, call, path),
            ExpressionKind::Template(parts) => self.trace_template(site, parts, expression),
            ExpressionKind::Unary(_, operand) => self.trace(site, operand, &[]),
            ExpressionKind::Binary(first, rest) => {
                self.trace_all(site, rest.iter().map(|(_, operand)| operand).chain([first]))
            }
            _ => Vec::from_iter(site.input(literal(expression))),
        }
    }

    /// Follows the whole value of each expression.
    fn trace_all<'e>(&mut self, site: &Site, expressions: impl IntoIterator<Item = &'e Expression>) -> Vec<Cause> {
        let mut causes = Vec::new();
        for expression in expressions {
            causes.extend(self.trace(site, expression, &[]));
        }
        causes
    }

    /// Follows what only chooses among values. A literal that does so is part of the way, and not an input.
    fn trace_choice(&mut self, site: &Site, expression: &Expression) -> Vec<Cause> {
        match expression.kind() {
            ExpressionKind::Literal(_) => Vec::new(),
            _ => self.trace(site, expression, &[]),
        }
    }

    fn trace_tuple(&mut self, site: &Site, elements: &[Expression], path: &[PathStep]) -> Vec<Cause> {
        let Some(position) = first_position(path) else { return self.trace_all(site, elements) };
        match elements.get(position) {
            Some(element) => self.trace(site, element, after_first(path)),
            None => Vec::new(),
        }
    }

    fn trace_object(&mut self, site: &Site, items: &[ObjectItem], path: &[PathStep]) -> Vec<Cause> {
        let mut causes = Vec::new();
        for item in items {
            if path.first().is_none_or(|step| self.evaluations.key_may_be(site, &item.key, step)) {
                causes.extend(self.trace_choice(site, &item.key));
                causes.extend(self.trace(site, &item.value, after_first(path)));
            }
        }
        causes
    }

    /// Both branches are followed if the condition cannot be told.
    fn trace_conditional(&mut self, site: &Site, conditional: &Conditional, path: &[PathStep]) -> Vec<Cause> {
        let condition = self.evaluations.choice_as(site, &conditional.condition, &Type::Bool);
        let holds = condition.and_then(|condition| condition.as_bool());
        let mut causes = self.trace_choice(site, &conditional.condition);
        if holds != Some(false) {
            causes.extend(self.trace(site, &conditional.then, path));
        }
        if holds != Some(true) {
            causes.extend(self.trace(site, &conditional.otherwise, path));
        }
        causes
    }

    fn trace_template(&mut self, site: &Site, parts: &[TemplatePart], template: &Expression) -> Vec<Cause> {
        let mut causes = self.trace_all(site, &template_inputs(parts, template));
        let has_own_text = parts.iter().any(|part| !matches!(part, TemplatePart::Value(_)));
        if has_own_text {
            causes.extend(site.input(literal(template)));
        }
        causes
    }
}

/// What a template interpolates. Directives are not looked into, so for a template with one it is all the references.
fn template_inputs(parts: &[TemplatePart], template: &Expression) -> Vec<Expression> {
    let mut inputs = Vec::new();
    if parts.iter().any(|part| matches!(part, TemplatePart::If { .. } | TemplatePart::For { .. })) {
        for_each_use(template, &[], &mut |used| {
            if let Use::Name(name) = used {
                inputs.push(name.to_expression());
            }
        });
    } else {
        for part in parts {
            if let TemplatePart::Value(value) = part {
                inputs.push(value.clone());
            }
        }
    }
    inputs
}

/// The text of a literal is never quoted, since it may be on its way into a secret.
pub fn literal(expression: &Expression) -> Cause {
    Cause::new(CauseKind::Literal, "a literal", "in the configuration").at(expression.span())
}

/// The position in a sequence that a path starts with, if it does.
fn first_position(path: &[PathStep]) -> Option<usize> {
    match path.first()? {
        PathStep::Index(key) => key.as_number()?.as_usize(),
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
