//! What every operation is given by its caller.

use terrane_config::InputArgument;
use terrane_diagnostic::Sink;
use terrane_environment::Environment;
use terrane_plugin::SchemaCatalog;

#[derive(Clone, Copy)]
pub struct Invocation<'a> {
    pub environment: &'a Environment,
    /// Runs in one process may share one, so that each package's schemas are read once.
    pub catalog: &'a SchemaCatalog,
    /// Each `-var` and `-var-file`, in order.
    pub variables: &'a [InputArgument],
    /// `-ignore-remote-version`, for the operations that edit a state.
    pub ignores_remote_version: bool,
    /// An error here stops the operation, whoever reported it, so each needs a sink of its own.
    pub sink: &'a Sink,
}
