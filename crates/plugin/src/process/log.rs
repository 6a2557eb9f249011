//! Plugins' logs, shown when `TF_LOG_PROVIDER` or `TF_LOG` asks, on standard error or in the file at `TF_LOG_PATH`.

use std::fmt::Write as _;
use std::fs::File;
use std::io::Write;
use std::sync::LazyLock;
use terrane_environment::Environment;

use serde_json::{Map, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Trace,
    Debug,
    Info,
    Warn,
    Error,
}

const LEVELS: [(&str, Level); 5] = [
    ("TRACE", Level::Trace),
    ("DEBUG", Level::Debug),
    ("INFO", Level::Info),
    ("WARN", Level::Warn),
    ("ERROR", Level::Error),
];

impl Level {
    fn named(name: &str) -> Option<Level> {
        LEVELS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, level)| *level)
    }

    /// The level of a line, in JSON or as `2026/01/02 03:04:05 [INFO] text`. A line that is no log has none.
    pub fn of(line: &str) -> Option<Level> {
        let (opening, closing) = if line.starts_with('{') { (r#""@level":""#, '"') } else { ("[", ']') };
        Level::named(line.split_once(opening)?.1.split_once(closing)?.0)
    }
}

pub struct Log {
    least: Level,
    json: bool,
    file: Option<File>,
}

pub static LOG: LazyLock<Option<Log>> =
    LazyLock::new(|| Log::from_environment(&Environment::of_process().ok()?, "TF_LOG_PROVIDER"));

impl Log {
    /// The log that this variable, or else `TF_LOG`, asks for.
    pub fn from_environment(environment: &Environment, own_variable: &str) -> Option<Log> {
        let variable = |name: &str| environment.setting(name);
        let setting = variable(own_variable).or_else(|| variable("TF_LOG"))?;
        (!setting.eq_ignore_ascii_case("off")).then(|| Log {
            least: Level::named(&setting).unwrap_or(Level::Trace),
            json: setting.eq_ignore_ascii_case("json"),
            file: variable("TF_LOG_PATH").and_then(|path| File::options().create(true).append(true).open(path).ok()),
        })
    }

    pub fn write(&self, plugin: &str, line: &str) {
        let Some(entry) = self.entry(plugin, line, &format!("{:.3}", jiff::Timestamp::now())) else { return };
        // A log that cannot be written is no reason to stop a run.
        match self.file.as_ref() {
            Some(mut file) => file.write_all(entry.as_bytes()).ok(),
            None => std::io::stderr().write_all(entry.as_bytes()).ok(),
        };
    }

    fn entry(&self, plugin: &str, line: &str, time: &str) -> Option<String> {
        let level = Some(Level::of(line).unwrap_or(Level::Debug)).filter(|level| *level >= self.least)?;
        let level = LEVELS[level as usize].0;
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
        let log = Log { least: Level::Info, json: false, file: None };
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
