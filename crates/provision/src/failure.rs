//! Why a provisioner failed, with the parts that may be secret kept apart.

use terrane_diagnostic::Diagnostic;
use terrane_provider::Provisioned;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ProvisionFailure {
    /// It is in whole sentences, which quote no argument of the provisioner and no output.
    pub cause: String,
    /// Headings with text that may hold a secret.
    quotes: Vec<(&'static str, String)>,
    hint: Option<String>,
    exit_status: Option<i32>,
}

impl ProvisionFailure {
    pub fn new(cause: impl Into<String>) -> ProvisionFailure {
        ProvisionFailure { cause: cause.into(), ..ProvisionFailure::default() }
    }

    pub fn exited(what: &str, status: i32) -> ProvisionFailure {
        ProvisionFailure {
            exit_status: Some(status),
            ..ProvisionFailure::new(format!("The {what} ended with exit status {status}."))
        }
    }

    pub fn interrupted() -> ProvisionFailure {
        ProvisionFailure::new("It was interrupted.")
    }

    pub fn quoting(mut self, heading: &'static str, text: impl Into<String>) -> ProvisionFailure {
        let text = text.into();
        if !text.trim().is_empty() {
            self.quotes.push((heading, text));
        }
        self
    }

    pub fn hint(self, hint: impl Into<String>) -> ProvisionFailure {
        ProvisionFailure { hint: Some(hint.into()), ..self }
    }

    /// The provisioner's result. If an argument is `secret`, the quotes are left out.
    pub fn into_result(self, provisioner: &str, secret: bool) -> Provisioned {
        let mut detail = self.cause;
        if !secret {
            for (heading, text) in self.quotes {
                detail += &format!("\n\n{heading}:");
                for line in text.lines() {
                    detail += &format!("\n  {line}");
                }
            }
        } else if !self.quotes.is_empty() {
            detail += " Details are hidden, because an argument is sensitive or ephemeral.";
        }
        let mut error = Diagnostic::error(format!("{provisioner} provisioner error")).detail(detail);
        error.hint = self.hint;
        Provisioned { exit_status: self.exit_status, failure: Some(error) }
    }
}

pub const COMMAND_SUCCEEDED: Provisioned = Provisioned { exit_status: Some(0), failure: None };
