//! The functions that a walk offers: the library's, and those of providers.

use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use terrane_config::Module;
use terrane_diagnostic::{Diagnostic, did_you_mean};
use terrane_eval::{CallError, Function, Parameter};
use terrane_functions::{Context, Library};
use terrane_model::ProviderSource;
use terrane_model::schema::{self, FunctionSchema};
use terrane_provider::Provider;
use terrane_value::Value;

use super::{Phase, Reader, Walk};
use crate::found::Diagnostics;

pub type ProviderFunctions = Mutex<FxHashMap<(ProviderSource, String), Arc<Function>>>;

impl Walk<'_> {
    pub(super) fn library(&self, reader: Reader) -> &Library {
        self.libraries[reader as usize].get_or_init(|| {
            Library::new(Context {
                plan_timestamp: self.timestamp.map(str::to_owned),
                pure_only: !matches!(self.phase, Phase::Apply | Phase::Inspect),
                console: self.phase == Phase::Inspect,
                witness: self.files.map(|files| files.witness(reader)),
                ..Context::new(self.context.environment)
            })
        })
    }

    pub(super) fn provider_function(
        &self,
        module: &Module,
        provider: &str,
        name: &str,
    ) -> Result<Arc<Function>, Diagnostic> {
        let local_name = provider.split("::").next().unwrap_or(provider);
        let source = &module.required_providers.get(local_name).ok_or_else(|| not_required(module, local_name))?.source;
        let key = (source.clone(), name.to_owned());
        if let Some(function) = self.provider_functions.lock().get(&key) {
            return Ok(function.clone());
        }
        let schemas = self.context.providers.schema(source).map_err(Diagnostics::from).map_err(first)?;
        let schema = schemas.function(name).ok_or_else(|| {
            let hint = did_you_mean(name, schemas.function_names());
            Diagnostic::error("Unknown provider function")
                .detail(format!("Provider {} has no function named {name:?}.", source.short()))
                .hint(hint.unwrap_or_else(|| "Check that this version of the provider has it.".into()))
        })?;
        let process = self.acquire(|| Ok(self.context.providers.for_functions(source)?)).map_err(first)?;
        let function = Arc::new(remote_function(process, name.to_owned(), schema));
        self.provider_functions.lock().insert(key, function.clone());
        Ok(function)
    }
}

fn first(errors: Diagnostics) -> Diagnostic {
    errors.into_iter().find(Diagnostic::is_error).unwrap_or_else(|| Diagnostic::error("The provider did not start"))
}

fn not_required(module: &Module, local_name: &str) -> Diagnostic {
    let hint = did_you_mean(local_name, module.required_providers.keys());
    Diagnostic::error("Unknown provider function")
        .detail(format!("This module's `required_providers` has no entry named {local_name:?}."))
        .hint(hint.unwrap_or_else(|| "Add the provider there, then run `terrane init`.".into()))
}

fn remote_function(provider: Arc<dyn Provider>, name: String, schema: Arc<FunctionSchema>) -> Function {
    let parameter = |it: &schema::Parameter| Parameter {
        allow_null: it.allows_null,
        allow_unknown: it.allows_unknown,
        allow_dynamic: it.allows_unknown || it.allows_null,
        ..Parameter::new(it.name.to_string(), it.ty.clone())
    };
    let (parameters, variadic) =
        (schema.parameters.iter().map(parameter).collect::<Vec<_>>(), schema.variadic.as_ref().map(parameter));
    let function = Function::new(parameters, schema.returns.clone(), move |call| {
        let declared = schema.parameters.iter().chain(schema.variadic.iter().cycle());
        if call.arguments.iter().zip(declared).any(|(argument, it)| argument.has_unknown() && !it.allows_unknown) {
            return Ok(Value::unknown(schema.returns.clone()));
        }
        provider.call_function(&name, &schema, call.arguments).map_err(|failure| match failure.argument {
            Some(position) if position < call.arguments.len() => CallError::Argument(position, failure.message),
            _ => CallError::General(failure.message),
        })
    });
    variadic.into_iter().fold(function, Function::variadic)
}
