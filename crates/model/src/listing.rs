//! What a query finds.

use std::sync::Arc;

use terrane_value::Value;

use crate::schema::Schema;
use crate::{InstanceAddress, ResourceName};

/// The results of one instance of a `list` block. It holds no value that the schema calls sensitive, except in an
/// adoption's arguments.
#[derive(Clone, Debug)]
pub struct Listing {
    pub address: InstanceAddress,
    /// As the root module refers to it: `aws.west`.
    pub provider: String,
    /// Of the managed resource type.
    pub schema: Arc<Schema>,
    pub found: Vec<Found>,
}

#[derive(Clone, Debug)]
pub struct Found {
    pub display_name: String,
    pub identity: Value,
    /// Null unless it was asked for.
    pub object: Value,
    /// Present under `-generate-config-out`.
    pub adoption: Option<Adoption>,
}

/// The resource that an object would be imported to.
#[derive(Clone, Debug)]
pub struct Adoption {
    pub resource: ResourceName,
    /// Absent if the provider has not given the object.
    pub arguments: Option<Value>,
}
