//! What `init` says and asks while it works.

use std::cell::Cell;

use terrane_diagnostic::Diagnostic;
use terrane_operation::{InitOperator, InitStep};
use terrane_render::{Paint, stream};
use terrane_store::Questions;

use crate::app::App;
use crate::ui::Ui;

pub struct InitView<'a> {
    pub app: &'a App,
    pub force_copy: bool,
    pub may_ask: bool,
    /// A `cloud` block has been set up, so the last line is another.
    pub is_cloud: Cell<bool>,
}

impl InitOperator for InitView<'_> {
    fn announce(&self, step: InitStep<'_>) {
        let ui = &self.app.ui;
        let begin = |code, text| announce(ui, code, Paint::Bold, text);
        match step {
            InitStep::CopyingConfiguration => begin("copying_configuration_message", "Copying configuration..."),
            InitStep::InstallingModules => begin("initializing_modules_message", "Initializing modules..."),
            InitStep::UpgradingModules => begin("upgrading_modules_message", "Upgrading modules..."),
            InitStep::SettingUpBackend => begin("initializing_backend_message", "Initializing the backend..."),
            InitStep::SettingUpCloud => {
                self.is_cloud.set(true);
                begin("initializing_terraform_cloud_message", "Initializing HCP Terraform...");
            }
            InitStep::BackendConfigured(name) => {
                let text = format!("\nSuccessfully configured the backend {name:?}!");
                announce(ui, "backend_configured_success", Paint::Good, &text);
            }
            InitStep::BackendUnset => {
                announce(ui, "backend_configured_unset", Paint::Good, "\nThe state is now in local files.");
            }
            InitStep::InstallingProviders => {
                begin("initializing_provider_plugin_from_config_message", "Initializing provider plugins...");
            }
        }
    }

    fn stage_ended(&self) {
        self.app.ui.show_held();
    }
}

impl Questions for InitView<'_> {
    fn confirm_copy(&self, description: &str) -> Result<bool, Diagnostic> {
        // Both states are locked now, so Ctrl-C must wind down and not end the process.
        self.app.cancellation();
        if self.force_copy {
            return Ok(true);
        }
        let explanation =
            format!("{description}\nEnter \"yes\" to copy it, or \"no\" to use the new backend as it is.");
        match self.ask("Do you want to copy existing state to the new backend?", &explanation).as_deref() {
            Some("yes") => Ok(true),
            Some("no") => Ok(false),
            _ => Err(Diagnostic::error("Copying the state needs a yes or a no")
                .detail(description)
                .hint("Run init again and answer, or add -force-copy.")),
        }
    }

    fn ask(&self, question: &str, explanation: &str) -> Option<String> {
        if self.may_ask { self.app.ui.ask(question, explanation) } else { None }
    }

    fn keep_waiting(&self) -> bool {
        !self.app.cancellation().is_cancelled()
    }
}

/// A line for people, or an event with the code that Terraform gives it.
pub fn announce(ui: &Ui, code: &str, paint: Paint, text: &str) {
    ui.events(|| stream::message("init_output", text.trim(), &serde_json::json!({"message_code": code})));
    ui.text(|| format!("{}\n", ui.style().paint(paint, text)));
}
