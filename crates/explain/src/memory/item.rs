//! The things of which an apply keeps a digest.

use std::fmt;

use terrane_model::{ModulePath, Name, ProviderAddress, ResourceAddress, ResourceBlock};

/// A module's path is that of the module whose variable, local or output it is, or that a call makes.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Item {
    /// The value of a root variable.
    Input(Name),
    Workspace,
    /// What a call gives to a variable.
    Argument(ModulePath, Name),
    /// The names of all the arguments of a call.
    ArgumentNames(ModulePath),
    /// The type and the default of a child module's variable.
    Declaration(ModulePath, Name),
    Local(ModulePath, Name),
    Output(ModulePath, Name),
    /// The `count`, `for_each` or `enabled` of a call.
    Expansion(ModulePath),
    /// The same of a resource.
    Repetition(ResourceBlock),
    /// An argument, or all the nested blocks of one type.
    Setting(Owner, Name),
    /// One of several nested blocks of a type, by its position. It only says where an edit is.
    NestedBlock(Owner, Name, usize),
    /// The names of all the settings in a block.
    SettingNames(Owner),
    IgnoredChanges(ResourceBlock),
    /// The names of a module's resources and calls.
    BlockNames(ModulePath),
    /// Which folder a call names. Of a package it is all the text, and stands for each item written there.
    Source(ModulePath),
    /// A read of the disk, by its key in the plan.
    File(String),
    /// What the state holds of a resource.
    Objects(ResourceAddress),
    /// Objects that have changed while some of what reads them was left out.
    UnseenObjects(ResourceAddress),
}

/// A block that a provider's schema describes.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Owner {
    Resource(ResourceBlock),
    /// Without a key.
    Provider(ProviderAddress),
}

impl Item {
    /// The module in whose files it stands, if it does.
    pub fn written_in(&self) -> Option<ModulePath> {
        match self {
            Item::Argument(callee, _) | Item::ArgumentNames(callee) | Item::Expansion(callee) => {
                Some(callee.parent()?.0)
            }
            Item::Declaration(module, _) | Item::Local(module, _) | Item::Output(module, _) => Some(module.clone()),
            Item::BlockNames(module) => Some(module.clone()),
            Item::Repetition(block) | Item::IgnoredChanges(block) => Some(block.module.clone()),
            Item::Setting(owner, _) | Item::NestedBlock(owner, ..) | Item::SettingNames(owner) => Some(match owner {
                Owner::Resource(block) => block.module.clone(),
                Owner::Provider(provider) => provider.module.clone(),
            }),
            Item::Input(_)
            | Item::Workspace
            | Item::Source(_)
            | Item::File(_)
            | Item::Objects(_)
            | Item::UnseenObjects(_) => None,
        }
    }

    /// The resource in whose block it stands, if it does.
    pub(super) fn block(&self) -> Option<&ResourceBlock> {
        match self {
            Item::Repetition(block)
            | Item::IgnoredChanges(block)
            | Item::Setting(Owner::Resource(block), _)
            | Item::NestedBlock(Owner::Resource(block), ..)
            | Item::SettingNames(Owner::Resource(block)) => Some(block),
            _ => None,
        }
    }

    /// Whether the memory also says that it was there, whatever it held.
    pub(super) fn is_marked(&self) -> bool {
        matches!(self, Item::Argument(..) | Item::IgnoredChanges(_) | Item::Source(_))
    }
}

/// It leaves out the module that the item is written in, so that all calls of one folder share their digests.
///
/// These words go into digests: a change to them needs a new version of the memory.
impl fmt::Display for Item {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let call = |callee: &ModulePath| callee.names().last().cloned().unwrap_or_default();
        let block = |owner: &Owner| match owner {
            Owner::Resource(block) => block.resource.to_string(),
            Owner::Provider(provider) => {
                format!("{} {}", provider.source.name, provider.alias.as_deref().unwrap_or(""))
            }
        };
        match self {
            Item::Input(name) => write!(f, "input {name}"),
            Item::Workspace => write!(f, "workspace"),
            Item::Argument(callee, name) => write!(f, "argument {} {name}", call(callee)),
            Item::ArgumentNames(callee) => write!(f, "arguments {}", call(callee)),
            Item::Declaration(_, name) => write!(f, "declaration {name}"),
            Item::Local(_, name) => write!(f, "local {name}"),
            Item::Output(_, name) => write!(f, "output {name}"),
            Item::Expansion(callee) => write!(f, "expansion {}", call(callee)),
            Item::Repetition(block) => write!(f, "repetition {}", block.resource),
            Item::Setting(owner, name) => write!(f, "setting {} {name}", block(owner)),
            // A block that has only moved up or down is not the edited one.
            Item::NestedBlock(owner, name, _) => write!(f, "block {} {name}", block(owner)),
            Item::SettingNames(owner) => write!(f, "settings {}", block(owner)),
            Item::IgnoredChanges(block) => write!(f, "ignored {}", block.resource),
            Item::BlockNames(_) => write!(f, "blocks"),
            Item::Source(module) => write!(f, "source {module}"),
            Item::File(key) => write!(f, "file {key}"),
            Item::Objects(resource) => write!(f, "objects {resource}"),
            Item::UnseenObjects(resource) => write!(f, "unseen {resource}"),
        }
    }
}

impl fmt::Display for Owner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Owner::Resource(block) => block.fmt(f),
            Owner::Provider(ProviderAddress { module, source, alias, .. }) => {
                write!(f, "{}provider.{}", module.prefix(), source.name)?;
                alias.iter().try_for_each(|alias| write!(f, ".{alias}"))
            }
        }
    }
}
