//! One message for the user, as data.

use std::ops::{Deref, DerefMut};

use crate::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Severity {
    Error,
    /// A warning that Terraform gives too.
    Warning,
    /// A warning of Terrane's own. It goes to standard error, and never into a JSON document.
    Advice,
    /// Advice that only informs: nothing is wrong, or at risk.
    Note,
}

impl Severity {
    /// Whether only Terrane says it.
    pub fn is_advice(self) -> bool {
        matches!(self, Severity::Advice | Severity::Note)
    }
}

/// A value that helps to understand a failure: `var.size` and `is "large"`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Involved {
    pub subject: String,
    pub statement: String,
}

/// The instance of a called module in which an error arose.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InModule {
    /// Such as `module.app["blue"]`.
    pub instance: String,
    /// How many more instances have the very same error.
    pub others: usize,
    /// The `module` blocks that lead to it, the innermost first.
    pub calls: Vec<Span>,
}

/// Boxed, so that a `Result` stays small on the paths that succeed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic(Box<Parts>);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parts {
    pub severity: Severity,
    pub summary: String,
    /// The cause, in whole sentences. May be empty.
    pub detail: String,
    /// The way out.
    pub hint: Option<String>,
    pub span: Option<Span>,
    /// The root that it comes from, in a run of many.
    pub root: Option<String>,
    pub module: Option<InModule>,
    /// The address of the object being worked on, such as `aws_instance.web[0]`.
    pub address: Option<String>,
    /// The argument that it is about, by names and by positions of blocks, if that is in no file yet.
    pub argument: Vec<String>,
    pub involved: Vec<Involved>,
    /// It is the finding of a `check` block. Each is shown, and an apply's take the place of its plan's.
    pub from_check: bool,
    /// Nothing is wrong, but the plan cannot be made until these other roots have been applied.
    pub awaited_roots: Vec<String>,
}

impl Diagnostic {
    pub fn new(severity: Severity, summary: impl Into<String>) -> Diagnostic {
        Diagnostic(Box::new(Parts {
            severity,
            summary: summary.into(),
            detail: String::new(),
            hint: None,
            span: None,
            root: None,
            module: None,
            address: None,
            argument: Vec::new(),
            involved: Vec::new(),
            from_check: false,
            awaited_roots: Vec::new(),
        }))
    }

    pub fn error(summary: impl Into<String>) -> Diagnostic {
        Diagnostic::new(Severity::Error, summary)
    }

    pub fn warning(summary: impl Into<String>) -> Diagnostic {
        Diagnostic::new(Severity::Warning, summary)
    }

    pub fn advice(summary: impl Into<String>) -> Diagnostic {
        Diagnostic::new(Severity::Advice, summary)
    }

    pub fn note(summary: impl Into<String>) -> Diagnostic {
        Diagnostic::new(Severity::Note, summary)
    }

    pub fn detail(mut self, detail: impl Into<String>) -> Diagnostic {
        self.0.detail = detail.into();
        self
    }

    pub fn hint(mut self, hint: impl Into<String>) -> Diagnostic {
        self.0.hint = Some(hint.into());
        self
    }

    pub fn at(mut self, span: &Span) -> Diagnostic {
        self.0.span = Some(span.clone());
        self
    }

    /// Gives a location to a diagnostic that has none.
    pub fn or_at(self, span: &Span) -> Diagnostic {
        if self.0.span.is_some() { self } else { self.at(span) }
    }

    pub fn about(mut self, address: impl ToString) -> Diagnostic {
        self.0.address = Some(address.to_string());
        self
    }

    pub fn involving(mut self, subject: impl Into<String>, statement: impl Into<String>) -> Diagnostic {
        self.0.involved.push(Involved { subject: subject.into(), statement: statement.into() });
        self
    }

    pub fn is_error(&self) -> bool {
        self.0.severity == Severity::Error
    }
}

impl Deref for Diagnostic {
    type Target = Parts;

    fn deref(&self) -> &Parts {
        &self.0
    }
}

impl DerefMut for Diagnostic {
    fn deref_mut(&mut self) -> &mut Parts {
        &mut self.0
    }
}
