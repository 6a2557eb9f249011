//! Addresses of providers and of their configurations.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::str::FromStr;

use super::{AddressError, InstanceKey, ModulePath, Name};

/// Where a provider comes from: `registry.terraform.io/hashicorp/aws`.
///
/// The two public registries name one provider, so they compare equal; each keeps its spelling when printed.
#[derive(Clone)]
pub struct ProviderSource {
    pub host: Name,
    pub namespace: Name,
    pub name: Name,
}

impl ProviderSource {
    pub const TERRAFORM_HOST: &str = "registry.terraform.io";
    pub const OPENTOFU_HOST: &str = "registry.opentofu.org";

    /// The provider that a local name means when no `required_providers` entry explains it.
    pub fn implied(name: &str) -> ProviderSource {
        let (host, namespace) = match name {
            "terraform" => ("terraform.io", "builtin"),
            _ => (ProviderSource::TERRAFORM_HOST, "hashicorp"),
        };
        ProviderSource { host: host.into(), namespace: namespace.into(), name: name.into() }
    }

    /// Whether it is part of the language, as `terraform.io/builtin/terraform` is.
    pub fn is_language_builtin(&self) -> bool {
        (&*self.host, &*self.namespace) == ("terraform.io", "builtin")
    }

    /// Without the host, if that is a public registry.
    pub fn short(&self) -> String {
        match self.identity().0 {
            ProviderSource::TERRAFORM_HOST => format!("{}/{}", self.namespace, self.name),
            _ => self.to_string(),
        }
    }

    fn identity(&self) -> (&str, &str, &str) {
        let host = if &*self.host == Self::OPENTOFU_HOST { Self::TERRAFORM_HOST } else { &self.host };
        (host, &self.namespace, &self.name)
    }
}

impl FromStr for ProviderSource {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<ProviderSource, AddressError> {
        let lower = text.to_lowercase();
        let (host, namespace, name) = match *lower.split('/').collect::<Vec<_>>() {
            [name] => (Self::TERRAFORM_HOST, "hashicorp", name),
            [namespace, name] => (Self::TERRAFORM_HOST, namespace, name),
            [host, namespace, name] => (host.strip_suffix(":443").unwrap_or(host), namespace, name),
            _ => return Err(AddressError(format!("{text:?} does not have the form [HOST/]NAMESPACE/NAME"))),
        };
        // State from before Terraform 0.13 has "-" for a namespace.
        if namespace != "-" && !is_label(namespace, &['_']) {
            let allowed = "letters, digits, underscores and single dashes";
            return Err(AddressError(format!("{namespace:?} in {text:?} may hold only {allowed}")));
        }
        if !is_label(name, &[]) {
            return Err(AddressError(format!("{name:?} in {text:?} may hold only letters, digits and single dashes")));
        }
        if !is_host(host) {
            return Err(AddressError(format!("{host:?} in {text:?} is not a host name")));
        }
        Ok(ProviderSource { host: host.into(), namespace: namespace.into(), name: name.into() })
    }
}

fn is_label(part: &str, also: &[char]) -> bool {
    part.split('-').all(|word| !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || also.contains(&c)))
}

fn is_host(host: &str) -> bool {
    let (name, port) = host.split_once(':').unwrap_or((host, "443"));
    let is_part = |part: &str| !part.is_empty() && part.chars().all(|c| c.is_alphanumeric() || c == '-');
    port.parse::<u16>().is_ok() && name.split('.').all(is_part)
}

impl PartialEq for ProviderSource {
    fn eq(&self, other: &ProviderSource) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for ProviderSource {}

impl Hash for ProviderSource {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}

impl Ord for ProviderSource {
    fn cmp(&self, other: &ProviderSource) -> Ordering {
        self.identity().cmp(&other.identity())
    }
}

impl PartialOrd for ProviderSource {
    fn partial_cmp(&self, other: &ProviderSource) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for ProviderSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}/{}", self.host, self.namespace, self.name)
    }
}

/// A provider configuration: `module.a.provider["registry.terraform.io/hashicorp/aws"].west`.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ProviderAddress {
    pub module: ModulePath,
    pub source: ProviderSource,
    pub alias: Option<Name>,
    /// Set for one instance of a block with OpenTofu's `for_each`.
    pub key: InstanceKey,
}

impl ProviderAddress {
    pub fn root_default(source: ProviderSource) -> ProviderAddress {
        ProviderAddress { module: ModulePath::root(), source, alias: None, key: InstanceKey::None }
    }

    pub fn with_key(&self, key: InstanceKey) -> ProviderAddress {
        ProviderAddress { key, ..self.clone() }
    }
}

impl fmt::Display for ProviderAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}provider[\"{}\"]", self.module.prefix(), self.source)?;
        self.alias.iter().try_for_each(|alias| write!(f, ".{alias}{}", self.key))
    }
}
