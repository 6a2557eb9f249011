//! Addresses of modules, with and without instance keys.

use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

use super::{InstanceKey, Name};

/// A module as the configuration has it, without keys: `module.a.module.b`. The root prints as nothing.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ModulePath(Arc<[Name]>);

impl ModulePath {
    pub fn root() -> ModulePath {
        ModulePath::default()
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub fn names(&self) -> &[Name] {
        &self.0
    }

    pub fn child(&self, name: &Name) -> ModulePath {
        self.0.iter().chain([name]).cloned().collect()
    }

    /// The calling module, and the name of the call.
    pub fn parent(&self) -> Option<(ModulePath, &Name)> {
        self.0.split_last().map(|(call, rest)| (ModulePath(rest.into()), call))
    }

    /// Whether `other` is this module or lies below it.
    pub fn contains(&self, other: &ModulePath) -> bool {
        other.0.starts_with(&self.0)
    }

    /// What goes before the address of something inside: `module.a.`, or nothing.
    pub fn prefix(&self) -> impl fmt::Display {
        fmt::from_fn(|f| self.0.iter().try_for_each(|name| write!(f, "module.{name}.")))
    }

    pub fn unkeyed_instance(&self) -> ModuleInstance {
        self.0.iter().map(|name| ModuleStep { name: name.clone(), key: InstanceKey::None }).collect()
    }
}

impl FromIterator<Name> for ModulePath {
    fn from_iter<I: IntoIterator<Item = Name>>(names: I) -> ModulePath {
        ModulePath(names.into_iter().collect())
    }
}

impl fmt::Display for ModulePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.unkeyed_instance().fmt(f)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ModuleStep {
    pub name: Name,
    pub key: InstanceKey,
}

/// One instance of a module: `module.a[0].module.b`. The root prints as nothing.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct ModuleInstance(Arc<[ModuleStep]>);

impl ModuleInstance {
    pub fn root() -> ModuleInstance {
        ModuleInstance::default()
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub fn steps(&self) -> &[ModuleStep] {
        &self.0
    }

    pub fn child(&self, name: &Name, key: InstanceKey) -> ModuleInstance {
        self.0.iter().cloned().chain([ModuleStep { name: name.clone(), key }]).collect()
    }

    /// The calling instance, and the step that leads here from it.
    pub fn parent(&self) -> Option<(ModuleInstance, &ModuleStep)> {
        self.0.split_last().map(|(step, rest)| (ModuleInstance(rest.into()), step))
    }

    pub fn path(&self) -> ModulePath {
        self.0.iter().map(|step| step.name.clone()).collect()
    }

    pub fn is_instance_of(&self, path: &ModulePath) -> bool {
        self.0.iter().map(|step| &step.name).eq(path.names())
    }

    /// What goes before the address of something inside: `module.a[0].`, or nothing.
    pub fn prefix(&self) -> impl fmt::Display {
        fmt::from_fn(|f| self.0.iter().try_for_each(|step| write!(f, "module.{}{}.", step.name, step.key)))
    }
}

impl FromIterator<ModuleStep> for ModuleInstance {
    fn from_iter<I: IntoIterator<Item = ModuleStep>>(steps: I) -> ModuleInstance {
        ModuleInstance(steps.into_iter().collect())
    }
}

impl Ord for ModuleInstance {
    fn cmp(&self, other: &ModuleInstance) -> Ordering {
        if Arc::ptr_eq(&self.0, &other.0) {
            Ordering::Equal
        } else {
            (self.0.len(), &self.0).cmp(&(other.0.len(), &other.0))
        }
    }
}

impl PartialOrd for ModuleInstance {
    fn partial_cmp(&self, other: &ModuleInstance) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for ModuleInstance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (depth, step) in self.0.iter().enumerate() {
            write!(f, "{}module.{}{}", if depth == 0 { "" } else { "." }, step.name, step.key)?;
        }
        Ok(())
    }
}
