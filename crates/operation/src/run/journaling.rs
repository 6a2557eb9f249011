//! The environment's say in how an apply keeps its journal.

use std::num::NonZeroU32;
use std::time::Duration;

use terrane_diagnostic::{Diagnostic, Sink};
use terrane_environment::Environment;
use terrane_store::JournalSettings;

const JOURNAL: &str = "TERRANE_BACKEND_JOURNAL";
const INTERVAL: &str = "TF_STATE_PERSIST_INTERVAL";

/// A value that is not understood only warns: Terraform carries on too, and the defaults are the safest.
pub fn journal_settings(environment: &Environment, sink: &Sink) -> JournalSettings {
    let mut settings = JournalSettings::default();
    match environment.setting(JOURNAL).as_deref() {
        None | Some("on" | "true" | "1") => {}
        Some("off" | "false" | "0") => settings.stays_local = true,
        Some(other) => sink.report(ignored(JOURNAL, other).hint("Set it to on or off.")),
    }
    if let Some(text) = environment.setting(INTERVAL) {
        match text.trim().parse::<NonZeroU32>() {
            Ok(seconds) => settings.snapshot_pause = Some(Duration::from_secs(seconds.get().into())),
            Err(_) => sink.report(ignored(INTERVAL, &text).hint("Set it to a whole number of seconds, such as 60.")),
        }
    }
    settings
}

fn ignored(name: &str, value: &str) -> Diagnostic {
    Diagnostic::advice(format!("{name} is ignored")).detail(format!("Its value, {value:?}, is not understood."))
}
