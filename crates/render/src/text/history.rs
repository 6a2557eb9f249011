//! The `history` command.

use std::fmt::Write;

use terrane_model::history::{Ending, PastRun, ProvisionerRecord, Revision, Step, StepAction};

use crate::{Paint, Style};

pub fn history(runs: &[PastRun], style: Style) -> String {
    runs.iter().map(|past| run(past, style)).collect::<Vec<_>>().join("\n")
}

fn run(run: &PastRun, style: Style) -> String {
    let heading = style.paint(Paint::Bold, format!("{} {} by {}", run.started, run.command, run.who));
    let workspace = if run.workspace == "default" { String::new() } else { format!(" in workspace {}", run.workspace) };
    let mut text = format!("{heading}{workspace}: {}\n", ending(run.outcome, run.duration_ms, style));
    let facts: Vec<_> =
        [run.detail.clone(), serials(run), run.git.as_ref().map(commit)].into_iter().flatten().collect();
    if !facts.is_empty() {
        writeln!(text, "  {}", style.paint(Paint::Faint, format_args!("({})", facts.join("; ")))).ok();
    }
    text.extend(run.steps.iter().map(|done| step(done, style)));
    if run.omitted_steps > 0 {
        writeln!(text, "  ({} more steps were not recorded)", run.omitted_steps).ok();
    }
    text
}

fn serials(run: &PastRun) -> Option<String> {
    match (run.serial_before, run.serial_after) {
        (None, None) => None,
        (None, Some(after)) => Some(format!("new state, serial {after}")),
        (Some(before), None) => Some(format!("from serial {before}")),
        (Some(before), Some(after)) if before == after => Some(format!("serial stays {before}")),
        (Some(before), Some(after)) => Some(format!("serial {before} -> {after}")),
    }
}

fn commit(revision: &Revision) -> String {
    let changes = if revision.dirty == Some(true) { " with uncommitted changes" } else { "" };
    format!("commit {:.12}{changes}", revision.commit)
}

fn step(step: &Step, style: Style) -> String {
    let action = match step.action {
        StepAction::Create => "create",
        StepAction::Read => "read",
        StepAction::Update => "update",
        StepAction::Delete => "delete",
        StepAction::Import => "import",
        StepAction::Forget => "forget",
        StepAction::Invoke => "invoke",
        StepAction::Move => "move",
        StepAction::MoveOut => "move out",
        StepAction::MoveIn => "move in",
        StepAction::Taint => "taint",
        StepAction::Untaint => "untaint",
        StepAction::ReplaceProvider => "replace the provider of",
    };
    let deposed = step.deposed.map(|key| format!(" (deposed object {key})")).unwrap_or_default();
    let from = step.from.as_ref().map(|from| format!("{from} to ")).unwrap_or_default();
    let outcome = ending(step.outcome, step.duration_ms, style);
    let mut text = format!("  {action} {from}{}{deposed}: {outcome}\n", step.address);
    text.extend(step.provisioners.iter().map(|record| provisioner(record, style)));
    text
}

fn provisioner(record: &ProvisionerRecord, style: Style) -> String {
    let status = record.exit_status.map(|status| format!(", exit status {status}")).unwrap_or_default();
    let mut text = format!("    {}: {}{status}\n", record.kind, ending(record.outcome, record.duration_ms, style));
    let Some(command) = &record.command else {
        return text + "      (command and output hidden, as an argument is sensitive or ephemeral)\n";
    };
    text.extend(command.lines().map(|line| format!("      $ {line}\n")));
    text.extend(record.last_output.iter().map(|line| format!("      {} {line}\n", style.paint(Paint::Faint, "|"))));
    text
}

fn ending(outcome: Ending, duration_ms: u64, style: Style) -> String {
    let after = format!("after {}.{}s", duration_ms / 1000, duration_ms % 1000 / 100);
    match outcome {
        Ending::Succeeded => format!("{} {after}", style.paint(Paint::Good, "succeeded")),
        Ending::Failed => format!("{} {after}", style.paint(Paint::Bad, "failed")),
        Ending::Tolerated => format!("{} {after} (on_failure = continue)", style.paint(Paint::Warning, "failed")),
        Ending::Unfinished => style.paint(Paint::Warning, "unfinished").to_string(),
    }
}
