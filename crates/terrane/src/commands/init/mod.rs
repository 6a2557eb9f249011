//! `terrane init`

mod backend;
mod view;

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use terrane_diagnostic::{Diagnostic, OrReport, Reported};
use terrane_install::InstallOptions;
use terrane_operation::{InitRequest, Initialised, init};
use terrane_render::Paint;

use self::backend::BackendFlags;
use self::view::{InitView, announce};
use crate::app::App;
use crate::exit::Exit;
use crate::flags::{InputFlag, TestDirectoryFlag, VariableFlags};

/// Install modules and providers, and set up the backend
///
/// It is safe to run at any time. Versions in the lock file stay as they are until -upgrade.
#[derive(Args)]
#[command(after_help = "terrane init\nterrane init -upgrade\nterrane init -plugin-dir=mirror -lockfile=readonly")]
pub struct Init {
    /// Take the newest versions of modules and providers that the constraints allow
    #[arg(long)]
    upgrade: bool,
    /// Install no modules, and use those that are there
    #[arg(long, default_value_t = true)]
    get: bool,
    /// Take providers from this mirror folder and nowhere else. May be repeated
    #[arg(long, value_name = "DIR")]
    plugin_dir: Vec<PathBuf>,
    /// With "readonly", never write the lock file, and fail if it lacks a provider
    #[arg(long, value_name = "MODE")]
    lockfile: Option<LockfileMode>,
    /// First copy this module into the current directory, which must be empty
    #[arg(long, value_name = "SOURCE")]
    from_module: Option<String>,
    /// Print JSON events, one a line
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    backend: BackendFlags,
    #[command(flatten)]
    input: InputFlag,
    #[command(flatten)]
    tests: TestDirectoryFlag,
    #[command(flatten)]
    variables: VariableFlags,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum LockfileMode {
    Readonly,
    /// Wrappers pass an empty mode for the usual behaviour.
    #[value(name = "", hide = true)]
    Writable,
}

impl Init {
    pub fn run(self, app: &App) -> Result<Exit, Reported> {
        if self.json {
            app.ui.start_events();
        }
        let request = InitRequest {
            // Wrappers pass an empty source for none.
            from_module: self.from_module.as_deref().filter(|source| !source.is_empty()),
            test_folder: &self.tests.test_directory,
            installs_modules: self.get,
            options: self.install_options().or_report(&app.sink)?,
            backend: self.backend.request(app).or_report(&app.sink)?,
            report: &app.ui.installing(),
        };
        let may_ask = self.input.allowed(&app.environment) && !self.json;
        let view = InitView { app, force_copy: self.backend.force_copy, may_ask };
        match init(&app.invocation(&self.variables), &request, &view)? {
            Initialised::EmptyFolder => show_empty(app),
            Initialised::Ready(installation) => show_ready(app, &installation.written),
        }
        Ok(Exit::Success)
    }

    fn install_options(&self) -> Result<InstallOptions, Diagnostic> {
        let read_only = self.lockfile == Some(LockfileMode::Readonly);
        if self.upgrade && read_only {
            return Err(Diagnostic::error("The -upgrade flag conflicts with -lockfile=readonly")
                .detail("An upgrade has to write the lock file.")
                .hint("Leave one of them out."));
        }
        Ok(InstallOptions { upgrade: self.upgrade, read_only, plugin_dirs: self.plugin_dir.clone() })
    }
}

fn show_empty(app: &App) {
    announce(&app.ui, "output_init_empty_message", Paint::Bold, "Terraform initialized in an empty directory!");
    app.ui.suggest("There are no .tf files here yet. Write one, then run `terrane init` again.");
}

fn show_ready(app: &App, written_lock_files: &[&str]) {
    if !written_lock_files.is_empty() {
        let text =
            format!("\nRecorded the selections in {}. Review and commit that.", written_lock_files.join(" and "));
        announce(&app.ui, "lock_info", Paint::Faint, &text);
    }
    announce(&app.ui, "output_init_success_message", Paint::Good, "\nTerraform has been successfully initialized!");
    app.ui
        .suggest("Run `terrane plan` next, and `terrane init` again after changing modules, providers or the backend.");
}
