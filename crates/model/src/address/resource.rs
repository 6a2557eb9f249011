//! Addresses of resources, from a name in a module to one instance.

use std::fmt;
use std::str::FromStr;

use super::{AddressError, InstanceKey, ModuleInstance, ModulePath, Name};

/// The kinds of block whose types a provider defines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    Data,
    Ephemeral,
    Managed,
    Action,
    List,
}

impl Mode {
    /// The word that opens such a block.
    pub fn keyword(self) -> &'static str {
        match self {
            Mode::Data => "data",
            Mode::Ephemeral => "ephemeral",
            Mode::Managed => "resource",
            Mode::Action => "action",
            Mode::List => "list",
        }
    }

    pub fn noun(self) -> &'static str {
        match self {
            Mode::Data => "data source",
            Mode::Ephemeral => "ephemeral resource",
            Mode::Managed => "resource",
            Mode::Action => "action",
            Mode::List => "list resource",
        }
    }
}

/// A resource inside its module: `data.aws_ami.base`.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ResourceName {
    pub mode: Mode,
    pub type_name: Name,
    pub name: Name,
}

impl fmt::Display for ResourceName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.mode {
            Mode::Managed => write!(f, "{}.{}", self.type_name, self.name),
            mode => write!(f, "{}.{}.{}", mode.keyword(), self.type_name, self.name),
        }
    }
}

/// A block of the configuration, without any key: `module.a.aws_instance.web`.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ResourceBlock {
    pub module: ModulePath,
    pub resource: ResourceName,
}

impl fmt::Display for ResourceBlock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.module.prefix(), self.resource)
    }
}

/// A resource in one module instance: `module.a[0].aws_instance.web`.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ResourceAddress {
    pub module: ModuleInstance,
    pub resource: ResourceName,
}

impl ResourceName {
    pub fn is_terraform_data(&self) -> bool {
        self.mode == Mode::Managed && &*self.type_name == "terraform_data"
    }

    pub fn is_remote_state(&self) -> bool {
        self.mode == Mode::Data && &*self.type_name == "terraform_remote_state"
    }
}

impl ResourceAddress {
    pub fn instance(&self, key: InstanceKey) -> InstanceAddress {
        InstanceAddress { module: self.module.clone(), resource: self.resource.clone(), key }
    }

    pub fn block(&self) -> ResourceBlock {
        ResourceBlock { module: self.module.path(), resource: self.resource.clone() }
    }
}

impl fmt::Display for ResourceAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.module.prefix(), self.resource)
    }
}

/// One instance: `module.a[0].aws_instance.web["blue"]`.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct InstanceAddress {
    pub module: ModuleInstance,
    pub resource: ResourceName,
    pub key: InstanceKey,
}

impl InstanceAddress {
    pub fn resource_address(&self) -> ResourceAddress {
        ResourceAddress { module: self.module.clone(), resource: self.resource.clone() }
    }

    pub fn block(&self) -> ResourceBlock {
        ResourceBlock { module: self.module.path(), resource: self.resource.clone() }
    }
}

impl fmt::Display for InstanceAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}{}", self.module.prefix(), self.resource, self.key)
    }
}

/// Tells apart the objects of an instance that await deletion: eight hexadecimal digits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DeposedKey(pub u32);

impl fmt::Display for DeposedKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:08x}", self.0)
    }
}

impl FromStr for DeposedKey {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<DeposedKey, AddressError> {
        match u32::from_str_radix(text, 16) {
            Ok(key) if text.len() == 8 => Ok(DeposedKey(key)),
            _ => Err(AddressError(format!("{text:?} is not eight hexadecimal digits"))),
        }
    }
}
