//! An apply, with the memory of it that `why` needs later.

use terrane_diagnostic::Sink;
use terrane_engine::Context;
use terrane_explain::{Completion, Recording};
use terrane_model::{Journal, Plan, State};

use super::locked::Run;

/// The digests are made on another thread meanwhile, so that the apply does not wait for them.
pub fn apply_and_remember(context: &Context, run: &Run, plan: &Plan, journal: &dyn Journal, sink: &Sink) -> State {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(terrane_syntax::STACK_BYTES);
        let recording = thread.spawn_scoped(scope, || Recording::new(context, plan));
        let mut state = terrane_engine::apply(context, plan, &run.project.inputs, journal, sink);
        let is_done = sink.stop_if_errors().is_ok() && !context.cancellation.is_cancelled();
        let completion = if is_done { Completion::Succeeded } else { Completion::Failed };
        // Nothing may keep the state from being stored, and it can do without a memory.
        state.last_apply = match recording.map(|thread| thread.join()) {
            Ok(Ok(recording)) => recording.finish(&run.state, &state, completion),
            _ => None,
        };
        state
    })
}
