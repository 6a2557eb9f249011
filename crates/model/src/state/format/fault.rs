//! What can be wrong with one object in a state file.

use std::fmt;

use super::FormatError;
use crate::{AddressError, InstanceAddress};

/// It is worded to follow the object's address.
pub enum ObjectFault {
    ListedTwice,
    NoProvider,
    MalformedProvider,
    MalformedSensitivePath,
    MalformedPrivateData,
    MalformedSchemaVersion,
    MalformedDependencies,
    WrongDependency { text: String, cause: AddressError },
}

impl ObjectFault {
    pub fn at(self, address: &InstanceAddress) -> FormatError {
        FormatError(format!("{address} {self}"))
    }
}

impl fmt::Display for ObjectFault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            ObjectFault::ListedTwice => f.write_str("is listed twice"),
            ObjectFault::NoProvider => f.write_str("has no provider"),
            ObjectFault::MalformedProvider => f.write_str("has a malformed provider"),
            ObjectFault::MalformedSensitivePath => f.write_str("has a malformed path in sensitive_attributes"),
            ObjectFault::MalformedPrivateData => f.write_str("has private data that is not base64"),
            ObjectFault::MalformedSchemaVersion => f.write_str("has a schema version that is not a number"),
            ObjectFault::MalformedDependencies => f.write_str("has dependencies that are not a list of addresses"),
            ObjectFault::WrongDependency { text, cause } => write!(f, "has the wrong dependency {text:?}: {cause}"),
        }
    }
}
