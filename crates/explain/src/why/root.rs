//! The end of a trace, and the rule by which a suspect becomes certain.

use std::rc::Rc;

use terrane_value::{Value, ValueKind};

use super::cause::CauseKind;
use super::finding::{Finding, Line, roots_of};
use super::value_pair::ValuePair;

/// How much speaks for a root, least first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    /// Even if it is the only suspect, something unseen may be the cause.
    Guess,
    /// It cannot be ruled out.
    Undigested,
    /// It differs from what the last apply was given. That may have been harmless.
    Changed,
    Certain,
}

#[derive(Clone)]
pub struct Root {
    /// As near to the place that was traced as is known.
    pub line: Rc<Line>,
    /// Of the whole input or expression, which is what changes or does not.
    whole: Rc<Line>,
    /// What to say in place of the statement while it is not known to have changed.
    pub if_in_doubt: Option<Rc<str>>,
    pub standing: Standing,
    /// Orders the roots of one standing. Higher is likelier.
    pub likelihood: i32,
    /// The texts that it puts into the value, in lower case.
    words: Rc<[String]>,
}

/// A word of a suspect is in the new value, and not in the old one.
const BRINGS_NEWS: i32 = 40;
/// Its words are in both.
const BRINGS_THE_SAME: i32 = -20;
/// Shorter words are found anywhere.
const SHORTEST_WORD: usize = 2;

impl Root {
    pub fn new(line: Line, standing: Standing) -> Root {
        let line = Rc::new(line);
        Root { whole: line.clone(), line, if_in_doubt: None, standing, likelihood: 0, words: Rc::default() }
    }

    pub fn narrowed_to(self, line: Line) -> Root {
        Root { line: Rc::new(line), ..self }
    }

    pub fn in_doubt_saying(self, statement: impl Into<Rc<str>>) -> Root {
        Root { if_in_doubt: Some(statement.into()), ..self }
    }

    pub fn ranked(self, likelihood: i32, words: Vec<String>) -> Root {
        let words = words.iter().filter(|word| word.len() >= SHORTEST_WORD).map(|word| word.to_lowercase()).collect();
        Root { likelihood, words, ..self }
    }

    /// Text in a module that is called twice has two names, and is one root.
    pub fn is_same_as(&self, other: &Root) -> bool {
        let (ours, theirs) = (&self.whole, &other.whole);
        let is_text_of_a_module = |line: &Line| {
            matches!(line.kind, CauseKind::Literal | CauseKind::Variable) && line.subject.starts_with("module.")
        };
        let have_one_name =
            ours.subject == theirs.subject || (is_text_of_a_module(ours) && is_text_of_a_module(theirs));
        ours.kind == theirs.kind && ours.span == theirs.span && have_one_name
    }

    /// Of two parts of one expression, either may be the edited one.
    pub fn merge(&mut self, other: &Root) {
        if other.standing > self.standing {
            *self = other.clone();
        } else if other.standing == self.standing {
            if self.line.span != other.line.span {
                self.line = self.whole.clone();
            }
            if other.likelihood > self.likelihood || (other.likelihood == self.likelihood && self.words.is_empty()) {
                (self.likelihood, self.words) = (other.likelihood, other.words.clone());
            }
        }
    }
}

/// Whether it is known that what is being explained has changed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Change {
    Known,
    Unsure,
}

/// Makes the one suspect that is left certain.
pub fn settle(findings: Vec<Finding>, change: Change) -> Vec<Finding> {
    let least = if change == Change::Known { Standing::Undigested } else { Standing::Changed };
    match &roots_of(&findings)[..] {
        [sole] if sole.standing >= least => {
            let certain = |_: &Root| Root { standing: Standing::Certain, ..sole.clone() };
            findings.into_iter().map(|finding| finding.with_roots(certain)).collect()
        }
        _ => findings,
    }
}

/// Ranks suspects by whether their words have come into a value.
pub fn weigh(findings: Vec<Finding>, values: &ValuePair) -> Vec<Finding> {
    let Some(earlier) = values.earlier.as_ref().filter(|_| !values.hold_a_secret()) else { return findings };
    let [earlier, planned] = [earlier, &values.planned].map(|value| words_of(value).join("\n").to_lowercase());
    let weighed = |root: &Root| {
        let arriving = root.words.iter().filter(|word| planned.contains(*word));
        let evidence = arriving.map(|word| if earlier.contains(word) { BRINGS_THE_SAME } else { BRINGS_NEWS });
        let evidence = evidence.max().unwrap_or(0);
        Root { likelihood: root.likelihood + evidence, words: Rc::default(), ..root.clone() }
    };
    findings.into_iter().map(|finding| finding.with_roots(weighed)).collect()
}

/// The texts and numbers in a value.
pub fn words_of(value: &Value) -> Vec<String> {
    let mut words = Vec::new();
    value.walk(&mut |_, part| {
        match part.kind() {
            ValueKind::String(text) => words.push(text.to_string()),
            ValueKind::Number(number) => words.push(number.to_string()),
            _ => {}
        }
        true
    });
    words
}
