//! A backend's settings as a struct. Its declaration, in [`settings!`], is the one list of the backend's arguments:
//! it gives the [`BackendSchema`] that a block is checked against, and the fields that the backend reads.

mod fields;
mod schema;
#[cfg(test)]
mod tests;

use std::fmt;
use std::sync::Arc;

pub use fields::{
    Any, Block, Field, Flag, FlagOrVariable, List, Map, Number, Set, Text, first_variable, home_expanded,
};
pub use schema::{BackendSchema, Parameter, Shape, drop_nulls};
use serde_json::Value as Json;
use terrane_diagnostic::Diagnostic;
use terrane_environment::Environment;
use terrane_hosts::HostSettings;
use terrane_net::Url;

/// The arguments that are set, by name. Each has the shape of its parameter, and none is null.
pub type Arguments = serde_json::Map<String, Json>;

/// The arguments of a backend, or of an object or a block inside it. [`settings!`] implements it.
pub trait SettingsBlock: Sized {
    const PARAMETERS: &'static [Parameter];

    fn read(arguments: &Arguments, context: &BackendContext) -> Self;
}

/// Whose settings they are, by the label of its block. A key provider logs in with the settings of a backend.
#[derive(Clone, Copy)]
pub enum Owner {
    Backend(&'static str),
    KeyProvider(&'static str),
}

impl fmt::Display for Owner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Owner::Backend(name) => write!(f, "{name} backend"),
            Owner::KeyProvider(name) => write!(f, "{name} key provider"),
        }
    }
}

/// The backend that is being set up, and the run that it serves.
#[derive(Clone)]
pub struct BackendContext {
    pub owner: Owner,
    pub environment: Environment,
    pub hosts: Arc<HostSettings>,
}

impl BackendContext {
    /// `rule` completes "It must". The error never quotes the value, which may be a secret.
    pub fn invalid(&self, name: &str, rule: &str) -> Diagnostic {
        Diagnostic::error(format!("Invalid {name:?} for the {}", self.owner)).hint(format!("It must {rule}."))
    }

    /// `name` is the setting to blame if `text` is not a web address.
    pub fn url(&self, name: &str, text: &str) -> Result<Url, Diagnostic> {
        match text.parse::<Url>() {
            Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
            _ => Err(self.invalid(name, "be an address that starts with https:// or http://")),
        }
    }
}

/// Declares a struct with a field for each argument that Terraform's backend has. List them all, even those that
/// Terrane ignores: the block's hash and the record in the data folder name every one.
///
/// ```text
/// settings! {
///     struct Example {
///         bucket: Text => required(),
///         region: Text | "AWS_REGION" | "AWS_DEFAULT_REGION",  // Variables stand in for it, in this order.
///         table: Text => replaced_by("use_lockfile"),          // It still works, with a warning.
///         headers: Map => of_opentofu(),                       // Terraform's backend lacks it.
///         assume_role: Option<Role>,                           // An object: assume_role = { … }
///         exec: Vec<Exec>,                                     // Nested blocks: exec { … }
///     }
/// }
/// ```
macro_rules! settings {
    (
        $(#[$about_struct:meta])*
        $visibility:vis struct $name:ident {
            $(
                $(#[$about_field:meta])*
                $field:ident: $field_type:ty $(| $variable:literal)* $(=> $rule:ident($($detail:literal)?))?,
            )*
        }
    ) => {
        $(#[$about_struct])*
        $visibility struct $name {
            $($(#[$about_field])* pub $field: $field_type,)*
        }

        const _: () = {
            use $crate::backend::settings::{Arguments, BackendContext, Field, Parameter, SettingsBlock};

            impl SettingsBlock for $name {
                const PARAMETERS: &'static [Parameter] = &[
                    $(Parameter::new(stringify!($field), <$field_type as Field>::SHAPE)$(.$rule($($detail)?))?,)*
                ];

                fn read(arguments: &Arguments, context: &BackendContext) -> $name {
                    $name {
                        $($field: Field::read(stringify!($field), &[$($variable),*], arguments, context),)*
                    }
                }
            }
        };
    };
}

pub(crate) use settings;
