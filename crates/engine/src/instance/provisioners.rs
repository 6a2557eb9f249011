//! The settings of an instance's provisioners, which validation, a plan and an apply all evaluate.

use std::sync::Arc;

use terrane_config::{Provisioner, When};
use terrane_diagnostic::{Diagnostic, Errors, OrReport, Reported};
use terrane_model::state::{Object, ProvisionerMemory};
use terrane_model::{Action, ResourceChange};
use terrane_syntax::Body;
use terrane_value::{Marks, Value};

use super::handle::Instance;
use crate::evaluation::{BlockScope, Reader};
use crate::graph::{Block, Declaration};
use crate::providers::located;

/// A provisioner with its blocks evaluated. The values have their marks.
pub struct ProvisionerSettings {
    pub runner: Arc<dyn terrane_provider::Provisioner>,
    pub config: Value,
    pub connection: Option<MergedConnection>,
}

/// The connection of the resource, with the provisioner's own laid over it.
pub struct MergedConnection {
    body: Body,
    pub value: Value,
}

impl ProvisionerSettings {
    pub fn evaluate(
        instance: &Instance,
        provisioner: &Provisioner,
        scope: BlockScope,
    ) -> Result<ProvisionerSettings, Errors> {
        let known = instance.walk.context.provisioners;
        let runner =
            known.get(&provisioner.kind.value).map_err(|errors| errors.map(|error| error.or_at(&provisioner.span)))?;
        let config = scope.reading_as(Reader::Provisioner).decode(&provisioner.body, runner.schema())?;
        let body = match (instance.block.connection(), &provisioner.connection) {
            (Some(shared), Some(own)) => shared.body.overridden_by(&own.body),
            (Some(only), None) | (None, Some(only)) => only.body.clone(),
            (None, None) => return Ok(ProvisionerSettings { runner, config, connection: None }),
        };
        let value = scope.reading_as(Reader::Incidental).decode(&body, known.connection_schema())?;
        Ok(ProvisionerSettings { runner, config, connection: Some(MergedConnection { body, value }) })
    }

    /// The settings as far as they are known before the apply.
    pub fn foresee(
        instance: &Instance,
        provisioner: &Provisioner,
        object: &Value,
    ) -> Result<ProvisionerSettings, Errors> {
        let whole = || instance.alone(object);
        ProvisionerSettings::evaluate(instance, provisioner, instance.scope_with_self(object, &whole))
    }

    pub fn connection_problems(&self, instance: &Instance) -> Vec<Diagnostic> {
        let Some(MergedConnection { body, value }) = &self.connection else { return Vec::new() };
        let known = instance.walk.context.provisioners;
        let problems = known.validate_connection(&value.without_marks_deep(Marks::ALL)).into_iter();
        problems.map(|problem| located(problem, Some(body), known.connection_schema(), Some(body.span()))).collect()
    }
}

/// Refuses to plan a new object with a connection that is not supported, now that variables have their values.
pub fn check_connections(instance: &Instance, planned: &Value) -> Result<(), Reported> {
    let mut problems = Vec::new();
    for provisioner in instance.block.provisioners() {
        let is_connected = instance.block.connection().is_some() || provisioner.connection.is_some();
        // What cannot be evaluated yet, such as a file that the apply will write, is no mistake.
        if is_connected && let Ok(settings) = ProvisionerSettings::foresee(instance, provisioner, planned) {
            problems.extend(settings.connection_problems(instance));
        }
    }
    // Validation has given the warnings.
    problems.retain(Diagnostic::is_error);
    Errors::check(problems).or_report(instance.walk.sink)
}

/// Evaluates the provisioners that a change will run, so that the plan has their advice and the files that they read.
pub fn foresee_provisioners(instance: &Instance, change: &ResourceChange) {
    for provisioner in instance.block.provisioners() {
        let object = match (provisioner.when, change.action) {
            (When::Create, Action::Create | Action::Replace(_)) => &change.after,
            (When::Destroy, action) if action.deletes() => &change.before,
            _ => continue,
        };
        // Each function that reads the disk has this in its name, like the provisioner that uploads from it. Other
        // provisioners are spared the work.
        let uses_files = provisioner.body.span().text().contains("file") || provisioner.kind.value.contains("file");
        if uses_files && let Ok(settings) = ProvisionerSettings::foresee(instance, provisioner, object) {
            let ProvisionerSettings { runner, config, .. } = settings;
            for advice in runner.advise(&config.without_marks_deep(Marks::ALL)) {
                instance.walk.sink.report(located(advice, Some(&provisioner.body), runner.schema(), None));
            }
        }
    }
}

/// What the state remembers of an object's provisioners. `stored` is absent for an object that is being created.
pub fn memory_of(block: &Block, stored: Option<&Object>) -> Option<Arc<ProvisionerMemory>> {
    let earlier = stored.and_then(|stored| stored.provisioners.as_deref());
    let on_destroy = earlier.is_some_and(|earlier| earlier.on_destroy) || block.has_provisioners(When::Destroy);
    let created_with = match (stored, block.declaration) {
        (None, Declaration::Declared(config)) => config.provisioner_fingerprint(),
        _ => earlier.and_then(|earlier| earlier.created_with.clone()),
    };
    if !on_destroy && created_with.is_none() {
        return None;
    }
    Some(Arc::new(ProvisionerMemory { on_destroy, created_with }))
}
