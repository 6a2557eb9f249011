//! What a provider says that its blocks and functions look like.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use terrane_value::{Marks, Type, Value};

use crate::state::Attributes;
use crate::{Mode, Name, ProviderSource};

/// Everything that one provider defines. An implementation may decode a type on first use, and then keeps it.
pub trait ProviderSchema: Send + Sync {
    /// The `provider` block.
    fn provider(&self) -> Arc<Schema>;
    fn provider_meta(&self) -> Option<Arc<Schema>>;
    fn resource(&self, mode: Mode, type_name: &str) -> Option<Arc<Schema>>;
    fn type_names(&self, mode: Mode) -> Vec<Name>;
    fn function(&self, name: &str) -> Option<Arc<FunctionSchema>>;
    fn function_names(&self) -> Vec<Name>;
    fn capabilities(&self) -> Capabilities;
}

/// The schemas of all the providers of a run.
pub type Schemas = BTreeMap<ProviderSource, Arc<dyn ProviderSchema>>;

#[derive(Clone, Copy, Debug, Default)]
pub struct Capabilities {
    pub plans_destroy: bool,
    pub moves_resources: bool,
    pub generates_config: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Schema {
    pub version: u64,
    pub block: Block,
    pub identity: Option<IdentitySchema>,
    pub extension: Option<Arc<Extension>>,
}

/// A member that a built-in type gained after Terraform 1.15.5. Only an object that uses it has it, so that every other
/// is stored and printed as that release does it.
#[derive(Debug)]
pub struct Extension {
    pub member: Name,
    pub with: Block,
    pub without: Block,
}

impl Schema {
    /// The block that describes any configuration or object of this type.
    pub fn widest(&self) -> &Block {
        self.extension.as_ref().map_or(&self.block, |extension| &extension.with)
    }

    /// The schema of objects that have the extension.
    pub fn extended(&self) -> Schema {
        Schema { block: self.widest().clone(), ..self.clone() }
    }

    /// The object without an extension that it does not use, and the block that then describes it.
    pub fn narrowed(&self, object: Value) -> (Value, &Block) {
        let (Some(extension), Some(entries)) = (&self.extension, object.entries()) else {
            return (object, &self.block);
        };
        match object.get(&extension.member) {
            None => (object, &extension.without),
            Some(member) if member.is_null() => {
                let others = entries.iter().filter(|(name, _)| **name != extension.member);
                (Value::object(others.map(|(name, value)| (name.clone(), value.clone()))), &extension.without)
            }
            Some(_) => (object, &extension.with),
        }
    }

    pub fn is_extended_in(&self, stored: &Attributes) -> bool {
        let (Some(extension), Attributes::Json(text)) = (&self.extension, stored) else { return false };
        let has_member = |object: Value| object.get(&extension.member).is_some_and(|member| !member.is_null());
        // Most objects are spared the decoding.
        text.contains(&*extension.member) && stored.decode(extension.with.ty()).is_ok_and(has_member)
    }
}

/// `required` and `optional` on its attributes say what an import needs.
#[derive(Clone, Debug, Default)]
pub struct IdentitySchema {
    pub version: u64,
    pub block: Block,
}

#[derive(Clone, Debug, Default)]
pub struct Description {
    pub text: String,
    pub markdown: bool,
    /// Set when deprecated, to a message that may be empty.
    pub deprecation: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    pub attributes: BTreeMap<Name, Attribute>,
    pub blocks: BTreeMap<Name, NestedBlock>,
    pub description: Description,
    ty: OnceLock<Type>,
}

impl Block {
    pub fn new<N: Into<Name>>(attributes: impl IntoIterator<Item = (N, Attribute)>) -> Block {
        let attributes = attributes.into_iter().map(|(name, attribute)| (name.into(), attribute)).collect();
        Block { attributes, ..Block::default() }
    }

    pub fn with_blocks<N: Into<Name>>(self, blocks: impl IntoIterator<Item = (N, NestedBlock)>) -> Block {
        let blocks = blocks.into_iter().map(|(name, block)| (name.into(), block)).collect();
        Block { blocks, ty: OnceLock::new(), ..self }
    }

    pub fn described(self, description: Description) -> Block {
        Block { description, ..self }
    }

    /// The type of the object that a body decodes to. It is worked out once.
    pub fn ty(&self) -> &Type {
        self.ty.get_or_init(|| {
            let attributes = self.attributes.iter().map(|(name, attribute)| (name.clone(), attribute.ty.clone()));
            Type::object(attributes.chain(self.blocks.iter().map(|(name, nested)| (name.clone(), nested.ty()))))
        })
    }

    /// Adds the marks that the schema asks for, on nulls too.
    pub fn mark_sensitive(&self, object: &Value) -> Value {
        let Some(members) = object.entries() else { return object.clone() };
        if !self.may_hold_sensitive() {
            return object.clone();
        }
        let marked = members.map(|name, value| match (self.attributes.get(name), self.blocks.get(name)) {
            (Some(attribute), _) if attribute.sensitive => value.clone().with_marks(Marks::SENSITIVE),
            (Some(Attribute { nested: Some(nested), .. }), _) => nested.object.mark_each(value, nested.nesting),
            (_, Some(nested)) => nested.block.mark_each(value, nested.nesting),
            _ => value.clone(),
        });
        Value::from(marked).with_marks(object.marks())
    }

    fn may_hold_sensitive(&self) -> bool {
        let may_be_sensitive = |attribute: &Attribute| attribute.sensitive || attribute.nested.is_some();
        !self.blocks.is_empty() || self.attributes.values().any(may_be_sensitive)
    }

    /// Marks the objects of this schema that a nested block or attribute holds.
    fn mark_each(&self, nested: &Value, nesting: Nesting) -> Value {
        match nesting {
            Nesting::Single | Nesting::Group => self.mark_sensitive(nested),
            Nesting::List | Nesting::Set | Nesting::Map => nested.map_children(|element| self.mark_sensitive(element)),
        }
    }

    /// What an empty body decodes to.
    pub fn empty_value(&self) -> Value {
        let attributes =
            self.attributes.iter().map(|(name, attribute)| (name.clone(), Value::null(attribute.ty.clone())));
        Value::object(attributes.chain(self.blocks.iter().map(|(name, nested)| (name.clone(), nested.empty_value()))))
    }
}

#[derive(Clone, Debug)]
pub struct Attribute {
    /// The type of its value, also when it is `nested`.
    pub ty: Type,
    pub nested: Option<Box<NestedType>>,
    pub required: bool,
    pub optional: bool,
    pub computed: bool,
    pub sensitive: bool,
    pub write_only: bool,
    pub description: Description,
}

impl Attribute {
    /// An attribute with no flag set.
    pub fn new(ty: Type) -> Attribute {
        Attribute {
            ty,
            nested: None,
            required: false,
            optional: false,
            computed: false,
            sensitive: false,
            write_only: false,
            description: Description::default(),
        }
    }

    /// An attribute of nested type, with no flag set.
    pub fn nested(nesting: Nesting, object: Block) -> Attribute {
        let ty = nesting.collect(object.ty().clone());
        Attribute { nested: Some(Box::new(NestedType { nesting, object })), ..Attribute::new(ty) }
    }

    pub fn required(self) -> Attribute {
        Attribute { required: true, ..self }
    }

    pub fn optional(self) -> Attribute {
        Attribute { optional: true, ..self }
    }

    pub fn computed(self) -> Attribute {
        Attribute { computed: true, ..self }
    }

    pub fn sensitive(self) -> Attribute {
        Attribute { sensitive: true, ..self }
    }

    pub fn write_only(self) -> Attribute {
        Attribute { write_only: true, ..self }
    }
}

#[derive(Clone, Debug)]
pub struct NestedType {
    pub nesting: Nesting,
    /// Has attributes only.
    pub object: Block,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nesting {
    Single,
    /// Like `Single`, but an absent block reads as an empty one.
    Group,
    List,
    Set,
    Map,
}

impl Nesting {
    fn collect(self, object: Type) -> Type {
        match self {
            Nesting::Single | Nesting::Group => object,
            Nesting::List => Type::list(object),
            Nesting::Set => Type::set(object),
            Nesting::Map => Type::map(object),
        }
    }
}

#[derive(Clone, Debug)]
pub struct NestedBlock {
    pub nesting: Nesting,
    pub block: Block,
    pub min_items: u64,
    /// Zero means no limit.
    pub max_items: u64,
    /// Where the configuration has no such block, the provider may plan some.
    pub computed: bool,
}

impl NestedBlock {
    /// Any number of them, and none that the configuration does not have.
    pub fn new(nesting: Nesting, block: Block) -> NestedBlock {
        NestedBlock { nesting, block, min_items: 0, max_items: 0, computed: false }
    }

    pub fn is_left_to_provider(&self, configured: &Value) -> bool {
        self.computed && (configured.is_null() || configured.element_count() == Some(0))
    }

    /// Whether its elements may differ in type, which makes a list a tuple and a map an object.
    pub fn is_irregular(&self) -> bool {
        matches!(self.nesting, Nesting::List | Nesting::Map) && self.block.ty().has_dynamic()
    }

    pub fn ty(&self) -> Type {
        if self.is_irregular() { Type::Dynamic } else { self.nesting.collect(self.block.ty().clone()) }
    }

    /// The value when no such block is written.
    pub fn empty_value(&self) -> Value {
        let element = self.block.ty().clone();
        let no_entries = Vec::<(Name, Value)>::new();
        match self.nesting {
            Nesting::Single => Value::null(element),
            Nesting::Group => self.block.empty_value(),
            Nesting::List if self.is_irregular() => Value::tuple(Vec::new()),
            Nesting::Map if self.is_irregular() => Value::object(no_entries),
            Nesting::List => Value::list(element, Vec::new()),
            Nesting::Set => Value::set(element, Vec::new()),
            Nesting::Map => Value::map(element, no_entries),
        }
    }
}

#[derive(Clone, Debug)]
pub struct FunctionSchema {
    pub parameters: Vec<Parameter>,
    pub variadic: Option<Parameter>,
    pub returns: Type,
    pub summary: String,
    pub description: Description,
}

#[derive(Clone, Debug)]
pub struct Parameter {
    pub name: Name,
    pub ty: Type,
    pub allows_null: bool,
    pub allows_unknown: bool,
    pub description: Description,
}
