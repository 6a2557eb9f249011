//! The calls that the engine makes to a provider, with their requests and results.

use std::sync::Arc;
use std::time::SystemTime;

use terrane_diagnostic::{Diagnostic, Errors};
use terrane_model::schema::{FunctionSchema, ProviderSchema, Schema};
use terrane_model::state::{Attributes, Object};
use terrane_model::{Mode, ProviderSource};
use terrane_value::{Path, Value};

use crate::Answer;

/// An installed provider. It may be asked for its schema and for a process at the same time.
pub trait ProviderFactory: Send + Sync {
    fn schema(&self) -> Result<Arc<dyn ProviderSchema>, Errors>;
    /// A process that nothing has configured. It ends when it is dropped.
    fn start(&self) -> Result<Arc<dyn Provider>, Errors>;
}

/// The type that a call is about, with what is needed to encode its values.
#[derive(Clone, Copy)]
pub struct ResourceType<'a> {
    pub mode: Mode,
    pub name: &'a str,
    pub schema: &'a Schema,
    /// The module's `provider_meta` block. A provider with a schema for it is sent null when this is absent.
    pub meta: Option<&'a Value>,
}

/// An object as its provider describes it. The value is null if it does not exist.
#[derive(Clone, Debug, PartialEq)]
pub struct Remote {
    pub value: Value,
    pub private: Vec<u8>,
    /// A null identity is given as `None`.
    pub identity: Option<Value>,
}

impl Remote {
    pub fn new(value: Value) -> Remote {
        Remote { value, private: Vec::new(), identity: None }
    }
}

pub struct PlanRequest<'a> {
    pub prior: &'a Remote,
    /// Null for a delete, as is `config`.
    pub proposed: &'a Value,
    pub config: &'a Value,
    /// When an apply plans a change again: the private data that the approved plan came with.
    pub planned_private: &'a [u8],
}

pub struct Planned {
    pub object: Remote,
    pub requires_replace: Vec<Path>,
    /// The provider is built on the old SDK, which is excused some checks.
    pub legacy: bool,
}

pub struct ApplyRequest<'a> {
    pub prior: &'a Value,
    pub planned: &'a Remote,
    pub config: &'a Value,
}

pub struct Written {
    pub object: Remote,
    pub legacy: bool,
}

pub struct MoveRequest<'a> {
    pub provider: &'a ProviderSource,
    pub type_name: &'a str,
    pub object: &'a Object,
}

/// The provider's hold on an open ephemeral resource.
#[derive(Clone, Debug, Default)]
pub struct Lease {
    pub private: Vec<u8>,
    pub renew_at: Option<SystemTime>,
}

pub struct Opened {
    pub value: Value,
    pub lease: Lease,
}

/// The arguments of a `list` block. They can be unknown only while it is validated.
pub struct ListRequest {
    pub config: Value,
    /// A bool.
    pub include_resource: Value,
    /// A whole number, and not a negative one.
    pub limit: Value,
}

pub struct Listed {
    pub display_name: String,
    pub identity: Value,
    /// Null unless the request includes it.
    pub object: Value,
}

pub struct FunctionFailure {
    pub message: String,
    /// The argument at fault, counted from 0.
    pub argument: Option<usize>,
}

/// One running provider. A call with a default is one that many providers have no use for.
pub trait Provider: Send + Sync {
    fn validate_provider(&self, config: &Value) -> Answer<()>;
    fn configure(&self, config: &Value) -> Answer<()>;
    /// Validates a block of any mode but a list.
    fn validate(&self, ty: ResourceType<'_>, config: &Value) -> Answer<()>;
    fn upgrade(&self, ty: ResourceType<'_>, version: u64, stored: &Attributes) -> Answer<Value>;
    fn read(&self, ty: ResourceType<'_>, current: &Remote) -> Answer<Remote>;
    fn plan(&self, ty: ResourceType<'_>, request: PlanRequest<'_>) -> Answer<Planned>;
    /// No result means that the outcome is unknown: the provider never answered.
    fn apply(&self, ty: ResourceType<'_>, request: ApplyRequest<'_>) -> Answer<Written>;
    fn read_data(&self, ty: ResourceType<'_>, config: &Value) -> Answer<Value>;

    /// `requested` is an id (a string) or an identity (an object). Gives the results that are of this type.
    fn import(&self, ty: ResourceType<'_>, _requested: &Value) -> Answer<Vec<Remote>> {
        unsupported(ty, "cannot be imported")
    }

    /// The arguments that would describe an imported object. Only asked under `Capabilities::generates_config`.
    fn generate_config(&self, ty: ResourceType<'_>, _object: &Value) -> Answer<Value> {
        unsupported(ty, "cannot generate its configuration")
    }

    fn move_resource(&self, ty: ResourceType<'_>, _from: MoveRequest<'_>) -> Answer<Remote> {
        unsupported(ty, "cannot take over an object of another type")
    }

    fn upgrade_identity(&self, ty: ResourceType<'_>, _version: u64, _stored_json: &str) -> Answer<Value> {
        unsupported(ty, "has no identity")
    }

    fn open(&self, ty: ResourceType<'_>, _config: &Value) -> Answer<Opened> {
        unsupported(ty, "is not an ephemeral resource")
    }

    fn renew(&self, ty: ResourceType<'_>, _lease: &Lease) -> Answer<Lease> {
        unsupported(ty, "is not an ephemeral resource")
    }

    fn close(&self, ty: ResourceType<'_>, _lease: &Lease) -> Answer<()> {
        unsupported(ty, "is not an ephemeral resource")
    }

    fn plan_action(&self, ty: ResourceType<'_>, _config: &Value) -> Answer<()> {
        unsupported(ty, "is not an action")
    }

    fn invoke_action(&self, ty: ResourceType<'_>, _config: &Value, _progress: &mut dyn FnMut(&str)) -> Answer<()> {
        unsupported(ty, "is not an action")
    }

    fn validate_list(&self, ty: ResourceType<'_>, _request: &ListRequest) -> Answer<()> {
        unsupported(ty, "cannot be listed")
    }

    /// Finds objects of the managed type `of`, and no more than the request's limit.
    fn list(&self, ty: ResourceType<'_>, _of: ResourceType<'_>, _request: &ListRequest) -> Answer<Vec<Listed>> {
        unsupported(ty, "cannot be listed")
    }

    fn call_function(
        &self,
        name: &str,
        _schema: &FunctionSchema,
        _arguments: &[Value],
    ) -> Result<Value, FunctionFailure> {
        Err(FunctionFailure { message: format!("the provider has no function {name:?}"), argument: None })
    }

    /// Asks the calls in flight to end soon.
    fn stop(&self) {}
}

fn unsupported<T>(ty: ResourceType<'_>, what: &str) -> Answer<T> {
    Answer::failed(Diagnostic::error(format!("{} {what}", ty.name)).detail("Its provider does not support this."))
}
