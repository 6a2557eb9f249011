//! The `Provider` trait, one gRPC call a method.

mod exchange;
mod factory;
mod list;

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use terrane_diagnostic::Diagnostic;
use terrane_model::schema::{FunctionSchema, ProviderSchema, Schema};
use terrane_model::state::Attributes;
use terrane_model::{Mode, TERRAFORM_VERSION};
use terrane_provider::{
    Answer, ApplyRequest, FunctionFailure, Lease, ListRequest, Listed, MoveRequest, Opened, PlanRequest, Planned,
    Provider, Remote, ResourceType, Written,
};
use terrane_value::Value;

use self::exchange::{Exchange, encode_identity};
pub use self::factory::PluginFactory;
use crate::process::Plugin;
use crate::protocol::values::{self, encode};
use crate::protocol::{Procedure, messages as wire};

const CAPABILITIES: Option<wire::ClientCapabilities> =
    Some(wire::ClientCapabilities { write_only_attributes: true, stores_planned_private: true, computed_blocks: true });

struct RunningProvider {
    plugin: Plugin,
    schema: Arc<Schema>,
    meta_schema: Option<Arc<Schema>>,
}

impl RunningProvider {
    fn new(plugin: Plugin, schemas: &dyn ProviderSchema) -> RunningProvider {
        RunningProvider { plugin, schema: schemas.provider(), meta_schema: schemas.provider_meta() }
    }

    fn ask<T>(&self, work: impl FnOnce(&mut Exchange<'_>) -> Result<T, Diagnostic>) -> Answer<T> {
        Exchange::conduct(&self.plugin, work)
    }

    /// The module's `provider_meta` block, for a provider that has a schema for one.
    fn meta(&self, ty: ResourceType<'_>) -> Result<Option<wire::DynamicValue>, Diagnostic> {
        let Some(schema) = &self.meta_schema else { return Ok(None) };
        let meta_type = schema.block.ty();
        match ty.meta {
            Some(meta) => encode(meta, meta_type),
            None => encode(&Value::null(meta_type.clone()), meta_type),
        }
    }
}

fn block_request(ty: ResourceType<'_>, config: &Value) -> Result<wire::BlockRequest, Diagnostic> {
    let config = encode(config, ty.schema.block.ty())?;
    Ok(wire::BlockRequest { type_name: ty.name.into(), config, capabilities: CAPABILITIES })
}

fn lease_request(ty: ResourceType<'_>, lease: &Lease) -> wire::LeaseRequest {
    wire::LeaseRequest { type_name: ty.name.into(), private: lease.private.clone() }
}

fn lease(private: Vec<u8>, renew_at: Option<wire::Timestamp>) -> Lease {
    Lease { private, renew_at: renew_at.and_then(system_time) }
}

fn system_time(timestamp: wire::Timestamp) -> Option<SystemTime> {
    let since_epoch = Duration::new(timestamp.seconds.try_into().ok()?, timestamp.nanos.try_into().ok()?);
    SystemTime::UNIX_EPOCH.checked_add(since_epoch)
}

fn function_request(
    name: &str,
    schema: &FunctionSchema,
    arguments: &[Value],
) -> Result<wire::FunctionRequest, Diagnostic> {
    let parameters = schema.parameters.iter().chain(schema.variadic.iter().cycle());
    let mut encoded = Vec::new();
    for (argument, parameter) in arguments.iter().zip(parameters) {
        encoded.extend(encode(argument, &parameter.ty)?);
    }
    Ok(wire::FunctionRequest { name: name.into(), arguments: encoded })
}

/// A failure of the call itself, for which no argument is to blame.
fn function_failure(error: Diagnostic) -> FunctionFailure {
    FunctionFailure { message: format!("{}. {}", error.summary, error.detail), argument: None }
}

fn raw_json(json: &str) -> Option<wire::RawState> {
    Some(wire::RawState { json: json.into(), ..wire::RawState::default() })
}

fn raw_state(attributes: &Attributes) -> Option<wire::RawState> {
    match attributes {
        Attributes::Json(json) => raw_json(json),
        Attributes::Flat(flat) => Some(wire::RawState { flatmap: (**flat).clone(), ..wire::RawState::default() }),
    }
}

impl Provider for RunningProvider {
    fn validate_provider(&self, config: &Value) -> Answer<()> {
        self.ask(|exchange| {
            let request = wire::ConfigRequest { config: encode(config, self.schema.block.ty())? };
            exchange.call::<wire::ValidateProviderResponse>(Procedure::VALIDATE_PROVIDER, &request).map(drop)
        })
    }

    fn configure(&self, config: &Value) -> Answer<()> {
        self.ask(|exchange| {
            let request = wire::ConfigureRequest {
                terraform_version: TERRAFORM_VERSION.into(),
                config: encode(config, self.schema.block.ty())?,
                capabilities: CAPABILITIES,
            };
            exchange.call::<wire::Verdict>(Procedure::CONFIGURE, &request).map(drop)
        })
    }

    fn validate(&self, ty: ResourceType<'_>, config: &Value) -> Answer<()> {
        let call = match ty.mode {
            Mode::Managed => Procedure::VALIDATE_RESOURCE,
            Mode::Data => Procedure::VALIDATE_DATA,
            Mode::Ephemeral => Procedure::VALIDATE_EPHEMERAL,
            Mode::Action => Procedure::VALIDATE_ACTION,
            Mode::List => return Answer::failed(Diagnostic::error("A list is validated only with its arguments")),
        };
        self.ask(|exchange| exchange.call::<wire::Verdict>(call, &block_request(ty, config)?).map(drop))
    }

    fn upgrade(&self, ty: ResourceType<'_>, version: u64, stored: &Attributes) -> Answer<Value> {
        self.ask(|exchange| {
            let request =
                wire::UpgradeRequest { type_name: ty.name.into(), version: version as i64, stored: raw_state(stored) };
            let response: wire::ValueResponse = exchange.call(Procedure::UPGRADE, &request)?;
            exchange.value(ty, response.value)
        })
    }

    fn read(&self, ty: ResourceType<'_>, current: &Remote) -> Answer<Remote> {
        self.ask(|exchange| {
            let request = wire::ReadRequest {
                type_name: ty.name.into(),
                state: encode(&current.value, ty.schema.block.ty())?,
                private: current.private.clone(),
                provider_meta: self.meta(ty)?,
                capabilities: CAPABILITIES,
                identity: encode_identity(ty, current.identity.as_ref())?,
            };
            let response: wire::ReadResponse = exchange.call(Procedure::READ, &request)?;
            exchange.remote(ty, response.state, response.private, response.identity)
        })
    }

    fn plan(&self, ty: ResourceType<'_>, request: PlanRequest<'_>) -> Answer<Planned> {
        self.ask(|exchange| {
            let object_type = ty.schema.block.ty();
            let request = wire::PlanRequest {
                type_name: ty.name.into(),
                prior: encode(&request.prior.value, object_type)?,
                proposed: encode(request.proposed, object_type)?,
                config: encode(request.config, object_type)?,
                private: request.prior.private.clone(),
                provider_meta: self.meta(ty)?,
                capabilities: CAPABILITIES,
                identity: encode_identity(ty, request.prior.identity.as_ref())?,
                planned_private: request.planned_private.into(),
            };
            let response: wire::PlanResponse = exchange.call(Procedure::PLAN, &request)?;
            Ok(Planned {
                object: exchange.remote(ty, response.planned, response.private, response.identity)?,
                requires_replace: response.requires_replace.into_iter().map(values::path).collect(),
                legacy: response.legacy_type_system,
            })
        })
    }

    fn apply(&self, ty: ResourceType<'_>, request: ApplyRequest<'_>) -> Answer<Written> {
        self.ask(|exchange| {
            let object_type = ty.schema.block.ty();
            let request = wire::ApplyRequest {
                type_name: ty.name.into(),
                prior: encode(request.prior, object_type)?,
                planned: encode(&request.planned.value, object_type)?,
                config: encode(request.config, object_type)?,
                private: request.planned.private.clone(),
                provider_meta: self.meta(ty)?,
                identity: encode_identity(ty, request.planned.identity.as_ref())?,
            };
            let response: wire::ApplyResponse = exchange.call(Procedure::APPLY, &request)?;
            let object = exchange.remote(ty, response.state, response.private, response.identity)?;
            Ok(Written { object, legacy: response.legacy_type_system })
        })
    }

    fn read_data(&self, ty: ResourceType<'_>, config: &Value) -> Answer<Value> {
        self.ask(|exchange| {
            let request = wire::ReadDataRequest {
                type_name: ty.name.into(),
                config: encode(config, ty.schema.block.ty())?,
                provider_meta: self.meta(ty)?,
                capabilities: CAPABILITIES,
            };
            let response: wire::ReadDataResponse = exchange.call(Procedure::READ_DATA, &request)?;
            exchange.value(ty, response.state)
        })
    }

    fn import(&self, ty: ResourceType<'_>, requested: &Value) -> Answer<Vec<Remote>> {
        self.ask(|exchange| {
            let (id, identity) = match requested.as_str() {
                Some(id) => (id, None),
                None => ("", encode_identity(ty, Some(requested))?),
            };
            let request =
                wire::ImportRequest { type_name: ty.name.into(), id: id.into(), capabilities: CAPABILITIES, identity };
            let response: wire::ImportResponse = exchange.call(Procedure::IMPORT, &request)?;
            let mut objects = Vec::new();
            for imported in response.imported {
                if imported.type_name == ty.name {
                    objects.push(exchange.remote(ty, imported.state, imported.private, imported.identity)?);
                }
            }
            Ok(objects)
        })
    }

    fn generate_config(&self, ty: ResourceType<'_>, object: &Value) -> Answer<Value> {
        self.ask(|exchange| {
            let response: wire::ValueResponse =
                exchange.call(Procedure::GENERATE_CONFIG, &block_request(ty, object)?)?;
            exchange.value(ty, response.value)
        })
    }

    fn move_resource(&self, ty: ResourceType<'_>, from: MoveRequest<'_>) -> Answer<Remote> {
        self.ask(|exchange| {
            let request = wire::MoveRequest {
                source_provider: from.provider.to_string(),
                source_type_name: from.type_name.into(),
                source_version: from.object.schema_version as i64,
                source_state: raw_state(&from.object.attributes),
                target_type_name: ty.name.into(),
                source_private: from.object.private.clone(),
                source_identity: from.object.identity.as_deref().and_then(raw_json),
                source_identity_version: from.object.identity_schema_version as i64,
            };
            let response: wire::MoveResponse = exchange.call(Procedure::MOVE, &request)?;
            exchange.remote(ty, response.state, response.private, response.identity)
        })
    }

    fn upgrade_identity(&self, ty: ResourceType<'_>, version: u64, stored_json: &str) -> Answer<Value> {
        self.ask(|exchange| {
            let request = wire::UpgradeRequest {
                type_name: ty.name.into(),
                version: version as i64,
                stored: raw_json(stored_json),
            };
            let response: wire::UpgradeIdentityResponse = exchange.call(Procedure::UPGRADE_IDENTITY, &request)?;
            exchange.identity(ty, response.identity)
        })
    }

    fn open(&self, ty: ResourceType<'_>, config: &Value) -> Answer<Opened> {
        self.ask(|exchange| {
            let response: wire::OpenResponse = exchange.call(Procedure::OPEN, &block_request(ty, config)?)?;
            Ok(Opened {
                value: exchange.value(ty, response.result)?,
                lease: lease(response.private, response.renew_at),
            })
        })
    }

    fn renew(&self, ty: ResourceType<'_>, held: &Lease) -> Answer<Lease> {
        self.ask(|exchange| {
            let response: wire::RenewResponse = exchange.call(Procedure::RENEW, &lease_request(ty, held))?;
            Ok(lease(response.private, response.renew_at))
        })
    }

    fn close(&self, ty: ResourceType<'_>, held: &Lease) -> Answer<()> {
        self.ask(|exchange| exchange.call::<wire::Verdict>(Procedure::CLOSE, &lease_request(ty, held)).map(drop))
    }

    fn plan_action(&self, ty: ResourceType<'_>, config: &Value) -> Answer<()> {
        self.ask(|exchange| {
            exchange.call::<wire::PlanActionResponse>(Procedure::PLAN_ACTION, &block_request(ty, config)?).map(drop)
        })
    }

    fn invoke_action(&self, ty: ResourceType<'_>, config: &Value, progress: &mut dyn FnMut(&str)) -> Answer<()> {
        self.ask(|exchange| {
            let mut verdict = None;
            self.plugin.stream(Procedure::INVOKE_ACTION, &block_request(ty, config)?, |event: wire::ActionEvent| {
                if let Some(step) = event.progress {
                    progress(&step.message);
                }
                if event.completed.is_some() {
                    verdict = event.completed;
                }
                ControlFlow::Continue(())
            })?;
            let Some(verdict) = verdict else {
                return Err(self.plugin.broke_contract(format!("It never said how {} ended.", ty.name)));
            };
            exchange.accept(verdict).map(drop)
        })
    }

    fn validate_list(&self, ty: ResourceType<'_>, request: &ListRequest) -> Answer<()> {
        self.ask(|exchange| list::validate(exchange, ty, request))
    }

    fn list(&self, ty: ResourceType<'_>, of: ResourceType<'_>, request: &ListRequest) -> Answer<Vec<Listed>> {
        self.ask(|exchange| list::gather(&self.plugin, exchange, ty, of, request))
    }

    fn call_function(
        &self,
        name: &str,
        schema: &FunctionSchema,
        arguments: &[Value],
    ) -> Result<Value, FunctionFailure> {
        let request = function_request(name, schema, arguments).map_err(function_failure)?;
        let response: wire::FunctionResponse =
            self.plugin.call(Procedure::FUNCTION, &request).map_err(function_failure)?;
        if let Some(error) = response.error {
            return Err(FunctionFailure {
                message: error.text,
                argument: error.argument.and_then(|index| index.try_into().ok()),
            });
        }
        values::decode(response.result, &schema.returns).map_err(|error| {
            function_failure(
                self.plugin.broke_contract(format!("Its result does not fit the function's type: {error}.")),
            )
        })
    }

    fn stop(&self) {
        self.plugin.notify(Procedure::STOP);
    }
}
