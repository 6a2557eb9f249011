//! The workspaces and addresses that completion offers.
//!
//! A backend is asked by a second Terrane that has no terminal, and is ended if it takes long. So neither a server nor
//! a login can hold up the shell, or ask it anything.

use std::path::Path;
use std::time::Duration;

use terrane_config::Module;
use terrane_diagnostic::Sink;
use terrane_environment::Environment;
use terrane_model::{InstanceAddress, Mode};
use terrane_os::child;

const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Clone, Copy)]
pub enum Subject {
    Workspaces,
    /// The instances in the state.
    StoredAddresses,
    /// Those with their resources and modules, and the blocks of the root module.
    Addresses,
}

/// Whatever cannot be read offers nothing.
pub fn look_up(subject: Subject, directory: Option<&str>, environment: &Environment) -> Vec<String> {
    let environment = &directory.map_or_else(|| environment.clone(), |folder| environment.in_folder(Path::new(folder)));
    match subject {
        Subject::Workspaces => {
            let lines = ask(environment, ["workspace", "list"]);
            lines
                .iter()
                .map(|line| line.trim_start_matches("* ").trim())
                .filter(|name| is_word(name))
                .map(String::from)
                .collect()
        }
        Subject::StoredAddresses => stored(environment).iter().map(ToString::to_string).collect(),
        Subject::Addresses => {
            let mut addresses = declared(environment);
            for instance in stored(environment) {
                let modules = std::iter::successors(Some(instance.module.clone()), |module| Some(module.parent()?.0));
                addresses.extend(modules.filter(|module| !module.is_root()).map(|module| module.to_string()));
                addresses.extend([instance.resource_address().to_string(), instance.to_string()]);
            }
            addresses
        }
    }
}

fn is_word(line: &str) -> bool {
    !line.is_empty() && !line.contains(' ')
}

fn stored(environment: &Environment) -> Vec<InstanceAddress> {
    ask(environment, ["state", "list"]).iter().filter_map(|line| line.parse().ok()).collect()
}

fn declared(environment: &Environment) -> Vec<String> {
    let root = Module::load(environment, Path::new("."), &Sink::ignoring());
    let resources = root.resources.keys().filter(|name| matches!(name.mode, Mode::Managed | Mode::Data));
    resources.map(ToString::to_string).chain(root.calls.keys().map(|name| format!("module.{name}"))).collect()
}

fn ask(environment: &Environment, arguments: [&str; 2]) -> Vec<String> {
    let Ok(program) = std::env::current_exe() else { return Vec::new() };
    let mut command = child::command(environment, program);
    command.args(arguments).arg("-no-color").env_remove("COMP_LINE").env_remove("TF_CLI_ARGS");
    child::quiet_answer(command, PATIENCE).unwrap_or_default().lines().map(String::from).collect()
}
