//! `state mv -to-root`: moves objects from this root's state to another's, under both locks.

use std::path::{Path, PathBuf};

use terrane_config::{Module, cleaned};
use terrane_diagnostic::{Diagnostic, OrReport, Reported, Sink};
use terrane_environment::Environment;
use terrane_model::Target;
use terrane_model::history::StepAction;
use terrane_model::state::{MoveSide, OpenMove};
use terrane_os::fs::real_path;
use terrane_store::transfer::{self, Transfer, Writes};

use super::editing::{EditFiles, Editing};
use super::edits::moved;
use super::stored::existing_state;
use crate::loading::{Invocation, Locking, Storage};

const PURPOSE: &str = "state-mv";

pub struct RootMove<'a> {
    pub from: &'a Target,
    pub to: &'a Target,
    /// The destination's folder.
    pub to_root: &'a Path,
    /// Takes back a move that has not finished.
    pub undo: bool,
    pub dry_run: bool,
}

/// Gives the number of instances.
pub fn move_to_root(invocation: &Invocation, request: &RootMove, locking: Option<&Locking>) -> Result<usize, Reported> {
    let sink = invocation.sink;
    let there = destination_environment(invocation.environment, request.to_root).or_report(sink)?;
    let (outcome, mut found) = Sink::collect(|sink| {
        let here = Invocation { sink, ..*invocation };
        let there = Invocation { environment: &there, variables: &[], ..here };
        check_states_differ(&here, &there)?;
        lock_and_move(&here, &there, request, locking)
    });
    // Both states tell of an open move as they are read, and this command is the way out that they name.
    found.retain(|diagnostic| !transfer::is_notice(diagnostic));
    sink.report_all(found);
    if outcome.is_ok() && !request.undo {
        sink.report_all(advice_on_blocks(invocation.environment, &there, request));
    }
    outcome
}

fn destination_environment(environment: &Environment, folder: &Path) -> Result<Environment, Diagnostic> {
    let there = environment.in_folder(folder);
    if terrane_config::configuration_files(&there, Path::new(".")).unwrap_or_default().is_empty() {
        return Err(Diagnostic::error(format!("{} is not a root", folder.display()))
            .detail("There is no such folder, or it has no .tf or .tf.json files.")
            .hint(
                "Give -to-root the folder whose configuration is to manage the objects, and run `terrane init` there.",
            ));
    }
    Ok(there)
}

fn check_states_differ(here: &Invocation, there: &Invocation) -> Result<(), Reported> {
    let place = |invocation: &Invocation| {
        let storage = Storage::load(invocation)?;
        storage.backend.place(&storage.workspace, invocation.environment).or_report(invocation.sink)
    };
    let shared = place(here)?;
    if shared != place(there)? {
        return Ok(());
    }
    Err(here.sink.fail(
        Diagnostic::error("Both roots have the same state")
            .detail(format!("It is {shared}."))
            .hint("To move within one state, leave out -to-root."),
    ))
}

fn lock_and_move(
    here: &Invocation,
    there: &Invocation,
    request: &RootMove,
    locking: Option<&Locking>,
) -> Result<usize, Reported> {
    let sink = here.sink;
    let usual = EditFiles { state: None, backup: None };
    let source = Editing::open(here, usual, locking, PURPOSE)?;
    let destination = Editing::open(there, usual, locking, PURPOSE)?;
    let mark = OpenMove {
        side: MoveSide::Source,
        from: request.from.clone(),
        to: request.to.clone(),
        to_root: way_between(here.environment, there.environment),
        from_root: way_between(there.environment, here.environment),
        workspaces: [source.workspace().to_owned(), destination.workspace().to_owned()],
        instances: Default::default(),
    };
    let undone = if request.undo { "undoing the move " } else { "" };
    let (to_root, from_root) =
        (format!("{undone}to root {}", mark.to_root), format!("{undone}from root {}", mark.from_root));
    let source_state = existing_state(source.state.clone()).or_report(sink)?;
    let transfer = Transfer { mark, source: source_state, destination: destination.state.clone().unwrap_or_default() };
    let writes = if request.undo { transfer.undo() } else { transfer.finish() }.or_report(sink)?;
    if !request.dry_run {
        source.record(moved(StepAction::MoveOut, &writes.moves).detail(to_root), sink, || {
            let arrival = moved(StepAction::MoveIn, &writes.moves).detail(from_root);
            destination.record(arrival, sink, || write_in_order(&writes, &source, &destination, sink))
        })?;
    }
    destination.release(sink)?;
    source.release(sink)?;
    Ok(writes.instances)
}

fn write_in_order(writes: &Writes, source: &Editing, destination: &Editing, sink: &Sink) -> Result<(), Reported> {
    for (done, (side, state)) in writes.in_order.iter().enumerate() {
        let editing = if *side == MoveSide::Source { source } else { destination };
        editing.write(state, sink).inspect_err(|_| sink.report_all((done > 0).then(left_open)))?;
    }
    Ok(())
}

fn left_open() -> Diagnostic {
    Diagnostic::advice("The move was begun, and has not finished")
        .detail("Each object is in at least one of the states, and no plan will destroy it.")
        .hint("Run the same command again, or with -undo after mv.")
}

fn way_between(from: &Environment, to: &Environment) -> String {
    let to = real_path(to.root());
    let way: PathBuf = pathdiff::diff_paths(&to, real_path(from.root())).unwrap_or(to);
    cleaned(&way).to_string_lossy().into_owned()
}

/// The states have moved, and a configuration that has not would destroy the objects or make them again.
fn advice_on_blocks(here: &Environment, there: &Environment, request: &RootMove) -> Option<Diagnostic> {
    let to_root = request.to_root.display();
    if declares(there, request.to) == Some(false) {
        let advice = Diagnostic::advice(format!("{to_root} does not declare {}", request.to));
        return Some(advice.detail("A plan there would destroy it.").hint("Move its block there too."));
    }
    if declares(here, request.from) == Some(true) {
        let advice = Diagnostic::advice(format!("This root still declares {}", request.from));
        return Some(advice.detail("A plan here would create it again.").hint("Remove its block."));
    }
    None
}

/// It is `None` if the root module's own blocks do not tell.
fn declares(environment: &Environment, target: &Target) -> Option<bool> {
    let module = Module::load(environment, Path::new("."), &Sink::ignoring());
    let (is_declared, is_whole_block) = match (target.module().steps(), target) {
        ([], Target::Resource(address)) => (module.resources.contains_key(&address.resource), true),
        ([], Target::Instance(address)) => (module.resources.contains_key(&address.resource), false),
        ([only], Target::Module(_)) => (module.calls.contains_key(&only.name), only.key.is_none()),
        (steps, _) => (module.calls.contains_key(&steps.first()?.name), false),
    };
    if is_declared && !is_whole_block { None } else { Some(is_declared) }
}
