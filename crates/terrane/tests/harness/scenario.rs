//! The scenario file: commands and options, then input files, then the transcript.

use std::path::Path;

use regex::Regex;

use crate::emulation::Emulated;

const TRANSCRIPT: &str = "-- TRANSCRIPT --\n";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Need {
    /// Programs beyond bash and coreutils: jq, git, Python, or the clients.
    Tools,
    Plugins,
    Aws,
    Ssh,
    Kubernetes,
    Vault,
    Consul,
    Postgres,
    Hcp,
}

#[derive(Default)]
pub struct Scenario {
    script: String,
    pub commands: Vec<String>,
    pub needs: Vec<Need>,
    pub only_on: Option<Emulated>,
    /// Each with the reason.
    pub not_on: Vec<(Emulated, String)>,
    pub masks: Vec<Regex>,
    pub ignores_state: bool,
    pub files: Vec<(String, String)>,
    pub transcript: String,
}

impl Scenario {
    pub fn read(path: &Path) -> Result<Scenario, String> {
        let text = std::fs::read_to_string(path).map_err(|error| error.to_string())?;
        let (script, transcript) = text.split_once(TRANSCRIPT).unwrap_or((&text, ""));
        let mut scenario = Scenario { script: script.into(), transcript: transcript.into(), ..Scenario::default() };
        for line in script.split_inclusive('\n') {
            let name = line.strip_prefix("-- ").and_then(|rest| rest.strip_suffix(" --\n"));
            match (name.filter(|name| !name.contains(' ')), scenario.files.last_mut()) {
                (Some(name), _) => scenario.files.push((name.into(), String::new())),
                (None, Some((_, content))) => content.push_str(line),
                (None, None) => scenario.read_heading_line(line.trim_end_matches('\n'))?,
            }
        }
        if scenario.commands.is_empty() {
            return Err("the scenario has no commands".into());
        }
        Ok(scenario)
    }

    fn read_heading_line(&mut self, line: &str) -> Result<(), String> {
        match line.split_once(' ') {
            _ if line.is_empty() || line.starts_with('#') => {}
            Some(("$", command)) => self.commands.push(command.into()),
            Some(("mask:", pattern)) => self.masks.push(Regex::new(pattern).map_err(|error| error.to_string())?),
            Some(("state:", "off")) => self.ignores_state = true,
            Some(("only-on:", system)) => self.only_on = Some(system.parse()?),
            Some(("not-on:", rest)) => {
                let (system, reason) = rest.split_once(", ").ok_or("not-on: takes a system, a comma and a reason")?;
                self.not_on.push((system.parse()?, reason.into()));
            }
            Some(("needs:", words)) => {
                for word in words.split_whitespace() {
                    self.needs.push(match word {
                        "tools" => Need::Tools,
                        "plugins" => Need::Plugins,
                        "aws" => Need::Aws,
                        "ssh" => Need::Ssh,
                        "kubernetes" => Need::Kubernetes,
                        "vault" => Need::Vault,
                        "consul" => Need::Consul,
                        "postgres" => Need::Postgres,
                        "hcp" => Need::Hcp,
                        _ => return Err(format!("unknown need: {word}")),
                    });
                }
            }
            _ => return Err(format!("not a command, option or comment: {line}")),
        }
        Ok(())
    }

    pub fn with_transcript(&self, transcript: &str) -> String {
        format!("{}\n{TRANSCRIPT}{transcript}", self.script.strip_suffix('\n').unwrap_or(&self.script))
    }
}
