//! The arguments of one block inside `encryption`, as plain values.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use base64::prelude::{BASE64_STANDARD, Engine};
use terrane_diagnostic::{Diagnostic, OrReport, Reported, Sink, Span};
use terrane_eval::{Scope, evaluate};
use terrane_syntax::{Block, BodySchema, Content, Expression};
use terrane_value::{Type, Value, convert};

use crate::backend::settings::{Arguments, BackendContext, BackendSchema, SettingsBlock};

/// No message may quote these, though it shows their line.
const SECRETS: [&str; 11] = [
    "access_token",
    "assume_role_with_web_identity",
    "client_certificate",
    "client_certificate_password",
    "client_secret",
    "credentials",
    "oidc_request_token",
    "oidc_token",
    "passphrase",
    "secret_key",
    "token",
];

/// A mistake in an optional argument is reported, and the argument then counts as unset, so that reading goes on.
pub struct BlockArguments<'a> {
    pub content: Content,
    header: Span,
    scope: &'a dyn Scope,
    sink: &'a Sink,
}

impl<'a> BlockArguments<'a> {
    pub fn of(block: &Block, schema: &BodySchema, scope: &'a dyn Scope, sink: &'a Sink) -> BlockArguments<'a> {
        let content = block.body.content(schema, sink);
        for secret in SECRETS.iter().filter_map(|name| content.expression(name)) {
            terrane_eval::conceal_if_literal(secret);
        }
        BlockArguments { content, header: block.header(), scope, sink }
    }

    pub fn required(&self, name: &str) -> Result<&Expression, Reported> {
        if let Some(expression) = self.content.expression(name) {
            return Ok(expression);
        }
        // The schema has reported it already, if that requires it.
        self.sink.stop_if_errors()?;
        Err(self.refuse(name, "set"))
    }

    /// A text that must be set, and not be empty.
    pub fn text(&self, name: &str) -> Result<String, Reported> {
        match self.evaluate(name, self.required(name)?, &Type::String)?.as_str() {
            Some(text) if !text.is_empty() => Ok(text.to_owned()),
            _ => Err(self.refuse(name, "set, and not be empty")),
        }
    }

    /// An empty one counts as unset.
    pub fn optional_text(&self, name: &str) -> Option<String> {
        Some(self.optional(name, &Type::String)?.as_str().filter(|text| !text.is_empty())?.to_owned())
    }

    pub fn text_or(&self, name: &str, usual: &str) -> String {
        self.optional_text(name).unwrap_or_else(|| usual.to_owned())
    }

    /// The text as it is written, once it is known to be base64.
    pub fn optional_base64(&self, name: &str) -> Result<Option<String>, Reported> {
        match self.optional_text(name) {
            Some(text) if BASE64_STANDARD.decode(&text).is_err() => {
                Err(self.refuse(name, "base64, as base64encode gives it"))
            }
            text => Ok(text),
        }
    }

    pub fn texts(&self, name: &str) -> Result<Vec<String>, Reported> {
        let list = self.evaluate(name, self.required(name)?, &Type::list(Type::String))?;
        let texts: Option<Vec<String>> = list.children().map(|text| Some(text.as_str()?.to_owned())).collect();
        texts.ok_or_else(|| self.refuse(name, "without nulls"))
    }

    /// Empty if the argument is unset.
    pub fn texts_by_name(&self, name: &str) -> Result<BTreeMap<String, String>, Reported> {
        let map = self.optional(name, &Type::map(Type::String));
        let mut texts = BTreeMap::new();
        for (key, value) in map.iter().filter_map(Value::entries).flat_map(|entries| entries.iter()) {
            let text = value.as_str().ok_or_else(|| self.refuse(name, "without nulls"))?;
            texts.insert(key.to_string(), text.to_owned());
        }
        Ok(texts)
    }

    /// The settings of a backend, made of the arguments in `names` and of any nested blocks.
    pub fn login<S: SettingsBlock>(&self, names: &[&str], context: &BackendContext) -> Result<S, Reported> {
        let schema = BackendSchema { owner: context.owner, parameters: S::PARAMETERS };
        // Unlike a backend's, these arguments are stored nowhere, so they may be ephemeral.
        let value_of =
            |expression: &Expression| Ok(evaluate(expression, self.scope).or_report(self.sink)?.unmark_deep().0);
        let mut arguments = Arguments::new();
        let mut set = |name: &str, value: &Value, span: &Span| {
            schema.set(&mut arguments, name, value).map_err(|error| self.sink.fail(error.at(span)))
        };
        for attribute in self.content.attributes.iter().filter(|attribute| names.contains(&&*attribute.name.value)) {
            set(&attribute.name.value, &value_of(&attribute.value)?, attribute.value.span())?;
        }
        for block in &self.content.blocks {
            let mut members = Vec::new();
            for attribute in block.body.attributes(self.sink) {
                members.push((attribute.name.value.clone(), value_of(&attribute.value)?));
            }
            set(&block.type_name.value, &Value::object(members), &block.header())?;
        }
        Ok(S::read(&arguments, context))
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

    /// Like `refuse`, but at the block's header.
    pub fn refuse_unquoted(&self, name: &str, rule: &str) -> Reported {
        self.sink.fail(invalid(name, &self.header, rule))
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
