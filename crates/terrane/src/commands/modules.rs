//! `terrane modules`

use clap::Args;
use terrane_config::{Config, ModuleNode};
use terrane_diagnostic::Reported;
use terrane_install::InstalledModules;
use terrane_model::ModulePath;
use terrane_operation::installed_modules;

use crate::app::App;
use crate::exit::Exit;
use crate::flags::VariableFlags;
use crate::ui::Format;

/// List the modules that the configuration calls, with their sources and versions
#[derive(Args)]
#[command(after_help = "terrane modules -json")]
pub struct Modules {
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    variables: VariableFlags,
}

impl Modules {
    pub fn run(self, app: &App) -> Result<Exit, Reported> {
        app.ui.set_format(Format::Data);
        let (config, installed) = installed_modules(&app.invocation(&self.variables))?;
        app.checkpoint()?;
        if self.json {
            app.ui.line(document(&config, &installed));
        } else if config.root().calls.is_empty() {
            app.ui.line("No modules found in configuration.");
        } else {
            let branches = branches(&config, &installed, &ModulePath::root(), "");
            app.ui.line(format_args!("\nModules declared by configuration:\n.\n{branches}"));
        }
        Ok(Exit::Success)
    }
}

fn document(config: &Config, installed: &InstalledModules) -> serde_json::Value {
    let entry = |node: &ModuleNode| {
        let (_, name) = node.path.parent()?;
        let record = installed.record(&node.path)?;
        let version = record.version.as_ref().map(ToString::to_string).unwrap_or_default();
        Some(serde_json::json!({"key": name, "source": record.source, "version": version}))
    };
    let modules: Vec<_> = config.nodes().filter_map(entry).collect();
    // Terraform writes null for an empty list.
    let modules = if modules.is_empty() { None } else { Some(modules) };
    serde_json::json!({"format_version": "1.0", "modules": modules})
}

fn branches(config: &Config, installed: &InstalledModules, path: &ModulePath, indent: &str) -> String {
    let mut text = String::new();
    let mut names = config.module(path).into_iter().flat_map(|module| module.calls.keys()).peekable();
    while let Some(name) = names.next() {
        let path = path.child(name);
        let (Some(node), Some(record)) = (config.node(&path), installed.record(&path)) else { continue };
        let (fork, below) = if names.peek().is_some() { ("├── ", "│   ") } else { ("└── ", "    ") };
        text += &format!("{indent}{fork}\"{name}\"[{}]", record.source);
        if let Some(version) = &record.version {
            text += &format!(" {version}");
        }
        if let Some((wanted, _)) = &node.wanted_version
            && record.version.as_ref().is_none_or(|version| version.to_string() != *wanted)
        {
            text += &format!(" ({wanted})");
        }
        text += &format!("\n{}", branches(config, installed, &path, &format!("{indent}{below}")));
    }
    text
}
