//! The tree of causes that answers a question.

use serde::Serialize;
use terrane_diagnostic::Span;
use terrane_model::Name;
use terrane_value::Path;

/// One step from a change towards its roots. `subject` and `statement` make a sentence.
#[derive(Clone, Debug, PartialEq)]
pub struct Cause {
    pub kind: CauseKind,
    pub subject: String,
    pub statement: String,
    pub span: Option<Span>,
    /// Only a root has a certainty.
    pub certainty: Option<Certainty>,
    /// Of a possible root: 1 for the likeliest.
    pub rank: Option<usize>,
    /// It only hands on the value of its one cause.
    pub passes_on: bool,
    /// What the state remembers, at the top of an answer that had to ask.
    pub remembered: Option<Remembered>,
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
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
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
    /// The text of an expression.
    Literal,
    Function,
    Drift,
    Taint,
    /// The stored object is not the one that the last apply left.
    State,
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
    /// The tree is cut short here. Its causes are the roots beyond, without the way to them.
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

/// How much the state remembers of the last apply.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Remembered {
    Nothing,
    /// That apply was targeted, or failed.
    Part,
    All,
}

impl Cause {
    /// The roots of one certainty, each once: by rank, or else in the order of the tree.
    pub fn roots(&self, certainty: Certainty) -> Vec<&Cause> {
        let mut roots: Vec<&Cause> = Vec::new();
        for cause in self.all().into_iter().filter(|cause| cause.certainty == Some(certainty)) {
            if !roots.iter().any(|root| root.says_the_same_as(cause)) {
                roots.push(cause);
            }
        }
        roots.sort_by_key(|root| root.rank);
        roots
    }

    /// The least that any of the states remembers that this answer rests on.
    pub fn least_remembered(&self) -> Option<Remembered> {
        self.all().into_iter().filter_map(|cause| cause.remembered).min()
    }

    fn all(&self) -> Vec<&Cause> {
        let mut all = Vec::new();
        let mut pending = vec![self];
        while let Some(cause) = pending.pop() {
            all.push(cause);
            pending.extend(cause.causes.iter().rev());
        }
        all
    }

    /// Takes every certainty away, since what explains only an unknown value is no root of the change.
    pub fn into_aside(self) -> Cause {
        let causes = self.causes.into_iter().map(Cause::into_aside).collect();
        Cause { certainty: None, rank: None, remembered: None, causes, ..self }
    }

    /// Spans are compared as the reader sees them: by file and line.
    fn says_the_same_as(&self, other: &Cause) -> bool {
        let line = |cause: &Cause| cause.span.as_ref().map(ToString::to_string);
        self.subject == other.subject && line(self) == line(other) && self.statement == other.statement
    }
}
