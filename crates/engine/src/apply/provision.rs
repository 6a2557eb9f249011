//! Runs the provisioners of one object, in order.

use std::sync::Arc;
use std::time::Instant;

use terrane_config::{OnFailure, Provisioner, Resource, When};
use terrane_model::state::{Object, ProvisionerMemory};
use terrane_model::{Action, Event, ResourceChange};
use terrane_provider::{Provisioned, ProvisionerRun};
use terrane_syntax::Body;
use terrane_value::{Marks, Type, Value};

use crate::found::Diagnostics;
use crate::graph::Block;
use crate::walk::{BlockScope, Instance, OwnValue, Reader, located};

/// Those of the block, or of the `removed` block that has taken its place.
pub fn provisioners_of<'a>(block: &Block<'a>) -> &'a [Provisioner] {
    block
        .config
        .map(|config| &config.provisioners)
        .or(block.removed.map(|removed| &removed.provisioners))
        .map_or(&[], Vec::as_slice)
}

/// What the state remembers of an object's provisioners. `stored` is absent for an object that is being created.
pub fn memory_of(block: &Block, stored: Option<&Object>) -> Option<Arc<ProvisionerMemory>> {
    let earlier = stored.and_then(|stored| stored.provisioners.as_deref());
    let on_destroy = earlier.is_some_and(|earlier| earlier.on_destroy)
        || provisioners_of(block).iter().any(|provisioner| provisioner.when == When::Destroy);
    let created_with = match stored {
        Some(_) => earlier.and_then(|earlier| earlier.created_with.clone()),
        None => block.config.and_then(Resource::provisioner_fingerprint),
    };
    (on_destroy || created_with.is_some()).then(|| Arc::new(ProvisionerMemory { on_destroy, created_with }))
}

/// A provisioner with its blocks evaluated. The values have their marks.
pub struct ProvisionerSettings {
    pub runner: Arc<dyn terrane_provider::Provisioner>,
    pub config: Value,
    pub connection: Option<(Body, Value)>,
}

impl ProvisionerSettings {
    fn evaluate(
        instance: &Instance,
        provisioner: &Provisioner,
        scope: BlockScope,
    ) -> Result<ProvisionerSettings, Diagnostics> {
        let (block, provisioners) = (instance.block, instance.walk.context.provisioners);
        let placed = |errors: Diagnostics| {
            errors.into_iter().map(|error| error.or_at(&provisioner.span)).collect::<Diagnostics>()
        };
        let runner = provisioners.get(&provisioner.kind.value).map_err(Diagnostics::from).map_err(placed)?;
        let config = scope.reading_as(Reader::Provisioner).decode(&provisioner.body, runner.schema())?;
        let shared = block.config.map(|config| &config.connection).or(block.removed.map(|removed| &removed.connection));
        let bodies =
            shared.into_iter().flatten().chain(&provisioner.connection).map(|connection| connection.body.clone());
        let merged = bodies.reduce(|shared, own| shared.overridden_by(&own));
        let connection = merged
            .map(|body| {
                scope
                    .reading_as(Reader::Incidental)
                    .decode(&body, provisioners.connection_schema())
                    .map(|value| (body, value))
            })
            .transpose()?;
        Ok(ProvisionerSettings { runner, config, connection })
    }

    /// As far as they are known before the apply.
    pub fn foresee(
        instance: &Instance,
        provisioner: &Provisioner,
        object: &Value,
    ) -> Result<ProvisionerSettings, Diagnostics> {
        let whole = || instance.alone(object);
        let scope = instance.scope().with_own(OwnValue { name: &instance.address.resource, object, whole: &whole });
        ProvisionerSettings::evaluate(instance, provisioner, scope)
    }

    pub fn connection_problems(&self, instance: &Instance) -> Diagnostics {
        let Some((body, connection)) = &self.connection else { return Diagnostics::new() };
        let provisioners = instance.walk.context.provisioners;
        let problems = provisioners.validate_connection(&connection.without_marks_deep(Marks::ALL)).into_iter();
        problems.map(|it| located(it, Some(body), provisioners.connection_schema(), Some(body.span()))).collect()
    }
}

/// Refuses to plan a new object with a connection that is not supported, now that variables have their values.
pub fn check_connections(instance: &Instance, planned: &Value) -> Result<(), Diagnostics> {
    let is_shared = instance.block.config.is_some_and(|config| config.connection.is_some());
    let connected = provisioners_of(instance.block).iter().filter(|it| is_shared || it.connection.is_some());
    // What cannot be evaluated yet, such as a file that the apply will write, is no mistake.
    let known = connected.filter_map(|provisioner| ProvisionerSettings::foresee(instance, provisioner, planned).ok());
    let errors: Diagnostics =
        known.flat_map(|it| it.connection_problems(instance)).filter(|it| it.is_error()).collect();
    if errors.is_empty() { Ok(()) } else { Err(errors) }
}

/// Evaluates the provisioners that a change will run, so that the plan notes the files that they read.
pub fn read_provisioners_files(instance: &Instance, change: &ResourceChange) {
    for provisioner in provisioners_of(instance.block) {
        let object = match (provisioner.when, change.action) {
            (When::Create, Action::Create | Action::Replace(_)) => &change.after,
            (When::Destroy, Action::Delete | Action::Replace(_)) => &change.before,
            _ => continue,
        };
        // Each function that reads the disk has this in its name. Other provisioners are spared the work.
        if provisioner.body.span().text().contains("file") {
            _ = ProvisionerSettings::foresee(instance, provisioner, object);
        }
    }
}

pub fn provision(
    instance: &Instance,
    when: When,
    object: &Value,
    whole: &dyn Fn() -> Value,
) -> Result<(), Diagnostics> {
    let scope = instance.scope().with_own(OwnValue { name: &instance.address.resource, object, whole });
    for provisioner in provisioners_of(instance.block).iter().filter(|provisioner| provisioner.when == when) {
        let settings = ProvisionerSettings::evaluate(instance, provisioner, scope)?;
        if let Some(failure) = run(instance, provisioner, &settings) {
            return Err(failure.or_at(&provisioner.span).about(&instance.address).into());
        }
    }
    Ok(())
}

/// Gives a failure that is not to be tolerated.
fn run(
    instance: &Instance,
    block: &Provisioner,
    settings: &ProvisionerSettings,
) -> Option<terrane_diagnostic::Diagnostic> {
    let (walk, address, provisioner) = (instance.walk, &instance.address, &*block.kind.value);
    let (config, marks) = settings.config.unmark_deep();
    let secret = match (marks.contains(Marks::SENSITIVE), marks.contains(Marks::EPHEMERAL)) {
        (true, true) => Some("sensitive, ephemeral"),
        (true, false) => Some("sensitive"),
        (false, true) => Some("ephemeral"),
        (false, false) => None,
    };
    let command = secret.is_none().then(|| settings.runner.describe(&config));
    walk.emit(Event::ProvisionerStarted { address, provisioner, command: command.as_deref() });

    let hidden = secret.map(|kind| format!("(output suppressed due to {kind} value in config)"));
    let output = |line: &str| {
        walk.emit(Event::ProvisionerOutput { address, provisioner, line: hidden.as_deref().unwrap_or(line) })
    };
    let connection = settings.connection.as_ref().map_or(Value::null(Type::Dynamic), |(_, value)| value.clone());
    let secret_connection: Vec<_> = connection
        .entries()
        .into_iter()
        .flatten()
        .filter(|(_, it)| it.has_marks())
        .map(|(name, _)| name.clone())
        .collect();
    let started = Instant::now();
    let Provisioned { exit_status, failure } = settings.runner.run(ProvisionerRun {
        config: &config,
        connection: &connection.without_marks_deep(Marks::ALL),
        secret: secret.is_some(),
        secret_connection: &secret_connection,
        output: &output,
        cancellation: walk.context.cancellation,
    });
    // An interrupted command has not had its chance, whatever `on_failure` says.
    let tolerated =
        failure.is_some() && block.on_failure == OnFailure::Continue && !walk.context.cancellation.is_cancelled();
    walk.emit(Event::ProvisionerFinished {
        address,
        provisioner,
        exit_status,
        elapsed: started.elapsed(),
        failed: failure.is_some(),
        tolerated,
    });
    failure.filter(|_| !tolerated)
}
