//! The state of one answer: what it has explained already, and how much work it may still do.

use std::collections::HashSet;

use terrane_config::{Config, Inputs};
use terrane_engine::Stage;
use terrane_model::Plan;
use terrane_value::{Path, PathStep};

use super::cause::{Cause, CauseKind, settle_sole_input};
use super::evaluations::Evaluations;
use super::site::{Focus, Site};

/// A longer chain is cut, and the reader is told where to ask again.
const MOST_LINKS: usize = 60;
/// How many expressions one answer may trace. Nested loops multiply.
const MOST_STEPS: usize = 100_000;

pub struct Tracer<'a> {
    pub config: &'a Config,
    pub plan: &'a Plan,
    /// Where the root variables were set, if that is known.
    pub inputs: Option<&'a Inputs>,
    pub stage: &'a Stage<'a>,
    pub evaluations: Evaluations<'a>,
    explained: HashSet<Link>,
    steps: usize,
}

/// What a link in the tree explains. Its causes are spelled out only once.
#[derive(PartialEq, Eq, Hash)]
struct Link {
    subject: String,
    path: Path,
    focus: Focus,
}

impl<'a> Tracer<'a> {
    pub fn new(config: &'a Config, plan: &'a Plan, inputs: Option<&'a Inputs>, stage: &'a Stage<'a>) -> Tracer<'a> {
        let evaluations = Evaluations::new(stage, plan);
        Tracer { config, plan, inputs, stage, evaluations, explained: HashSet::new(), steps: 0 }
    }

    /// Searches for what is unknown, failing that for what has changed, and failing that for all the inputs.
    pub fn by_strongest_focus(&mut self, site: &Site, search: impl Fn(&mut Self, &Site) -> Vec<Cause>) -> Vec<Cause> {
        for focus in [Focus::Unknown, Focus::Changed] {
            let causes = search(self, &site.seeking(focus));
            if !causes.is_empty() {
                return causes;
            }
        }
        let mut causes = search(self, &site.seeking(Focus::Inputs));
        settle_sole_input(&mut causes);
        causes
    }

    /// Counts one more traced expression, and says whether the answer can afford it.
    pub fn take_step(&mut self) -> bool {
        self.steps += 1;
        self.steps <= MOST_STEPS
    }

    /// Gives `cause` the causes that `search` finds, unless the tree has them already or has grown too deep.
    ///
    /// It is `None` if a search for what is unknown or has changed finds nothing below: that one has gone astray.
    pub fn link(
        &mut self,
        site: &Site,
        cause: Cause,
        path: &[PathStep],
        search: impl FnOnce(&mut Self, &Site) -> Vec<Cause>,
    ) -> Option<Cause> {
        // The reasons for an instance's change are the same whatever is sought.
        let is_change = cause.kind == CauseKind::Change;
        let focus = if is_change { Focus::Changed } else { site.focus };
        let link = Link { subject: cause.subject.clone(), path: Path::from(path.to_vec()), focus };
        if self.explained.contains(&link) {
            return Some(cause.of_kind(CauseKind::Repeated).noting(", as above"));
        }
        if site.links >= MOST_LINKS {
            return Some(cause.of_kind(CauseKind::Omitted).noting("; ask about it to go on"));
        }
        let causes = search(self, &Site { links: site.links + 1, ..site.clone() });
        if causes.is_empty() && !is_change && site.focus != Focus::Inputs {
            return None;
        }
        self.explained.insert(link);
        Some(cause.because(causes))
    }
}
