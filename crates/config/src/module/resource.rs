//! The blocks whose types a provider defines, with their meta-arguments.

use terrane_diagnostic::{Span, Spanned};
use terrane_eval::Reference;
use terrane_model::{Name, ResourceName, TriggerEvent};
use terrane_syntax::{Body, Expression};
use terrane_value::Path;

use super::{Condition, ProviderReference};

/// A `resource`, `data`, `ephemeral`, `action` or `list` block.
#[derive(Clone, Debug)]
pub struct Resource {
    pub name: ResourceName,
    /// What the provider's schema describes: the block without its meta-arguments, or the `config` inside it.
    pub body: Body,
    pub repetition: Repetition,
    pub provider: ProviderReference,
    /// As written. That each names a whole object is for the engine to check.
    pub depends_on: Vec<Reference>,
    /// Read it through `lifecycle()`. Most blocks have none, so it is kept out of line.
    pub(crate) lifecycle: Option<Box<Lifecycle>>,
    pub connection: Option<Connection>,
    pub provisioners: Vec<Provisioner>,
    /// Read them through `list()`. Only a `list` block has them.
    pub(crate) list: Option<Box<ListSettings>>,
    /// The check that a scoped data source is inside.
    pub check: Option<Name>,
    pub span: Span,
    /// The label that names the type.
    pub type_span: Span,
}

impl Resource {
    pub fn lifecycle(&self) -> &Lifecycle {
        static ABSENT: Lifecycle = Lifecycle::ABSENT;
        self.lifecycle.as_deref().unwrap_or(&ABSENT)
    }

    pub fn list(&self) -> &ListSettings {
        static ABSENT: ListSettings = ListSettings { include_resource: None, limit: None, has_config: false };
        self.list.as_deref().unwrap_or(&ABSENT)
    }
}

#[derive(Clone, Debug)]
pub struct ListSettings {
    pub include_resource: Option<Expression>,
    pub limit: Option<Expression>,
    pub has_config: bool,
}

#[derive(Clone, Debug, Default)]
pub enum Repetition {
    #[default]
    Single,
    Count(Expression),
    ForEach(Expression),
    /// OpenTofu's `lifecycle { enabled = … }`: one instance without a key, or none.
    Enabled(Expression),
}

impl Repetition {
    pub fn expression(&self) -> Option<&Expression> {
        match self {
            Repetition::Single => None,
            Repetition::Count(expression) | Repetition::ForEach(expression) | Repetition::Enabled(expression) => {
                Some(expression)
            }
        }
    }
}

#[derive(Clone, Debug)]
pub struct Lifecycle {
    pub create_before_destroy: bool,
    pub prevent_destroy: Protection,
    /// If it is false, an object that would be destroyed is forgotten.
    pub destroy: bool,
    pub ignore_changes: IgnoreChanges,
    pub replace_triggered_by: Vec<KeyedReference>,
    pub preconditions: Vec<Condition>,
    pub postconditions: Vec<Condition>,
    pub action_triggers: Vec<ActionTrigger>,
}

impl Lifecycle {
    pub(crate) const ABSENT: Lifecycle = Lifecycle {
        create_before_destroy: false,
        prevent_destroy: Protection::Constant(false),
        destroy: true,
        ignore_changes: IgnoreChanges::Paths(Vec::new()),
        replace_triggered_by: Vec::new(),
        preconditions: Vec::new(),
        postconditions: Vec::new(),
        action_triggers: Vec::new(),
    };
}

#[derive(Clone, Debug)]
pub enum Protection {
    Constant(bool),
    /// OpenTofu's. It sees no `count` or `each`, since an instance that is to go has neither.
    Computed(Expression),
}

#[derive(Clone, Debug)]
pub enum IgnoreChanges {
    All,
    /// Steps are as written: `tags.a` is two attribute steps even when `tags` is a map.
    Paths(Vec<Spanned<Path>>),
}

/// A resource or action of the same module, whose instance may be chosen by `count.index` or `each.key`.
#[derive(Clone, Debug)]
pub struct KeyedReference {
    pub resource: ResourceName,
    /// Evaluated for each instance of the referring block. A constant key is a literal.
    pub key: Option<Expression>,
    /// The attribute path after the key. Empty for an action.
    pub rest: Vec<Piece>,
    /// The whole reference, for finding what it depends on.
    pub expression: Expression,
}

/// A part of an address whose keys may be computed.
#[derive(Clone, Debug)]
pub enum Piece {
    Name(Name),
    /// A constant key is a literal.
    Key(Expression),
}

#[derive(Clone, Debug)]
pub struct ActionTrigger {
    pub events: Vec<TriggerEvent>,
    pub condition: Option<Expression>,
    pub actions: Vec<KeyedReference>,
    /// As written. Without it a failure is an error, but holds back nothing that follows the change.
    pub on_failure: Option<ActionFailure>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ActionFailure {
    Halt,
    Taint,
    Continue,
}

#[derive(Clone, Debug)]
pub struct Connection {
    pub body: Body,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Provisioner {
    /// Such as `local-exec`. Whether it exists is for the engine to check.
    pub kind: Spanned<Name>,
    /// Without `when`, `on_failure` and `connection`.
    pub body: Body,
    pub connection: Option<Connection>,
    pub when: When,
    pub on_failure: OnFailure,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum When {
    Create,
    Destroy,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnFailure {
    Fail,
    Continue,
}
