//! Sorts the items of a body by what its reader expects.

/// What a body may hold. `BodySchema` is the plain form; a provider's schema answers without being copied.
pub trait Schema {
    fn has_attribute(&self, name: &str) -> bool;

    /// The names of the labels of a block type, if it is allowed.
    fn block_labels(&self, type_name: &str) -> Option<&[&str]>;

    fn required_attributes(&self) -> impl Iterator<Item = &str>;

    /// Every attribute and block type, to suggest one.
    fn names(&self) -> impl Iterator<Item = &str>;
}

/// ```text
/// const OUTPUT: BodySchema =
///     BodySchema { required: &["value"], optional: &["sensitive"], blocks: &[("precondition", &[])] };
/// ```
#[derive(Clone, Copy, Debug)]
pub struct BodySchema<'a> {
    pub required: &'a [&'a str],
    pub optional: &'a [&'a str],
    /// Each block type, with the names of its labels.
    pub blocks: &'a [(&'a str, &'a [&'a str])],
}

impl BodySchema<'_> {
    pub const EMPTY: BodySchema<'static> = BodySchema { required: &[], optional: &[], blocks: &[] };
}

impl Schema for BodySchema<'_> {
    fn has_attribute(&self, name: &str) -> bool {
        self.required.contains(&name) || self.optional.contains(&name)
    }

    fn block_labels(&self, type_name: &str) -> Option<&[&str]> {
        self.blocks.iter().find(|(name, _)| *name == type_name).map(|(_, labels)| *labels)
    }

    fn required_attributes(&self) -> impl Iterator<Item = &str> {
        self.required.iter().copied()
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        self.required.iter().chain(self.optional).copied().chain(self.blocks.iter().map(|(name, _)| *name))
    }
}
