//! A generated block, with the parts of it that are left out.

use std::collections::BTreeSet;

use terrane_model::Name;
use terrane_model::schema::{Attribute, Block};
use terrane_value::{Marks, Path, PathStep, Type, Value, ValueKind};

use crate::object::{Nested, as_written, is_secret};

/// An argument or a kind of nested block that the schema does not require.
#[derive(Clone)]
pub struct Part {
    /// In the full configuration.
    pub path: Path,
    pub value: Value,
    pub kind: Kind,
    /// What takes its place.
    absent: Value,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Argument,
    /// The provider chooses a value if there is none.
    ComputedArgument,
    Blocks,
    /// A member of an object inside an argument, of which the schema says nothing.
    Member,
}

#[derive(Clone)]
pub struct Draft<'a> {
    schema: &'a Block,
    /// With null for each secret, and no marks.
    full: Value,
    /// Those at the top, with their real values. `ignore_changes` keeps them.
    secrets: Vec<(Name, Value)>,
    /// The secrets that are written as empty strings, since the provider demands some value.
    stand_ins: BTreeSet<Name>,
    left_out: Vec<Part>,
}

impl Part {
    /// Whether it holds only what the old SDK may give for something that is not set.
    pub fn is_blank(&self) -> bool {
        is_blank(&self.value)
    }
}

fn is_blank(value: &Value) -> bool {
    match value.kind() {
        ValueKind::Null => true,
        ValueKind::Bool(flag) => !flag,
        ValueKind::Number(_) => value.as_i64() == Some(0),
        ValueKind::String(text) => text.is_empty(),
        ValueKind::Object(_) => value.children().all(is_blank),
        _ => {
            value.element_count().is_some() && value.children().all(|it| it.ty().as_object().is_some() && is_blank(it))
        }
    }
}

impl<'a> Draft<'a> {
    pub fn new(schema: &'a Block, full: &Value) -> Draft<'a> {
        let mut secrets = Vec::new();
        for (name, attribute) in &schema.attributes {
            if let Some(value) = full.get(name).filter(|value| !value.is_null() && is_secret(attribute, value)) {
                secrets.push((name.clone(), value.clone()));
            }
        }
        let full = as_written(schema, full).without_marks_deep(Marks::ALL);
        Draft { schema, full, secrets, stand_ins: BTreeSet::new(), left_out: Vec::new() }
    }

    /// Those that are still written, outer ones first.
    pub fn parts(&self) -> Vec<Part> {
        let mut parts = Vec::new();
        add_parts(self.schema, &self.full, &Path::new(), &mut parts);
        parts.retain(|part| !self.left_out.iter().any(|gone| part.path.starts_with(&gone.path)));
        parts
    }

    pub fn left_out(&self) -> &[Part] {
        &self.left_out
    }

    pub fn without(&self, parts: &[Part]) -> Draft<'a> {
        Draft { left_out: [&self.left_out, parts].concat(), ..self.clone() }
    }

    pub fn with(&self, parts: &[Part]) -> Draft<'a> {
        let mut draft = self.clone();
        draft.left_out.retain(|gone| parts.iter().all(|part| part.path != gone.path));
        draft
    }

    pub fn secret_strings(&self) -> Vec<Name> {
        self.secrets.iter().filter(|(_, value)| *value.ty() == Type::String).map(|(name, _)| name.clone()).collect()
    }

    pub fn with_stand_in(&self, secret: Name) -> Draft<'a> {
        let mut draft = self.clone();
        draft.stand_ins.insert(secret);
        draft
    }

    pub fn written(&self) -> Value {
        self.full.transform(&mut |path, value| match self.left_out.iter().find(|gone| gone.path == *path) {
            Some(gone) => gone.absent.clone(),
            None if matches!(path.steps(), [PathStep::Attribute(name)] if self.stand_ins.contains(name)) => "".into(),
            None => value,
        })
    }

    pub fn effective(&self) -> Value {
        let written = self.written();
        let Some(members) = written.entries() else { return written };
        let secret = |name: &Name| self.secrets.iter().find(|(secret, _)| secret == name).map(|(_, value)| value);
        members.map(|name, value| secret(name).unwrap_or(value).clone()).into()
    }

    /// A block that needs no edit is Terraform's to the letter, with its nulls (cli/generate-config).
    pub fn text(&self) -> Value {
        let written = self.written();
        if self.left_out.is_empty() && self.secrets.is_empty() {
            return written;
        }
        let mut members = set_members(self.schema, &written);
        for (name, _) in &self.secrets {
            members.retain(|(member, _)| member != name);
            members.extend(written.get(name).map(|value| (name.clone(), value.clone().with_marks(Marks::SENSITIVE))));
        }
        if !self.secrets.is_empty() {
            let names = self.secrets.iter().map(|(name, _)| Value::from(name.clone()));
            members.push(("lifecycle".into(), Value::tuple(names)));
        }
        Value::object(members)
    }
}

fn add_parts(schema: &Block, object: &Value, path: &Path, parts: &mut Vec<Part>) {
    for (name, value) in object.entries().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
        let path = path.attribute(name.clone());
        let part = |kind, absent| Part { path: path.clone(), value: value.clone(), kind, absent };
        let null = Value::null(value.ty().clone());
        match (schema.attributes.get(name), schema.blocks.get(name)) {
            (Some(Attribute { optional: true, computed: true, .. }), _) => {
                parts.push(part(Kind::ComputedArgument, null))
            }
            (Some(Attribute { optional: true, .. }), _) => parts.push(part(Kind::Argument, null)),
            (_, Some(nested)) if nested.min_items == 0 && *value != nested.empty_value() && !nested.is_irregular() => {
                parts.push(part(Kind::Blocks, nested.empty_value()));
            }
            _ => {}
        }
        match Nested::of(schema, name) {
            Some(nested) if nested.is_single() => add_parts(nested.object, value, &path, parts),
            Some(nested) => value.steps().for_each(|(step, it)| add_parts(nested.object, it, &path.join(step), parts)),
            None => add_blank_members(value, &path, parts),
        }
    }
}

/// The old SDK has arguments that are lists of objects, and refuses some of the empty strings that it stores in them.
fn add_blank_members(argument: &Value, path: &Path, parts: &mut Vec<Part>) {
    for (step, element) in argument.steps().filter(|(_, element)| element.ty().as_object().is_some()) {
        for (member, value) in element.steps().filter(|(_, value)| value.as_str() == Some("")) {
            let path = path.join(step.clone()).join(member);
            parts.push(Part { path, value: value.clone(), kind: Kind::Member, absent: Value::null(Type::String) });
        }
    }
}

/// The members that have a value or need one, with the same done to nested objects.
fn set_members(schema: &Block, object: &Value) -> Vec<(Name, Value)> {
    let mut members = Vec::new();
    for (name, value) in object.entries().into_iter().flatten() {
        if value.is_null() && !schema.attributes.get(name).is_some_and(|attribute| attribute.required) {
            continue;
        }
        let trimmed = match Nested::of(schema, name).filter(|_| !value.is_null()) {
            None => value.clone(),
            Some(nested) => {
                let trim = |inner: &Value| Value::object(set_members(nested.object, inner));
                match value.entries() {
                    _ if nested.is_single() => trim(value),
                    Some(labelled) => labelled.map(|_, inner| trim(inner)).into(),
                    None => Value::tuple(value.children().map(trim)),
                }
            }
        };
        members.push((name.clone(), trimmed));
    }
    members
}
