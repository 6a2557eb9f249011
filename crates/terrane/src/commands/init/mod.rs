//! `terrane init`

mod backend;
mod view;

use std::collections::HashSet;
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use parking_lot::Mutex;
use terrane_diagnostic::{Diagnostic, OrReport, Reported};
use terrane_engine::Parallelism;
use terrane_install::{InstallEvent, InstallOptions, Reporter};
use terrane_operation::{InitRequest, Initialised, init};
use terrane_render::Paint;
use terrane_roots::init_all;

use self::backend::BackendFlags;
use self::view::{InitView, announce};
use super::roots::{AllFlags, RootsView, refuse_with_many_roots};
use crate::app::App;
use crate::exit::Exit;
use crate::flags::{InputFlag, JsonIntoFlag, TestDirectoryFlag, VariableFlags};

/// Install modules and providers, and set up the backend
///
/// It is safe to run at any time. Versions in the lock file stay as they are until -upgrade.
#[derive(Args)]
#[command(
    after_help = "terrane init\nterrane init -upgrade\nterrane init -all\nterrane init -plugin-dir=mirror -lockfile=readonly"
)]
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
    json_into: JsonIntoFlag,
    #[command(flatten)]
    roots: AllFlags,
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
        self.json_into.start_events(app, self.json)?;
        let request = InitRequest {
            // Wrappers pass an empty source for none.
            from_module: self.from_module.as_deref().filter(|source| !source.is_empty()),
            test_folder: &self.tests.test_directory,
            installs_modules: self.get,
            options: self.install_options().or_report(&app.sink)?,
            backend: self.backend.request(app).or_report(&app.sink)?,
            report: &app.ui.installing(),
        };
        if self.roots.is_set() {
            return self.init_many(app, &request);
        }
        let may_ask = self.input.allowed(&app.environment) && !self.json;
        let view = InitView { app, force_copy: self.backend.force_copy, may_ask, is_cloud: false.into() };
        match init(&app.invocation(&self.variables), &request, &view)? {
            Initialised::EmptyFolder => show_empty(app),
            Initialised::Ready(installation) => show_ready(app, &installation.written, view.is_cloud.get()),
        }
        Ok(Exit::Success)
    }

    fn init_many(&self, app: &App, request: &InitRequest) -> Result<Exit, Reported> {
        refuse_with_many_roots(&[("-from-module", request.from_module.is_some())]).or_report(&app.sink)?;
        let (repository, selection) = self.roots.selection.survey(&app.invocation(&self.variables))?;
        let mut view = RootsView::new(app, &app.sink, Parallelism::default());
        view.word_of_success = Some("initialized");
        let request = InitRequest { report: &only_what_is_fetched(request.report), ..request.clone() };
        view.with_crew(None, self.roots.roots_at_once, |crew| {
            init_all(&repository, &selection, &request, self.backend.force_copy, crew)
        })?;
        app.checkpoint()?;
        announce(&app.ui, "output_init_success_message", Paint::Good, "\nTerraform has been successfully initialized!");
        app.ui.suggest("Run `terrane plan -all` next. Review and commit the lock files that have changed.");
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

fn show_ready(app: &App, written_lock_files: &[&str], is_cloud: bool) {
    if !written_lock_files.is_empty() {
        let text =
            format!("\nRecorded the selections in {}. Review and commit that.", written_lock_files.join(" and "));
        announce(&app.ui, "lock_info", Paint::Faint, &text);
    }
    let (code, subject) = if is_cloud {
        ("output_init_success_cloud_message", "HCP Terraform")
    } else {
        ("output_init_success_message", "Terraform")
    };
    announce(&app.ui, code, Paint::Good, &format!("\n{subject} has been successfully initialized!"));
    app.ui
        .suggest("Run `terrane plan` next, and `terrane init` again after changing modules, providers or the backend.");
}

/// The other lines would be the same for root after root.
fn only_what_is_fetched(report: Reporter<'_>) -> impl Fn(InstallEvent<'_>) + Sync {
    let named = Mutex::new(HashSet::new());
    move |event| {
        let is_news = match event {
            InstallEvent::Installed(provider, version, _) => named.lock().insert(format!("{provider} {version}")),
            InstallEvent::ModuleDownloading { source, version, .. } => {
                named.lock().insert(format!("{source} {version:?}"))
            }
            InstallEvent::Transfer { .. } | InstallEvent::TransferEnded { .. } => true,
            _ => false,
        };
        if is_news {
            report(event);
        }
    }
}
