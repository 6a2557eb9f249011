//! The root module and the values given for its variables: all that a backend or a module source can depend on.

use std::path::Path;

use terrane_config::{GivenValues, Inputs, Module};
use terrane_diagnostic::{Diagnostic, Reported, Sink};
use terrane_environment::Environment;

use super::invocation::Invocation;

#[derive(Default)]
pub struct Root {
    pub module: Module,
    pub inputs: Inputs,
}

impl Root {
    /// How the module in the environment's own folder is named, as in `path.root`.
    pub const HERE: &str = ".";

    pub fn load(invocation: &Invocation) -> Result<Root, Reported> {
        Root::load_from(invocation, Path::new(Root::HERE))
    }

    /// For the few commands that can take their configuration from another folder than their state.
    pub fn load_from(invocation: &Invocation, path: &Path) -> Result<Root, Reported> {
        Root::with_inputs(invocation, load_module(invocation, path)?)
    }

    /// The same with what the folder's query files declare.
    pub fn load_with_queries(invocation: &Invocation, path: &Path) -> Result<Root, Reported> {
        let module = Module::load(invocation.environment, path, invocation.sink);
        let module = module.load_queries(invocation.environment, invocation.sink);
        invocation.sink.stop_if_errors()?;
        Root::with_inputs(invocation, module)
    }

    fn with_inputs(invocation: &Invocation, module: Module) -> Result<Root, Reported> {
        let inputs = gather_inputs(invocation, &module);
        invocation.sink.stop_if_errors()?;
        Ok(Root { module, inputs })
    }

    /// For commands that only use the state. Warnings about the configuration are left to those that run it, and
    /// variable files are read only if the backend or the encryption could use them.
    pub fn load_for_state(invocation: &Invocation) -> Result<Root, Reported> {
        let (root, mut found) = Sink::collect(|sink| {
            let invocation = Invocation { sink, ..*invocation };
            let module = load_module(&invocation, Path::new(Root::HERE))?;
            let mut inputs = Inputs::default();
            if module.state_block().is_some() || module.encryption.is_some() {
                inputs = gather_inputs(&invocation, &module);
            }
            Ok(Root { module, inputs })
        });
        found.retain(Diagnostic::is_error);
        invocation.sink.report_all(found);
        invocation.sink.stop_if_errors()?;
        root
    }

    /// Also gives the values that the root does not declare, since a test file or a module that it runs may.
    pub fn load_for_tests(invocation: &Invocation) -> Result<(Root, GivenValues), Reported> {
        let Invocation { environment, variables, sink, .. } = *invocation;
        let module = load_module(invocation, Path::new(Root::HERE))?;
        let given = GivenValues::gather(environment, &module, variables, sink);
        let inputs = given.inputs_for(&module, sink);
        sink.stop_if_errors()?;
        Ok((Root { module, inputs }, given))
    }

    /// Without this check, a run in the wrong directory would plan to destroy everything.
    pub fn require_files(&self, environment: &Environment) -> Result<(), Diagnostic> {
        if !self.module.sources.is_empty() {
            return Ok(());
        }
        let located = environment.locate(&self.module.folder);
        let folder = Environment::absolute(&located).unwrap_or(located);
        Err(Diagnostic::error("No configuration files")
            .detail(format!("{} has no .tf or .tf.json files.", folder.display()))
            .hint(
                "Change to the configuration's directory. To destroy everything in the state, run `terrane destroy`.",
            ))
    }
}

fn load_module(invocation: &Invocation, path: &Path) -> Result<Module, Reported> {
    let module = Module::load(invocation.environment, path, invocation.sink);
    invocation.sink.stop_if_errors()?;
    Ok(module)
}

/// It goes on after a mistake, to find them all.
pub fn gather_inputs(invocation: &Invocation, module: &Module) -> Inputs {
    let Invocation { environment, variables, sink, .. } = *invocation;
    let given = GivenValues::gather(environment, module, variables, sink);
    given.report_undeclared(module, sink);
    given.inputs_for(module, sink)
}
