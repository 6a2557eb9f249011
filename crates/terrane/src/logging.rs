//! Terrane's own log, which `TF_LOG_CORE` or `TF_LOG` turns on. It shares its form and its file with the plugins'.
//!
//! It names addresses, hosts and timings, never values. Libraries' logs are left out, since they make no such promise.

use log::{LevelFilter, Metadata, Record};
use terrane_environment::Environment;
use terrane_plugin::Log;

struct Logger(Log);

pub fn start(environment: &Environment) {
    let Some(log) = Log::from_environment(environment, "TF_LOG_CORE") else { return };
    if log::set_logger(Box::leak(Box::new(Logger(log)))).is_ok() {
        log::set_max_level(LevelFilter::Trace);
        log::info!("Terrane {} on {}", env!("CARGO_PKG_VERSION"), terrane_install::Platform::current());
    }
}

impl log::Log for Logger {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.target().starts_with("terrane")
    }

    fn log(&self, record: &Record<'_>) {
        if self.enabled(record.metadata()) {
            let line = serde_json::json!({"@level": record.level().as_str(), "@message": record.args().to_string()});
            self.0.write(record.target().split("::").next().unwrap_or_default(), &line.to_string());
        }
    }

    fn flush(&self) {}
}
