//! Types, and constraints on types.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use crate::limits::{self, LimitError};
use crate::{PathStep, SortedMap, ValueError};

/// The type of a value, or a constraint on one. It prints in the language's own syntax.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Type {
    /// `any` in a constraint; in a value, a null or an unknown whose type is not decided.
    Dynamic,
    Bool,
    Number,
    String,
    List(Arc<Type>),
    Set(Arc<Type>),
    Map(Arc<Type>),
    Tuple(Arc<[Type]>),
    Object(Arc<ObjectType>),
}

/// An object's attributes, to which it dereferences. Only constraints have optional ones.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ObjectType {
    attributes: SortedMap<Type>,
    optional: SortedMap<()>,
}

impl ObjectType {
    pub fn is_optional(&self, name: &str) -> bool {
        self.optional.contains_key(name)
    }

    pub fn optional_names(&self) -> impl ExactSizeIterator<Item = &Arc<str>> {
        self.optional.keys()
    }
}

impl Deref for ObjectType {
    type Target = SortedMap<Type>;

    fn deref(&self) -> &SortedMap<Type> {
        &self.attributes
    }
}

impl From<SortedMap<Type>> for Type {
    fn from(attributes: SortedMap<Type>) -> Self {
        Self::Object(Arc::new(ObjectType { attributes, optional: SortedMap::default() }))
    }
}

impl Type {
    pub fn list(element: Type) -> Self {
        Self::List(Arc::new(element))
    }

    pub fn set(element: Type) -> Self {
        Self::Set(Arc::new(element))
    }

    pub fn map(element: Type) -> Self {
        Self::Map(Arc::new(element))
    }

    pub fn tuple(elements: impl IntoIterator<Item = Type>) -> Self {
        Self::Tuple(elements.into_iter().collect())
    }

    pub fn object<K: Into<Arc<str>>>(attributes: impl IntoIterator<Item = (K, Type)>) -> Self {
        SortedMap::from_iter(attributes).into()
    }

    pub fn empty_object() -> Self {
        SortedMap::default().into()
    }

    /// An object constraint in which the attributes named by `optional` may be left out.
    pub fn object_with_optional<K: Into<Arc<str>>, N: Into<Arc<str>>>(
        attributes: impl IntoIterator<Item = (K, Type)>,
        optional: impl IntoIterator<Item = N>,
    ) -> Self {
        let optional = optional.into_iter().map(|name| (name, ())).collect();
        Self::Object(Arc::new(ObjectType { attributes: attributes.into_iter().collect(), optional }))
    }

    pub fn is_dynamic(&self) -> bool {
        matches!(self, Self::Dynamic)
    }

    pub fn is_primitive(&self) -> bool {
        matches!(self, Self::Bool | Self::Number | Self::String)
    }

    /// Whether this is a list, a set or a map.
    pub fn is_collection(&self) -> bool {
        self.element_type().is_some()
    }

    /// The type of a list's, a set's or a map's elements.
    pub fn element_type(&self) -> Option<&Type> {
        match self {
            Self::List(element) | Self::Set(element) | Self::Map(element) => Some(element),
            _ => None,
        }
    }

    pub fn as_object(&self) -> Option<&ObjectType> {
        match self {
            Self::Object(object) => Some(object),
            _ => None,
        }
    }

    pub fn attribute(&self, name: &str) -> Option<&Type> {
        self.as_object()?.get(name)
    }

    /// Whether `Dynamic` appears anywhere in this type.
    pub fn has_dynamic(&self) -> bool {
        self.any(&Self::is_dynamic)
    }

    fn any(&self, test: &impl Fn(&Type) -> bool) -> bool {
        test(self)
            || match self {
                Self::List(element) | Self::Set(element) | Self::Map(element) => element.any(test),
                Self::Tuple(elements) => elements.iter().any(|element| element.any(test)),
                Self::Object(object) => object.values().any(|attribute| attribute.any(test)),
                _ => false,
            }
    }

    /// Types share their parts, so the walk gives up as soon as it has passed a limit.
    pub(crate) fn check_limits(&self) -> Result<(), LimitError> {
        self.count_parts(0, &mut 0)
    }

    fn count_parts(&self, depth: usize, parts: &mut usize) -> Result<(), LimitError> {
        limits::check_depth(depth)?;
        *parts += 1;
        if *parts > limits::MAX_TYPE_PARTS {
            return Err(LimitError::TypeSize);
        }
        match self {
            Self::List(element) | Self::Set(element) | Self::Map(element) => element.count_parts(depth + 1, parts),
            Self::Tuple(elements) => elements.iter().try_for_each(|element| element.count_parts(depth + 1, parts)),
            Self::Object(object) => object.values().try_for_each(|member| member.count_parts(depth + 1, parts)),
            _ => Ok(()),
        }
    }

    /// The type that values of this constraint have: every attribute required, at any depth.
    #[must_use]
    pub fn without_optional(&self) -> Type {
        if !self.any(&|ty| ty.as_object().is_some_and(|object| !object.optional.is_empty())) {
            return self.clone();
        }
        match self {
            Self::List(element) => Self::list(element.without_optional()),
            Self::Set(element) => Self::set(element.without_optional()),
            Self::Map(element) => Self::map(element.without_optional()),
            Self::Tuple(elements) => Self::tuple(elements.iter().map(Self::without_optional)),
            Self::Object(object) => object.map(|_, attribute| attribute.without_optional()).into(),
            _ => self.clone(),
        }
    }

    /// Whether this type is `constraint`, but for the places where that says `Dynamic`.
    pub fn conforms_to(&self, constraint: &Type) -> bool {
        match (self, constraint) {
            (_, Self::Dynamic) => true,
            (Self::List(given), Self::List(wanted))
            | (Self::Set(given), Self::Set(wanted))
            | (Self::Map(given), Self::Map(wanted)) => given.conforms_to(wanted),
            (Self::Tuple(given), Self::Tuple(wanted)) => {
                given.len() == wanted.len() && given.iter().zip(wanted.iter()).all(|(a, b)| a.conforms_to(b))
            }
            (Self::Object(given), Self::Object(wanted)) => {
                Arc::ptr_eq(given, wanted)
                    || given.has_same_keys(wanted) && given.values().zip(wanted.values()).all(|(a, b)| a.conforms_to(b))
            }
            _ => self == constraint,
        }
    }

    /// Every reason why this type does not conform to `constraint`.
    pub fn conformance_errors(&self, constraint: &Type) -> Vec<ValueError> {
        let inside = |given: &Type, wanted: &Type, step: PathStep| {
            given.conformance_errors(wanted).into_iter().map(move |error| error.inside(step.clone()))
        };
        match (self, constraint) {
            _ if self.conforms_to(constraint) => Vec::new(),
            (Self::List(given), Self::List(wanted))
            | (Self::Set(given), Self::Set(wanted))
            | (Self::Map(given), Self::Map(wanted)) => {
                inside(given, wanted, PathStep::Index(crate::Value::unknown(Type::Dynamic))).collect()
            }
            (Self::Tuple(given), Self::Tuple(wanted)) if given.len() == wanted.len() => {
                (0..given.len()).flat_map(|at| inside(&given[at], &wanted[at], PathStep::index(at))).collect()
            }
            (Self::Object(given), Self::Object(wanted)) => {
                let extra = given.keys().filter(|name| !wanted.contains_key(name));
                let mut errors: Vec<_> =
                    extra.map(|name| ValueError::new(format!("unsupported attribute {name:?}"))).collect();
                for (name, wanted) in wanted.iter() {
                    match given.get(name) {
                        Some(given) => errors.extend(inside(given, wanted, PathStep::Attribute(name.clone()))),
                        None => errors.push(ValueError::new(format!("attribute {name:?} is required"))),
                    }
                }
                errors
            }
            _ => vec![ValueError::new(crate::conversion::required_but_have(constraint, self))],
        }
    }

    /// A short name for messages, such as "list of string" or "object".
    pub fn friendly_name(&self) -> String {
        match self {
            Self::Dynamic => "any type".to_owned(),
            Self::List(element) => format!("list of {}", element.friendly_name()),
            Self::Set(element) => format!("set of {}", element.friendly_name()),
            Self::Map(element) => format!("map of {}", element.friendly_name()),
            Self::Tuple(_) => "tuple".to_owned(),
            Self::Object(_) => "object".to_owned(),
            primitive => primitive.to_string(),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Dynamic => f.write_str("any"),
            Self::Bool => f.write_str("bool"),
            Self::Number => f.write_str("number"),
            Self::String => f.write_str("string"),
            Self::List(element) => write!(f, "list({element})"),
            Self::Set(element) => write!(f, "set({element})"),
            Self::Map(element) => write!(f, "map({element})"),
            Self::Tuple(elements) => {
                write!(f, "tuple([{}])", elements.iter().map(Self::to_string).collect::<Vec<_>>().join(", "))
            }
            Self::Object(object) => {
                let attributes = object.iter().map(|(name, ty)| {
                    if object.is_optional(name) { format!("{name} = optional({ty})") } else { format!("{name} = {ty}") }
                });
                write!(f, "object({{{}}})", attributes.collect::<Vec<_>>().join(", "))
            }
        }
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
