//! One file a command.
//!
//! A command is a `clap::Args` struct with `fn run(self, app: &App) -> Result<Exit, Reported>`. It turns its flags into
//! one call of `terrane_operation`, prints the result and picks the exit status. Its doc comment is its help, and its
//! `after_help` holds examples. A `bool` flag also takes `=false`; `-no-color` and `-compact-warnings` need no field.

mod cache;
mod completion;
mod console;
mod fmt;
mod get;
mod graph;
mod history;
mod init;
mod login;
mod manual;
mod metadata;
mod modules;
mod output;
mod providers;
mod roots;
mod run;
mod show;
mod state;
mod test;
pub mod unsupported;
mod validate;
mod version;
mod workspace;

use clap::Subcommand;
use terrane_diagnostic::Reported;

use crate::app::App;
use crate::exit::Exit;

/// In the order of the help page: the main workflow, then the rest by name.
#[derive(Subcommand)]
pub enum Command {
    Init(init::Init),
    Validate(validate::Validate),
    Plan(run::Plan),
    Apply(run::Apply),
    Destroy(run::Destroy),

    Cache(cache::Cache),
    Completion(completion::Completion),
    Console(console::Console),
    Drift(run::Drift),
    Fmt(fmt::Fmt),
    ForceUnlock(state::ForceUnlock),
    Get(get::Get),
    Graph(graph::Graph),
    History(history::History),
    Import(run::Import),
    Login(login::Login),
    Logout(login::Logout),
    Manual(manual::Manual),
    Metadata(metadata::Metadata),
    Modules(modules::Modules),
    Output(output::Output),
    Providers(providers::Providers),
    Query(run::Query),
    Refresh(run::Refresh),
    Roots(roots::Roots),
    Show(show::Show),
    State(state::StateCommands),
    Taint(state::Taint),
    Untaint(state::Untaint),
    Test(test::Test),
    Version(version::Version),
    Why(run::Why),
    Workspace(workspace::Workspace),
}

impl Command {
    pub fn run(self, app: &App) -> Result<Exit, Reported> {
        match self {
            Command::Init(command) => command.run(app),
            Command::Validate(command) => command.run(app),
            Command::Plan(command) => command.run(app),
            Command::Apply(command) => command.run(app),
            Command::Destroy(command) => command.run(app),
            Command::Cache(command) => command.run(app),
            Command::Completion(command) => command.run(app),
            Command::Console(command) => command.run(app),
            Command::Drift(command) => command.run(app),
            Command::Fmt(command) => command.run(app),
            Command::ForceUnlock(command) => command.run(app),
            Command::Get(command) => command.run(app),
            Command::Graph(command) => command.run(app),
            Command::History(command) => command.run(app),
            Command::Import(command) => command.run(app),
            Command::Login(command) => command.run(app),
            Command::Logout(command) => command.run(app),
            Command::Manual(command) => command.run(app),
            Command::Metadata(command) => command.run(app),
            Command::Modules(command) => command.run(app),
            Command::Output(command) => command.run(app),
            Command::Providers(command) => command.run(app),
            Command::Query(command) => command.run(app),
            Command::Refresh(command) => command.run(app),
            Command::Roots(command) => command.run(app),
            Command::Show(command) => command.run(app),
            Command::State(command) => command.run(app),
            Command::Taint(command) => command.run(app),
            Command::Untaint(command) => command.run(app),
            Command::Test(command) => command.run(app),
            Command::Version(command) => command.run(app),
            Command::Why(command) => command.run(app),
            Command::Workspace(command) => command.run(app),
        }
    }
}
