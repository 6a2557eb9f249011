//! The arguments of one block inside `encryption`, as plain values.

use std::ops::RangeInclusive;

use terrane_diagnostic::{Diagnostic, OrReport, Reported, Sink, Span};
use terrane_eval::{Scope, evaluate};
use terrane_syntax::{Block, BodySchema, Content, Expression};
use terrane_value::{Type, Value, convert};

/// A mistake in an optional argument is reported, and the argument then counts as unset, so that reading goes on.
pub struct BlockArguments<'a> {
    pub content: Content,
    header: Span,
    scope: &'a dyn Scope,
    sink: &'a Sink,
}

impl<'a> BlockArguments<'a> {
    pub fn of(block: &Block, schema: &BodySchema, scope: &'a dyn Scope, sink: &'a Sink) -> BlockArguments<'a> {
        BlockArguments { content: block.body.content(schema, sink), header: block.header(), scope, sink }
    }

    pub fn required(&self, name: &str) -> Result<&Expression, Reported> {
        if let Some(expression) = self.content.expression(name) {
            return Ok(expression);
        }
        // The schema has reported it already, if that requires it.
        self.sink.stop_if_errors()?;
        Err(self.refuse(name, "set"))
    }

    /// A required text that no message may quote.
    pub fn secret(&self, name: &str) -> Result<String, Reported> {
        let expression = self.required(name)?;
        terrane_eval::conceal_if_literal(expression);
        match self.evaluate(name, expression, &Type::String)?.as_str() {
            Some(text) => Ok(text.to_owned()),
            None => Err(self.refuse_type(name, &Type::String)),
        }
    }

    pub fn text_or(&self, name: &str, usual: &str) -> String {
        self.optional(name, &Type::String).as_ref().and_then(Value::as_str).unwrap_or(usual).to_owned()
    }

    pub fn number_or(&self, name: &str, range: RangeInclusive<u32>, usual: u32) -> u32 {
        let Some(value) = self.optional(name, &Type::Number) else { return usual };
        if let Some(Ok(number)) = value.as_i64().map(u32::try_from)
            && range.contains(&number)
        {
            return number;
        }
        self.refuse(name, &format!("a whole number from {} to {}", range.start(), range.end()));
        usual
    }

    pub fn is_on(&self, name: &str) -> bool {
        self.optional(name, &Type::Bool).is_some_and(|value| value.as_bool() == Some(true))
    }

    /// Empty if the argument is unset.
    pub fn bytes(&self, name: &str) -> Result<Vec<u8>, Reported> {
        let Some(list) = self.optional(name, &Type::list(Type::Number)) else { return Ok(Vec::new()) };
        let mut bytes = Vec::new();
        for number in list.children() {
            let Some(Ok(byte)) = number.as_i64().map(u8::try_from) else {
                return Err(self.refuse(name, "a list of numbers from 0 to 255"));
            };
            bytes.push(byte);
        }
        Ok(bytes)
    }

    /// Reports an argument's value. `rule` completes "It must be".
    pub fn refuse(&self, name: &str, rule: &str) -> Reported {
        let span = match self.content.expression(name) {
            Some(expression) => expression.span(),
            None => &self.header,
        };
        self.sink.fail(invalid(name, span, rule))
    }

    fn refuse_type(&self, name: &str, ty: &Type) -> Reported {
        self.refuse(name, &format!("a {} that is known before the plan", ty.friendly_name()))
    }

    fn optional(&self, name: &str, ty: &Type) -> Option<Value> {
        match self.evaluate(name, self.content.expression(name)?, ty) {
            Ok(value) if !value.is_null() => Some(value),
            Ok(_) | Err(_) => None,
        }
    }

    /// The value is known, but may be null.
    fn evaluate(&self, name: &str, expression: &Expression, ty: &Type) -> Result<Value, Reported> {
        let value = evaluate(expression, self.scope).or_report(self.sink)?;
        match convert(&value, ty) {
            Ok(value) if !value.has_unknown() => Ok(value),
            _ => Err(self.refuse_type(name, ty)),
        }
    }
}

/// `rule` completes "It must be".
pub fn invalid(name: &str, span: &Span, rule: &str) -> Diagnostic {
    Diagnostic::error(format!("Invalid encryption setting {name:?}")).at(span).hint(format!("It must be {rule}."))
}
