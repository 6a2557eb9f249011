//! Plugins' logs, shown when `TF_LOG_PROVIDER` or `TF_LOG` asks, on standard error or in the file at `TF_LOG_PATH`.

use serde_json::{Map, Value};
use std::fmt::Write as _;
use std::fs::File;
use std::io::Write;
use terrane_environment::Environment;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LogLevel {
    Trace,
    Debug,
    Info,
    Warn,
    Error,
}

impl LogLevel {
    fn name(self) -> &'static str {
        match self {
            LogLevel::Trace => "TRACE",
            LogLevel::Debug => "DEBUG",
            LogLevel::Info => "INFO",
            LogLevel::Warn => "WARN",
            LogLevel::Error => "ERROR",
        }
    }

    fn named(name: &str) -> Option<LogLevel> {
        let levels = [LogLevel::Trace, LogLevel::Debug, LogLevel::Info, LogLevel::Warn, LogLevel::Error];
        levels.into_iter().find(|level| level.name().eq_ignore_ascii_case(name))
    }

    /// The level of a line, in JSON or as `2026/01/02 03:04:05 [INFO] text`. A line that is no log has none.
    pub fn of(line: &str) -> Option<LogLevel> {
        let (opening, closing) = if line.starts_with('{') { (r#""@level":""#, '"') } else { ("[", ']') };
        let (_, rest) = line.split_once(opening)?;
        let (name, _) = rest.split_once(closing)?;
        LogLevel::named(name)
    }
}

/// Where one run's logs go, and in what form.
pub struct Log {
    least: LogLevel,
    json: bool,
    /// Without a file, entries go to standard error.
    file: Option<File>,
}

impl Log {
    /// The log that `own_variable`, or else `TF_LOG`, asks for.
    pub fn from_environment(environment: &Environment, own_variable: &str) -> Option<Log> {
        let setting = environment.setting(own_variable).or_else(|| environment.setting("TF_LOG"))?;
        if setting.eq_ignore_ascii_case("off") {
            return None;
        }
        let file = match environment.setting("TF_LOG_PATH") {
            Some(path) => File::options().create(true).append(true).open(environment.locate(path)).ok(),
            None => None,
        };
        Some(Log {
            least: LogLevel::named(&setting).unwrap_or(LogLevel::Trace),
            json: setting.eq_ignore_ascii_case("json"),
            file,
        })
    }

    pub fn write(&self, plugin: &str, line: &str) {
        let time = format!("{:.3}", jiff::Timestamp::now());
        let Some(entry) = self.entry(plugin, line, &time) else { return };
        // A log that cannot be written is no reason to stop a run.
        match self.file.as_ref() {
            Some(mut file) => file.write_all(entry.as_bytes()).ok(),
            None => std::io::stderr().write_all(entry.as_bytes()).ok(),
        };
    }

    /// The line as the log shows it, unless its level is too low.
    fn entry(&self, plugin: &str, line: &str, time: &str) -> Option<String> {
        let level = LogLevel::of(line).unwrap_or(LogLevel::Debug);
        if level < self.least {
            return None;
        }
        let level = level.name();
        let mut fields: Map<String, Value> =
            serde_json::from_str(line).unwrap_or_else(|_| Map::from_iter([("@message".into(), line.into())]));
        if self.json {
            fields.insert("@level".into(), level.to_lowercase().into());
            fields.entry("@timestamp").or_insert(time.into());
            fields.entry("@module").or_insert(plugin.into());
            return Some(format!("{}\n", Value::Object(fields)));
        }
        let message = fields.get("@message").and_then(Value::as_str).unwrap_or_default();
        let mut entry = format!("{time} [{level}] {plugin}: {message}");
        for (name, value) in fields.iter().filter(|(name, _)| !name.starts_with('@')) {
            write!(entry, " {name}={value}").ok();
        }
        Some(entry + "\n")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_filtered_by_level_and_put_in_one_form() {
        let log = Log { least: LogLevel::Info, json: false, file: None };
        for (line, expected) in [
            (r#"{"@level":"warn","@message":"slow","tries":3}"#, Some("T [WARN] p: slow tries=3\n")),
            (r#"{"@level":"debug","@message":"[ERROR] quoted"}"#, None),
            ("2026/01/02 [ERROR] broke", Some("T [ERROR] p: 2026/01/02 [ERROR] broke\n")),
            ("plain words", None),
        ] {
            assert_eq!(log.entry("p", line, "T").as_deref(), expected, "{line}");
        }
    }
}
