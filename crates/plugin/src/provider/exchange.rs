//! One call to a provider, gathering its diagnostics and reading its values.

use prost::Message;
use terrane_diagnostic::Diagnostic;
use terrane_provider::{Answer, Problem, Remote, ResourceType};
use terrane_value::{Type, Value};

use crate::process::Plugin;
use crate::protocol::{Procedure, messages as wire, values};

/// A provider's answer, which may carry diagnostics and may put the work off.
pub trait Response: Message + Default {
    fn take_diagnostics(&mut self) -> Vec<wire::Diagnostic>;

    fn is_deferred(&self) -> bool {
        false
    }
}

/// Implements `Response` for each message. A name after a message is its field that says that the work was deferred.
macro_rules! responses {
    ($($name:ident $($deferred:ident)?),*) => {$(
        impl Response for wire::$name {
            fn take_diagnostics(&mut self) -> Vec<wire::Diagnostic> {
                std::mem::take(&mut self.diagnostics)
            }

            $(fn is_deferred(&self) -> bool {
                self.$deferred.is_some()
            })?
        }
    )*};
}

responses! {
    Verdict, ValidateProviderResponse, ValueResponse, UpgradeIdentityResponse, ApplyResponse, MoveResponse, RenewResponse,
    ListEvent, ReadResponse deferred, PlanResponse deferred, ImportResponse deferred, ReadDataResponse deferred,
    OpenResponse deferred, PlanActionResponse deferred
}

pub struct Exchange<'a> {
    plugin: &'a Plugin,
    problems: Vec<Problem>,
}

impl Exchange<'_> {
    /// Does `work`, and answers with its result and all the problems that came up on the way.
    pub fn conduct<T>(plugin: &Plugin, work: impl FnOnce(&mut Exchange<'_>) -> Result<T, Diagnostic>) -> Answer<T> {
        let mut exchange = Exchange { plugin, problems: Vec::new() };
        let result = match work(&mut exchange) {
            Ok(result) => Some(result),
            Err(error) => {
                exchange.problems.push(error.into());
                None
            }
        };
        Answer { result, problems: exchange.problems }
    }

    pub fn call<R: Response>(&mut self, call: Procedure, request: &impl Message) -> Result<R, Diagnostic> {
        self.accept(self.plugin.call(call, request)?)
    }

    /// Keeps the diagnostics of a response, and refuses one that is deferred.
    pub fn accept<R: Response>(&mut self, mut response: R) -> Result<R, Diagnostic> {
        self.problems.extend(values::problems(response.take_diagnostics()));
        if response.is_deferred() {
            return Err(self
                .plugin
                .broke_contract("It put its work off until a later run, which it was not allowed to."));
        }
        Ok(response)
    }

    pub fn value(&self, ty: ResourceType<'_>, message: Option<wire::DynamicValue>) -> Result<Value, Diagnostic> {
        values::decode(message, ty.schema.block.ty()).map_err(|error| {
            self.plugin.broke_contract(format!("Its {} does not fit its own schema: {error}.", ty.name))
        })
    }

    /// The identity is null if the type or the object has none.
    pub fn identity(&self, ty: ResourceType<'_>, message: Option<wire::Identity>) -> Result<Value, Diagnostic> {
        let Some(schema) = &ty.schema.identity else { return Ok(Value::null(Type::Dynamic)) };
        values::decode(message.and_then(|identity| identity.data), schema.block.ty()).map_err(|error| {
            self.plugin.broke_contract(format!("The identity of its {} does not fit its own schema: {error}.", ty.name))
        })
    }

    pub fn remote(
        &mut self,
        ty: ResourceType<'_>,
        value: Option<wire::DynamicValue>,
        private: Vec<u8>,
        identity: Option<wire::Identity>,
    ) -> Result<Remote, Diagnostic> {
        let value = self.value(ty, value)?;
        let identity = match self.identity(ty, identity) {
            Ok(identity) if identity.is_null() => None,
            Ok(identity) => Some(identity),
            // A bad identity is an error, but must not cost us an object that was just created.
            Err(error) => {
                self.problems.push(error.into());
                None
            }
        };
        Ok(Remote { value, private, identity })
    }
}

pub fn encode_identity(ty: ResourceType<'_>, identity: Option<&Value>) -> Result<Option<wire::Identity>, Diagnostic> {
    let (Some(identity), Some(schema)) = (identity, &ty.schema.identity) else { return Ok(None) };
    Ok(Some(wire::Identity { data: values::encode(identity, schema.block.ty())? }))
}
