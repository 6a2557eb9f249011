//! A provider's schema, as the syntax sees it.

use terrane_model::schema::{Attribute, Block, NestedBlock, Nesting};
use terrane_syntax::Schema;
use terrane_value::{ObjectType, Type};

#[derive(Clone, Copy)]
pub(super) struct Shape<'a> {
    pub block: &'a Block,
    /// The schema of the whole resource, which decides whether attributes may be written as blocks.
    pub root: &'a Block,
}

/// What a block in a body stands for.
pub(super) enum Nested<'a> {
    Block(&'a NestedBlock),
    /// One element of an attribute that is a list or set of these objects.
    Element(&'a ObjectType),
}

impl<'a> Shape<'a> {
    pub fn of(root: &'a Block) -> Shape<'a> {
        Shape { block: root, root }
    }

    pub fn inner<'b>(self, block: &'b Block) -> Shape<'b>
    where
        'a: 'b,
    {
        Shape { block, root: self.root }
    }

    pub fn nested(self, type_name: &str) -> Option<Nested<'a>> {
        if let Some(nested) = self.block.blocks.get(type_name) {
            return Some(Nested::Block(nested));
        }
        match &self.block.attributes.get(type_name)?.ty {
            Type::List(element) | Type::Set(element) => {
                let object = element.as_object()?;
                if is_from_old_sdk(self.root) { Some(Nested::Element(object)) } else { None }
            }
            _ => None,
        }
    }
}

impl Nested<'_> {
    pub fn labels(&self) -> &'static [&'static str] {
        if matches!(self, Nested::Block(NestedBlock { nesting: Nesting::Map, .. })) { &["key"] } else { &[] }
    }
}

/// The schema of a block that stands for one such object.
pub(super) fn element_schema(object: &ObjectType) -> Block {
    Block::new(object.iter().map(|(name, ty)| (name.clone(), Attribute::new(ty.clone()).optional())))
}

/// Only the old SDK needs attributes to be written as blocks. It gives itself away by the types it cannot express.
pub(super) fn is_from_old_sdk(block: &Block) -> bool {
    let is_new = |attribute: &Attribute| match &attribute.ty {
        Type::Object(_) | Type::Tuple(_) => true,
        Type::Map(element) if element.as_object().is_some() => true,
        _ => attribute.nested.is_some(),
    };
    !block.attributes.values().any(is_new) && block.blocks.values().all(|nested| is_from_old_sdk(&nested.block))
}

/// The type that an attribute's expression is converted to. In a nested type, what is not required may be left out.
pub(super) fn constraint(attribute: &Attribute) -> Type {
    let Some(nested) = &attribute.nested else { return attribute.ty.clone() };
    let attributes = &nested.object.attributes;
    let object = Type::object_with_optional(
        attributes.iter().map(|(name, inner)| (name.clone(), constraint(inner))),
        attributes.iter().filter(|(_, inner)| !inner.required).map(|(name, _)| name.clone()),
    );
    match nested.nesting {
        Nesting::Single | Nesting::Group => object,
        Nesting::List => Type::list(object),
        Nesting::Set => Type::set(object),
        Nesting::Map => Type::map(object),
    }
}

impl Schema for Shape<'_> {
    fn has_attribute(&self, name: &str) -> bool {
        self.block.attributes.contains_key(name)
    }

    fn block_labels(&self, type_name: &str) -> Option<&[&str]> {
        if type_name == "dynamic" { Some(&["type"]) } else { self.nested(type_name).map(|nested| nested.labels()) }
    }

    fn required_attributes(&self) -> impl Iterator<Item = &str> {
        self.block.attributes.iter().filter(|(_, attribute)| attribute.required).map(|(name, _)| &**name)
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        let settable = self.block.attributes.iter().filter(|(_, it)| it.required || it.optional).map(|(name, _)| name);
        settable.chain(self.block.blocks.keys()).map(|name| &**name)
    }
}
