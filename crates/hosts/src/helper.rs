//! The credentials helper: a program of the user's that keeps tokens.

use std::io;
use std::path::PathBuf;
use std::process::Output;

use terrane_diagnostic::Diagnostic;
use terrane_environment::Environment;
use terrane_os::conventions::{processor_name, system_name};
use terrane_os::fs::names_in;

use crate::{CredentialsHelper, failure};

/// One that is installed.
pub struct Helper {
    program: PathBuf,
    arguments: Vec<String>,
    environment: Environment,
}

impl CredentialsHelper {
    pub(crate) fn program_name(&self) -> String {
        format!("terraform-credentials-{}", self.name)
    }
}

impl Helper {
    /// The first folder that has it decides, and in that the last name.
    pub fn find(environment: &Environment, declared: &CredentialsHelper, folders: &[PathBuf]) -> Option<Helper> {
        let name = declared.program_name();
        let fits = |file: &String| {
            file.strip_prefix(&name).is_some_and(|rest| matches!(rest, "" | ".exe") || rest.starts_with("_v"))
        };
        for written in folders {
            let folder = environment.locate(written);
            for folder in [folder.clone(), folder.join(format!("{}_{}", system_name(), processor_name()))] {
                if let Some(file) = names_in(&folder).into_iter().rfind(fits) {
                    let (arguments, environment) = (declared.arguments.clone(), environment.clone());
                    return Some(Helper { program: folder.join(file), arguments, environment });
                }
            }
        }
        None
    }

    pub fn name(&self) -> String {
        self.program.file_name().unwrap_or_default().display().to_string()
    }

    pub fn get(&self, host: &str) -> Result<Option<String>, Diagnostic> {
        #[derive(serde::Deserialize)]
        struct HelperAnswer {
            token: Option<String>,
        }
        let failed = |cause: String| failure(format!("{} gave no credentials for {host}: {cause}", self.name()));
        let printed = self.ask("get", host, "").map_err(failed)?;
        // The parser's own message could quote the token.
        let answer: HelperAnswer =
            serde_json::from_slice(&printed).map_err(|_| failed("it printed no JSON object.".into()))?;
        Ok(answer.token)
    }

    pub fn store(&self, host: &str, token: &str) -> Result<(), Diagnostic> {
        match self.ask("store", host, &serde_json::json!({"token": token}).to_string()) {
            Ok(_) => Ok(()),
            // Its complaint may repeat what it was given.
            Err(cause) => Err(failure(format!("{} failed: {}", self.name(), cause.replace(token, "(the token)")))),
        }
    }

    pub fn forget(&self, host: &str) -> Result<(), Diagnostic> {
        self.ask("forget", host, "").map(drop).map_err(|cause| failure(format!("{} failed: {cause}", self.name())))
    }

    /// What it prints, or else why it has failed.
    fn ask(&self, verb: &str, host: &str, input: &str) -> Result<Vec<u8>, String> {
        let output = self.run(verb, host, input).map_err(|error| error.to_string())?;
        if !output.status.success() {
            return Err(format!("{}\n{}", output.status, String::from_utf8_lossy(&output.stderr)).trim().to_owned());
        }
        Ok(output.stdout)
    }

    fn run(&self, verb: &str, host: &str, input: &str) -> io::Result<Output> {
        let program = terrane_os::child::path_from_root(&self.environment, &self.program)?;
        let mut command = terrane_os::child::command(&self.environment, program);
        terrane_os::child::exchange(command.args(&self.arguments).args([verb, host]), input.as_bytes())
    }
}
