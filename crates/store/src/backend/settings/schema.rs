//! What a backend's block may hold, and the checks that a value passes on its way to becoming an argument.

use std::fmt::Display;

use serde_json::Value as Json;
use terrane_diagnostic::{Diagnostic, Errors, Sink, did_you_mean};
use terrane_syntax::{Body, BodySchema, Expression};
use terrane_value::{Marks, Type, Value, convert, json};

use super::{Arguments, Owner};

/// The description of one argument.
pub struct Parameter {
    pub name: &'static str,
    shape: Shape,
    /// Nothing in the environment can stand in for it, so `init` asks for it.
    pub is_required: bool,
    /// What to use in place of an argument that is deprecated.
    pub replacement: Option<&'static str>,
    /// Terraform lacks it, and refuses a record that names it.
    is_opentofus: bool,
}

#[derive(Clone, Copy)]
pub enum Shape {
    Text,
    Flag,
    Number,
    List,
    Set,
    Map,
    /// Kept with its type, as `{"value": …, "type": …}`.
    Any,
    /// Written `name { … }`, once at most, and kept as an object.
    Block(&'static [Parameter]),
    /// Written `name = { … }`. Every attribute is optional.
    Object(&'static [Parameter]),
    /// Written `name { … }`, any number of times, and kept as a list of objects.
    Blocks(&'static [Parameter]),
}

/// The parameters of a backend, or of a block inside it.
#[derive(Clone, Copy)]
pub struct BackendSchema {
    pub owner: Owner,
    pub parameters: &'static [Parameter],
}

/// Gives an expression its value, in whatever scope the body has.
type Evaluate<'a> = &'a dyn Fn(&Expression) -> Result<Value, Errors>;

impl Parameter {
    pub const fn new(name: &'static str, shape: Shape) -> Parameter {
        Parameter { name, shape, is_required: false, replacement: None, is_opentofus: false }
    }

    pub const fn required(self) -> Parameter {
        Parameter { is_required: true, ..self }
    }

    pub const fn replaced_by(self, replacement: &'static str) -> Parameter {
        Parameter { replacement: Some(replacement), ..self }
    }

    pub const fn of_opentofu(self) -> Parameter {
        Parameter { is_opentofus: true, ..self }
    }
}

impl Shape {
    fn ty(self) -> Type {
        match self {
            Shape::Text => Type::String,
            Shape::Flag => Type::Bool,
            Shape::Number => Type::Number,
            Shape::List => Type::list(Type::String),
            Shape::Set => Type::set(Type::String),
            Shape::Map => Type::map(Type::String),
            Shape::Any => Type::Dynamic,
            Shape::Object(parameters) | Shape::Block(parameters) => Type::object_with_optional(
                parameters.iter().map(|parameter| (parameter.name, parameter.shape.ty())),
                parameters.iter().map(|parameter| parameter.name),
            ),
            Shape::Blocks(parameters) => Type::list(Shape::Object(parameters).ty()),
        }
    }
}

impl BackendSchema {
    pub fn type_of(self, name: &str) -> Result<Type, Diagnostic> {
        if let Some(parameter) = self.parameters.iter().find(|parameter| parameter.name == name) {
            return Ok(parameter.shape.ty());
        }
        let hint = did_you_mean(name, self.parameters.iter().map(|parameter| parameter.name));
        Err(Diagnostic::error(format!("The {} has no argument {name:?}", self.owner))
            .hint(hint.unwrap_or_else(|| "Remove it.".to_owned())))
    }

    /// Sets one argument, or unsets it if the value is null.
    pub fn set(self, arguments: &mut Arguments, name: &str, value: &Value) -> Result<(), Diagnostic> {
        let ty = self.type_of(name)?;
        let invalid = |cause: &str| Diagnostic::error(format!("Invalid {name:?} for the {}", self.owner)).detail(cause);
        if value.deep_marks().contains(Marks::EPHEMERAL) {
            return Err(invalid("It is ephemeral, and a backend's arguments are stored.")
                .hint("Pass secrets in the backend's environment variables."));
        }
        if let Some(stray) = stray_attribute(value, &ty) {
            return Err(invalid(&format!("It has no attribute {stray:?}.")).hint("Correct or remove it."));
        }
        let converted = convert(value, &ty).map_err(|error| {
            invalid(&format!("{error}.")).hint(format!("Give a value of type {}.", ty.friendly_name()))
        })?;
        let Some(json) = plain_json(&converted, &ty) else {
            return Err(invalid("It is not known yet.").hint("Use only constants, variables and locals."));
        };
        arguments.insert(name.to_owned(), json);
        drop_nulls(arguments);
        Ok(())
    }

    /// Sets what a body holds, and leaves the other arguments. Its blocks replace all those of their type.
    pub fn set_from_body(self, arguments: &mut Arguments, body: &Body, evaluate: Evaluate) -> Result<(), Errors> {
        let ((), mistakes) = Sink::collect(|sink| self.read_body(arguments, body, evaluate, sink));
        Errors::check(mistakes)
    }

    fn read_body(self, arguments: &mut Arguments, body: &Body, evaluate: Evaluate, sink: &Sink) {
        let mut attribute_names = Vec::new();
        let mut block_types = Vec::new();
        for parameter in self.parameters {
            match parameter.shape {
                Shape::Block(_) | Shape::Blocks(_) => block_types.push((parameter.name, &[][..])),
                _ => attribute_names.push(parameter.name),
            }
        }
        let content =
            body.content(&BodySchema { required: &[], optional: &attribute_names, blocks: &block_types }, sink);
        for attribute in &content.attributes {
            match evaluate(&attribute.value) {
                Ok(value) => {
                    if let Err(error) = self.set(arguments, &attribute.name.value, &value) {
                        sink.report(error.at(attribute.value.span()));
                    }
                }
                Err(errors) => sink.report_all(errors),
            }
        }
        for parameter in self.parameters {
            let (Shape::Block(parameters) | Shape::Blocks(parameters)) = parameter.shape else { continue };
            let mut blocks = Vec::new();
            for block in content.blocks_of(parameter.name) {
                let mut nested = Arguments::new();
                BackendSchema { parameters, ..self }.read_body(&mut nested, &block.body, evaluate, sink);
                blocks.push(Json::Object(nested));
            }
            if blocks.is_empty() {
                continue;
            }
            let is_single = matches!(parameter.shape, Shape::Block(_));
            if is_single && let Some(second) = content.blocks_of(parameter.name).nth(1) {
                let error = Diagnostic::error(format!("Duplicate {} block", parameter.name));
                sink.report(error.at(&second.type_name.span).hint("Keep one of them."));
            }
            let value = if is_single { blocks.swap_remove(0) } else { Json::Array(blocks) };
            arguments.insert(parameter.name.to_owned(), value);
        }
    }

    /// The arguments as one object, with a null for each that is unset. Those from a damaged file may not fit.
    ///
    /// OpenTofu's own are in it only if one of them is set, so that Terraform can take over wherever it could run.
    pub fn to_value(self, arguments: &Arguments) -> Result<Value, Diagnostic> {
        let is_set = |parameter: &Parameter| arguments.contains_key(parameter.name);
        if self.parameters.iter().any(|parameter| parameter.is_opentofus && is_set(parameter)) {
            return self.to_value_of_opentofu(arguments);
        }
        self.object_of(self.parameters.iter().filter(|parameter| !parameter.is_opentofus), arguments)
    }

    pub fn to_value_of_opentofu(self, arguments: &Arguments) -> Result<Value, Diagnostic> {
        self.object_of(self.parameters.iter(), arguments)
    }

    fn object_of(
        self,
        parameters: impl Iterator<Item = &'static Parameter>,
        arguments: &Arguments,
    ) -> Result<Value, Diagnostic> {
        let ty = Type::object(parameters.map(|parameter| (parameter.name, parameter.shape.ty().without_optional())));
        json::decode(&Json::Object(arguments.clone()).to_string(), &ty).map_err(|error| self.malformed(error))
    }

    /// The same object, as the data folder records it.
    pub fn to_record(self, arguments: &Arguments) -> Result<Json, Diagnostic> {
        let value = self.to_value(arguments)?;
        // The declared types tell which arguments are recorded together with their own type.
        let present = self.parameters.iter().filter(|parameter| value.get(parameter.name).is_some());
        let ty = Type::object(present.map(|parameter| (parameter.name, parameter.shape.ty())));
        plain_json(&value, &ty).ok_or_else(|| self.malformed("an argument is not known"))
    }

    fn malformed(self, cause: impl Display) -> Diagnostic {
        Diagnostic::error(format!("The stored settings of the {} cannot be used", self.owner))
            .detail(format!("The cause: {cause}."))
            .hint("Run `terrane init -reconfigure`.")
    }
}

/// An attribute that an object type lacks. Conversion would drop it in silence.
fn stray_attribute(value: &Value, ty: &Type) -> Option<String> {
    ty.as_object()?;
    let (name, _) = value.entries()?.iter().find(|(name, _)| ty.attribute(name).is_none())?;
    Some(name.to_string())
}

/// `None` for a value that is not wholly known.
fn plain_json(value: &Value, ty: &Type) -> Option<Json> {
    serde_json::from_str(&json::encode(value, &ty.without_optional()).ok()?).ok()
}

/// Drops the members that are null, at any depth.
pub fn drop_nulls(members: &mut Arguments) {
    members.retain(|_, value| !value.is_null());
    for value in members.values_mut() {
        match value {
            Json::Object(nested) => drop_nulls(nested),
            Json::Array(items) => {
                for block in items.iter_mut().filter_map(Json::as_object_mut) {
                    drop_nulls(block);
                }
            }
            _ => {}
        }
    }
}
