//! What a trace finds. Findings share what lies below them, and each knows all its roots.

use std::rc::Rc;

use terrane_diagnostic::Span;

use super::cause::{CauseKind, Lead};
use super::root::{Root, Standing};
use crate::wording::MOST_LISTED;

/// A search for causes stops at one more than are listed, so that [`shortlist`] can tell that there were more.
pub const MOST_SOUGHT: usize = MOST_LISTED + 1;

/// One sentence of an answer.
#[derive(Clone, PartialEq)]
pub struct Line {
    pub kind: CauseKind,
    pub subject: String,
    pub statement: String,
    pub span: Option<Span>,
    pub lead: Option<Lead>,
    /// What it says of a value, by which two lines are seen to be about the same one.
    pub about_value: Option<String>,
}

#[derive(Clone)]
pub struct Finding {
    pub line: Line,
    pub below: Rc<[Finding]>,
    /// A finding with nothing below it is its own root, if it has one.
    pub roots: Rc<[Root]>,
    /// The length of the shortest way down.
    pub height: usize,
    /// It explains only why a value is unknown.
    pub is_aside: bool,
}

impl Finding {
    pub fn new(kind: CauseKind, subject: impl ToString, statement: impl Into<String>) -> Finding {
        let (subject, statement) = (subject.to_string(), statement.into());
        let line = Line { kind, subject, statement, span: None, lead: None, about_value: None };
        Finding { line, below: Rc::default(), roots: Rc::default(), height: 0, is_aside: false }
    }

    /// Stands at the end of a list that is cut short.
    pub fn omission() -> Finding {
        Finding::new(CauseKind::Omitted, "more", "of this kind are left out")
    }

    pub fn at<'s>(mut self, span: impl Into<Option<&'s Span>>) -> Finding {
        self.line.span = span.into().cloned();
        self
    }

    pub fn of_kind(mut self, kind: CauseKind) -> Finding {
        self.line.kind = kind;
        self
    }

    pub fn about_value(mut self, statement: String) -> Finding {
        self.line.about_value = Some(statement);
        self
    }

    /// Adds to the end of the statement. The note brings its own punctuation.
    pub fn noting(mut self, note: &str) -> Finding {
        self.line.statement.push_str(note);
        self
    }

    pub fn certain(self) -> Finding {
        self.standing(Standing::Certain)
    }

    pub fn standing(self, standing: Standing) -> Finding {
        let root = Root::new(self.line.clone(), standing);
        Finding::of_root(root)
    }

    pub fn of_root(root: Root) -> Finding {
        let line = Line::clone(&root.line);
        Finding { line, below: Rc::default(), roots: Rc::new([root]), height: 0, is_aside: false }
    }

    pub fn because(self, causes: Vec<Finding>) -> Finding {
        let roots = match &causes[..] {
            [only] => only.roots.clone(),
            _ => roots_of(&causes).into(),
        };
        let height = 1 + causes.iter().map(|cause| cause.height).min().unwrap_or(0);
        Finding { below: causes.into(), roots, height, ..self }
    }

    pub fn into_aside(self) -> Finding {
        Finding { roots: Rc::default(), is_aside: true, ..self }
    }

    pub fn with_roots(self, change: impl Fn(&Root) -> Root) -> Finding {
        Finding { roots: self.roots.iter().map(change).collect(), ..self }
    }

    pub fn with_only(self, is_kept: impl Fn(&Root) -> bool) -> Finding {
        Finding { roots: self.roots.iter().filter(|root| is_kept(root)).cloned().collect(), ..self }
    }

    pub fn leads_to(&self, root: &Root) -> bool {
        self.roots.iter().any(|own| own.is_same_as(root))
    }
}

/// Each once, in the order in which they are met.
pub fn roots_of(findings: &[Finding]) -> Vec<Root> {
    let mut roots: Vec<Root> = Vec::new();
    for root in findings.iter().flat_map(|finding| finding.roots.iter()) {
        match roots.iter_mut().find(|known| known.is_same_as(root)) {
            Some(known) => known.merge(root),
            None => roots.push(root.clone()),
        }
    }
    roots
}

/// Drops repeats, and cuts the list where a reader would stop following.
pub fn shortlist(findings: Vec<Finding>) -> Vec<Finding> {
    let mut kept: Vec<Finding> = Vec::new();
    for finding in findings {
        if kept.iter().any(|earlier| earlier.line == finding.line) {
            continue;
        }
        if kept.len() == MOST_LISTED {
            kept.push(Finding::omission());
            break;
        }
        kept.push(finding);
    }
    kept
}
