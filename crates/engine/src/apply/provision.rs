//! Runs the provisioners of one object, in order.

use std::time::Instant;

use terrane_config::{OnFailure, Provisioner, When};
use terrane_diagnostic::{OrReport, Reported};
use terrane_model::{Event, Name};
use terrane_provider::{Provisioned, ProvisionerRun};
use terrane_value::{Marks, Type, Value};

use crate::instance::{Instance, ProvisionerSettings};

/// In their settings `self` is `object`, and the name of the block gives `whole`.
pub fn provision(instance: &Instance, when: When, object: &Value, whole: &dyn Fn() -> Value) -> Result<(), Reported> {
    let scope = instance.scope_with_self(object, whole);
    for block in instance.block.provisioners().iter().filter(|block| block.when == when) {
        let settings = ProvisionerSettings::evaluate(instance, block, scope).or_report(instance.walk.sink)?;
        run(instance, block, &settings)?;
    }
    Ok(())
}

fn run(instance: &Instance, block: &Provisioner, settings: &ProvisionerSettings) -> Result<(), Reported> {
    let Instance { walk, address, .. } = instance;
    let context = walk.context;
    let provisioner = &*block.kind.value;
    let (config, marks) = settings.config.unmark_deep();
    let suppression = suppression(marks);
    let command = if suppression.is_some() { None } else { Some(settings.runner.describe(&config)) };
    context.emit(Event::ProvisionerStarted { address, provisioner, command: command.as_deref() });

    let output = |line: &str| {
        context.emit(Event::ProvisionerOutput { address, provisioner, line: suppression.as_deref().unwrap_or(line) });
    };
    let connection = match &settings.connection {
        Some(connection) => connection.value.clone(),
        None => Value::null(Type::Dynamic),
    };
    let started = Instant::now();
    let Provisioned { exit_status, failure } = settings.runner.run(ProvisionerRun {
        config: &config,
        connection: &connection.without_marks_deep(Marks::ALL),
        secret: suppression.is_some(),
        secret_connection: &secret_arguments(&connection),
        output: &output,
        cancellation: context.cancellation,
    });

    let failed = failure.is_some();
    // An interrupted command has not had its chance, whatever `on_failure` says.
    let tolerated = failed && block.on_failure == OnFailure::Continue && !context.cancellation.is_cancelled();
    let elapsed = started.elapsed();
    context.emit(Event::ProvisionerFinished { address, provisioner, exit_status, elapsed, failed, tolerated });
    match failure {
        Some(failure) if !tolerated => {
            Err(walk.sink.fail(instance.scope().claim(failure.or_at(&block.span).about(address))))
        }
        _ => Ok(()),
    }
}

/// What is shown in place of each line of output, if the settings hold a secret.
fn suppression(marks: Marks) -> Option<String> {
    let kind = match (marks.contains(Marks::SENSITIVE), marks.contains(Marks::EPHEMERAL)) {
        (true, true) => "sensitive, ephemeral",
        (true, false) => "sensitive",
        (false, true) => "ephemeral",
        (false, false) => return None,
    };
    Some(format!("(output suppressed due to {kind} value in config)"))
}

fn secret_arguments(connection: &Value) -> Vec<Name> {
    let Some(arguments) = connection.entries() else { return Vec::new() };
    arguments.iter().filter(|(_, value)| value.has_marks()).map(|(name, _)| name.clone()).collect()
}
