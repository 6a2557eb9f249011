//! The tree of causes that answers a question, and the rules that keep it short.

use serde::Serialize;
use terrane_diagnostic::Span;
use terrane_model::Name;
use terrane_value::Path;

use crate::wording::MOST_LISTED;

/// A search for causes stops at one more than are listed, so that [`shortlist`] can tell that there were more.
pub(super) const MOST_SOUGHT: usize = MOST_LISTED + 1;

/// One step from a change towards its roots. `subject` and `statement` make a sentence.
#[derive(Clone, Debug, PartialEq)]
pub struct Cause {
    pub kind: CauseKind,
    pub subject: String,
    pub statement: String,
    pub span: Option<Span>,
    /// Only a root has a certainty.
    pub certainty: Option<Certainty>,
    pub causes: Vec<Cause>,
    /// Where the trace goes on, for a cause of the kind `Upstream`.
    pub lead: Option<Lead>,
}

/// An output of another root, or a part of one.
#[derive(Clone, Debug, PartialEq)]
pub struct Lead {
    pub root: String,
    pub output: Name,
    pub path: Path,
}

/// What a cause is about. The names are part of `why -json`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum CauseKind {
    /// What the plan does to an instance.
    Change,
    /// An attribute that the configuration sets, or `count` or `for_each`.
    Argument,
    /// An attribute that the provider sets.
    Computed,
    Local,
    Output,
    Variable,
    Literal,
    Function,
    Drift,
    Taint,
    /// A flag asks for it.
    Request,
    /// A block was added or removed.
    Configuration,
    /// A data source has read something new.
    Read,
    /// An output of another root.
    Upstream,
    Provider,
    /// An object that the plan leaves as it is.
    Unchanged,
    /// Its causes are given earlier in the tree.
    Repeated,
    /// The tree is cut short here.
    Omitted,
}

/// How sure it is that a root is what has changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Certainty {
    Certain,
    /// It feeds the change, and may or may not be what has changed.
    Possible,
}

impl Cause {
    /// The roots of one certainty, in the order of the tree, each once.
    pub fn roots(&self, certainty: Certainty) -> Vec<&Cause> {
        let mut roots: Vec<&Cause> = Vec::new();
        let mut pending = vec![self];
        while let Some(cause) = pending.pop() {
            if cause.certainty == Some(certainty) && !roots.iter().any(|root| root.says_the_same_as(cause)) {
                roots.push(cause);
            }
            pending.extend(cause.causes.iter().rev());
        }
        roots
    }

    pub(super) fn new(kind: CauseKind, subject: impl ToString, statement: impl Into<String>) -> Cause {
        Cause {
            kind,
            subject: subject.to_string(),
            statement: statement.into(),
            span: None,
            certainty: None,
            causes: Vec::new(),
            lead: None,
        }
    }

    /// Stands at the end of a list that is cut short.
    pub(super) fn omission() -> Cause {
        Cause::new(CauseKind::Omitted, "more", "of this kind are left out")
    }

    pub(super) fn at<'s>(self, span: impl Into<Option<&'s Span>>) -> Cause {
        Cause { span: span.into().cloned(), ..self }
    }

    pub(super) fn of_kind(self, kind: CauseKind) -> Cause {
        Cause { kind, ..self }
    }

    /// Adds to the end of the statement. The note brings its own punctuation.
    pub(super) fn noting(mut self, note: &str) -> Cause {
        self.statement.push_str(note);
        self
    }

    pub(super) fn certain(self) -> Cause {
        Cause { certainty: Some(Certainty::Certain), ..self }
    }

    pub(super) fn possible(self) -> Cause {
        Cause { certainty: Some(Certainty::Possible), ..self }
    }

    pub(super) fn because(self, causes: Vec<Cause>) -> Cause {
        Cause { causes: shortlist(causes), ..self }
    }

    /// Takes every certainty away, since what explains only an unknown value is no root of the change.
    pub fn into_aside(self) -> Cause {
        Cause { certainty: None, causes: self.causes.into_iter().map(Cause::into_aside).collect(), ..self }
    }

    /// Spans are compared as the reader sees them: by file and line.
    fn says_the_same_as(&self, other: &Cause) -> bool {
        let line = |cause: &Cause| cause.span.as_ref().map(ToString::to_string);
        self.subject == other.subject && line(self) == line(other) && self.statement == other.statement
    }

    fn repeats(&self, earlier: &Cause) -> bool {
        self.says_the_same_as(earlier) || (self.kind == CauseKind::Repeated && self.subject == earlier.subject)
    }
}

/// Drops repeats, and cuts the list where a reader would stop following.
pub(super) fn shortlist(causes: Vec<Cause>) -> Vec<Cause> {
    let mut kept: Vec<Cause> = Vec::new();
    for cause in causes {
        if kept.iter().any(|earlier| cause.repeats(earlier)) {
            continue;
        }
        if kept.len() == MOST_LISTED {
            kept.push(Cause::omission());
            break;
        }
        kept.push(cause);
    }
    kept
}

/// Whether a shortlist ends in [`Cause::omission`], so that nothing more would be shown. A chain that is cut is also
/// `Omitted`, but has a span.
pub(super) fn is_cut_short(causes: &[Cause]) -> bool {
    causes.last().is_some_and(|last| last.kind == CauseKind::Omitted && last.span.is_none())
}

/// If all the causes lead to one input, it is certain, since nothing else can have supplied the value.
pub(super) fn settle_sole_input(causes: &mut [Cause]) {
    let mut leaves = Vec::new();
    collect_leaves(causes, &mut leaves);
    let Some(first) = leaves.first() else { return };
    let is_input = |leaf: &Cause| matches!(leaf.kind, CauseKind::Variable | CauseKind::Literal);
    if leaves.iter().all(|leaf| is_input(leaf) && leaf.says_the_same_as(first)) {
        for leaf in leaves {
            leaf.certainty = Some(Certainty::Certain);
        }
    }
}

fn collect_leaves<'c>(causes: &'c mut [Cause], leaves: &mut Vec<&'c mut Cause>) {
    for cause in causes {
        if cause.causes.is_empty() {
            leaves.push(cause);
        } else {
            collect_leaves(&mut cause.causes, leaves);
        }
    }
}
