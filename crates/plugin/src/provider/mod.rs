//! The `Provider` trait, one gRPC call a method.

mod exchange;
mod factory;

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use terrane_diagnostic::Diagnostic;
use terrane_model::schema::{FunctionSchema, ProviderSchema, Schema};
use terrane_model::state::Attributes;
use terrane_model::{Mode, TERRAFORM_VERSION};
use terrane_provider::{
    Answer, ApplyRequest, FunctionFailure, Lease, MoveRequest, Opened, PlanRequest, Planned, Provider, Remote,
    ResourceType, Written,
};
use terrane_value::Value;

use self::exchange::{Exchange, encode_identity};
pub use self::factory::{PluginFactory, SchemaCatalog};
use crate::process::Plugin;
use crate::protocol::values::{self, encode};
use crate::protocol::{Call, messages as wire};

const CAPABILITIES: Option<wire::ClientCapabilities> = Some(wire::ClientCapabilities { write_only_attributes: true });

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

    fn meta(&self, ty: ResourceType<'_>) -> Result<Option<wire::DynamicValue>, Diagnostic> {
        let Some(wanted) = self.meta_schema.as_ref().map(|schema| schema.block.ty()) else { return Ok(None) };
        encode(ty.meta.unwrap_or(&Value::null(wanted.clone())), wanted)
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
    let time = |at: wire::Timestamp| {
        let since_epoch = Duration::new(at.seconds.try_into().ok()?, at.nanos.try_into().ok()?);
        SystemTime::UNIX_EPOCH.checked_add(since_epoch)
    };
    Lease { private, renew_at: renew_at.and_then(time) }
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
            exchange.call::<wire::ValidateProviderResponse>(Call::VALIDATE_PROVIDER, &request).map(drop)
        })
    }

    fn configure(&self, config: &Value) -> Answer<()> {
        self.ask(|exchange| {
            let request = wire::ConfigureRequest {
                terraform_version: TERRAFORM_VERSION.into(),
                config: encode(config, self.schema.block.ty())?,
                capabilities: CAPABILITIES,
            };
            exchange.call::<wire::Verdict>(Call::CONFIGURE, &request).map(drop)
        })
    }

    fn validate(&self, ty: ResourceType<'_>, config: &Value) -> Answer<()> {
        let call = match ty.mode {
            Mode::Managed => Call::VALIDATE_RESOURCE,
            Mode::Data => Call::VALIDATE_DATA,
            Mode::Ephemeral => Call::VALIDATE_EPHEMERAL,
            Mode::Action => Call::VALIDATE_ACTION,
        };
        self.ask(|exchange| exchange.call::<wire::Verdict>(call, &block_request(ty, config)?).map(drop))
    }

    fn upgrade(&self, ty: ResourceType<'_>, version: u64, stored: &Attributes) -> Answer<Value> {
        self.ask(|exchange| {
            let request =
                wire::UpgradeRequest { type_name: ty.name.into(), version: version as i64, stored: raw_state(stored) };
            let response: wire::ValueResponse = exchange.call(Call::UPGRADE, &request)?;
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
            let response: wire::ReadResponse = exchange.call(Call::READ, &request)?;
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
            };
            let response: wire::PlanResponse = exchange.call(Call::PLAN, &request)?;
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
            let response: wire::ApplyResponse = exchange.call(Call::APPLY, &request)?;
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
            let response: wire::ReadDataResponse = exchange.call(Call::READ_DATA, &request)?;
            exchange.value(ty, response.state)
        })
    }

    fn import(&self, ty: ResourceType<'_>, requested: &Value) -> Answer<Vec<Remote>> {
        self.ask(|exchange| {
            let id = requested.as_str();
            let request = wire::ImportRequest {
                type_name: ty.name.into(),
                id: id.unwrap_or_default().into(),
                capabilities: CAPABILITIES,
                identity: encode_identity(ty, id.is_none().then_some(requested))?,
            };
            let response: wire::ImportResponse = exchange.call(Call::IMPORT, &request)?;
            let of_this_type = response.imported.into_iter().filter(|found| found.type_name == ty.name);
            of_this_type.map(|found| exchange.remote(ty, found.state, found.private, found.identity)).collect()
        })
    }

    fn generate_config(&self, ty: ResourceType<'_>, object: &Value) -> Answer<Value> {
        self.ask(|exchange| {
            let response: wire::ValueResponse = exchange.call(Call::GENERATE_CONFIG, &block_request(ty, object)?)?;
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
            let response: wire::MoveResponse = exchange.call(Call::MOVE, &request)?;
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
            let response: wire::UpgradeIdentityResponse = exchange.call(Call::UPGRADE_IDENTITY, &request)?;
            exchange.identity(ty, response.identity)
        })
    }

    fn open(&self, ty: ResourceType<'_>, config: &Value) -> Answer<Opened> {
        self.ask(|exchange| {
            let response: wire::OpenResponse = exchange.call(Call::OPEN, &block_request(ty, config)?)?;
            Ok(Opened {
                value: exchange.value(ty, response.result)?,
                lease: lease(response.private, response.renew_at),
            })
        })
    }

    fn renew(&self, ty: ResourceType<'_>, held: &Lease) -> Answer<Lease> {
        self.ask(|exchange| {
            let response: wire::RenewResponse = exchange.call(Call::RENEW, &lease_request(ty, held))?;
            Ok(lease(response.private, response.renew_at))
        })
    }

    fn close(&self, ty: ResourceType<'_>, held: &Lease) -> Answer<()> {
        self.ask(|exchange| exchange.call::<wire::Verdict>(Call::CLOSE, &lease_request(ty, held)).map(drop))
    }

    fn plan_action(&self, ty: ResourceType<'_>, config: &Value) -> Answer<()> {
        self.ask(|exchange| {
            exchange.call::<wire::PlanActionResponse>(Call::PLAN_ACTION, &block_request(ty, config)?).map(drop)
        })
    }

    fn invoke_action(&self, ty: ResourceType<'_>, config: &Value, progress: &mut dyn FnMut(&str)) -> Answer<()> {
        self.ask(|exchange| {
            let mut verdict = None;
            self.plugin.stream(Call::INVOKE_ACTION, &block_request(ty, config)?, |event: wire::ActionEvent| {
                event.progress.iter().for_each(|step| progress(&step.message));
                verdict = event.completed.or(verdict.take());
            })?;
            let unfinished = || self.plugin.broke_contract(format!("It never said how {} ended.", ty.name));
            exchange.hear(verdict.ok_or_else(unfinished)?).map(drop)
        })
    }

    fn call_function(
        &self,
        name: &str,
        schema: &FunctionSchema,
        arguments: &[Value],
    ) -> Result<Value, FunctionFailure> {
        let failed = |error: Diagnostic| FunctionFailure {
            message: format!("{}. {}", error.summary, error.detail),
            argument: None,
        };
        let parameters = schema.parameters.iter().chain(schema.variadic.iter().cycle());
        let arguments =
            arguments.iter().zip(parameters).filter_map(|(value, parameter)| encode(value, &parameter.ty).transpose());
        let request = wire::FunctionRequest {
            name: name.into(),
            arguments: arguments.collect::<Result<_, _>>().map_err(failed)?,
        };
        let response: wire::FunctionResponse = self.plugin.call(Call::FUNCTION, &request).map_err(failed)?;
        if let Some(error) = response.error {
            return Err(FunctionFailure {
                message: error.text,
                argument: error.argument.and_then(|index| index.try_into().ok()),
            });
        }
        values::decode(response.result, &schema.returns).map_err(|error| {
            failed(self.plugin.broke_contract(format!("Its result does not fit the function's type: {error}.")))
        })
    }

    fn stop(&self) {
        self.plugin.notify(Call::STOP);
    }
}
