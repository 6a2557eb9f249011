//! The types of backend that Terrane has.

use terrane_diagnostic::{Diagnostic, did_you_mean};
use terrane_environment::Environment;

use super::settings::{Arguments, BackendContext, BackendSchema, Owner, SettingsBlock};
use super::{BackendStorage, StatePlace, azurerm, gcs, hcp, http, local, pg, s3};
use crate::DataFolder;

static TYPES: [BackendType; 8] = [
    BackendType::of::<local::LocalSettings>(),
    BackendType::of::<s3::S3Settings>(),
    BackendType::of::<http::HttpSettings>(),
    BackendType::of::<pg::PgSettings>(),
    BackendType::of::<azurerm::AzureSettings>(),
    BackendType::of::<gcs::GcsSettings>(),
    BackendType::of::<hcp::RemoteSettings>(),
    BackendType::of::<hcp::CloudSettings>(),
];

/// Makes a struct of settings those of a backend.
pub trait Connect: SettingsBlock {
    /// The label of the `backend` block.
    const NAME: &'static str;
    /// The arguments that `place` reads.
    const PLACING: &'static [&'static str];

    fn place(&self, context: &BackendContext, workspace: &str) -> Result<StatePlace, Diagnostic>;

    /// Checks the settings. It need not reach the server.
    fn connect(&self, context: &BackendContext) -> Result<Box<dyn BackendStorage>, Diagnostic>;

    /// The host, if it offers Terraform's other services too.
    fn service_host(&self) -> Option<String> {
        None
    }
}

/// What the label of a `backend` block chooses.
pub struct BackendType {
    name: &'static str,
    pub schema: BackendSchema,
    pub placing: &'static [&'static str],
    connect: Connector,
    place: Placer,
    service_host: fn(&Arguments, &BackendContext) -> Option<String>,
}

type Placer = fn(&Arguments, &BackendContext, &str) -> Result<StatePlace, Diagnostic>;
type Connector = fn(&Arguments, &BackendContext) -> Result<Box<dyn BackendStorage>, Diagnostic>;

/// Terraform has these too.
const MISSING_TYPES: [&str; 5] = ["consul", "cos", "kubernetes", "oci", "oss"];

/// Refuses a name that no tool knows. A configuration is valid even if Terrane could not reach its state.
pub fn check_backend_name(name: &str) -> Result<(), Diagnostic> {
    if MISSING_TYPES.contains(&name) { Ok(()) } else { BackendType::named(name).map(drop) }
}

impl BackendType {
    const fn of<S: Connect>() -> BackendType {
        BackendType {
            name: S::NAME,
            schema: BackendSchema { owner: Owner::Backend(S::NAME), parameters: S::PARAMETERS },
            placing: S::PLACING,
            place: |arguments, context, workspace| S::read(arguments, context).place(context, workspace),
            connect: |arguments, context| S::read(arguments, context).connect(context),
            service_host: |arguments, context| S::read(arguments, context).service_host(),
        }
    }

    pub fn named(name: &str) -> Result<&'static BackendType, Diagnostic> {
        if let Some(found) = TYPES.iter().find(|known| known.name() == name) {
            return Ok(found);
        }
        let names = TYPES.each_ref().map(BackendType::name);
        let moving = "Move the state to one of them with `terraform init -migrate-state`.";
        Err(Diagnostic::error(format!("Terrane does not support the {name:?} backend"))
            .detail(format!("It has these: {}.", names.join(", ")))
            .hint(did_you_mean(name, names).unwrap_or_else(|| moving.to_owned())))
    }

    pub fn name(&self) -> &'static str {
        self.name
    }

    pub fn connect(&self, arguments: &Arguments, folder: &DataFolder) -> Result<Box<dyn BackendStorage>, Diagnostic> {
        let context = self.context_for(arguments, &folder.environment)?;
        (self.connect)(arguments, &BackendContext { hosts: folder.hosts.clone(), ..context })
    }

    pub fn service_host(&self, arguments: &Arguments, environment: &Environment) -> Option<String> {
        (self.service_host)(arguments, &self.context_for(arguments, environment).ok()?)
    }

    pub fn place(
        &self,
        arguments: &Arguments,
        workspace: &str,
        environment: &Environment,
    ) -> Result<StatePlace, Diagnostic> {
        (self.place)(arguments, &self.context_for(arguments, environment)?, workspace)
    }

    fn context_for(&self, arguments: &Arguments, environment: &Environment) -> Result<BackendContext, Diagnostic> {
        // Arguments from the data folder or from a saved plan have not been checked yet.
        self.schema.to_value(arguments)?;
        Ok(BackendContext { owner: self.schema.owner, environment: environment.clone(), hosts: Default::default() })
    }
}
