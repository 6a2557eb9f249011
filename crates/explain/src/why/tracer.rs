//! The state of a search for causes: what it has explained already, and how much work it may still do.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};

use terrane_config::Config;
use terrane_engine::{Context, Stage};
use terrane_model::{ModuleInstance, Plan};
use terrane_value::{Path, PathStep};

use super::cause::{Cause, CauseKind, Remembered};
use super::evaluations::Evaluations;
use super::finding::{Finding, MOST_SOUGHT, roots_of, shortlist};
use super::root::{Root, Standing};
use super::site::{Aspect, Focus, Site};
use super::telling::tell;
use crate::memory::Recollection;

/// A search gives up on a longer chain.
const MOST_LINKS: usize = 300;
/// How many expressions one answer may trace. Nested loops multiply.
const MOST_STEPS: usize = 100_000;
/// Nobody reads more suspects than these.
const MOST_SUSPECTS: usize = 100;

pub struct Tracer<'a> {
    pub context: &'a Context<'a>,
    pub config: &'a Config,
    pub plan: &'a Plan,
    pub stage: &'a Stage<'a>,
    pub evaluations: Evaluations<'a>,
    pub recollection: Recollection<'a>,
    pub occupied_modules: OnceCell<HashSet<ModuleInstance>>,
    explained: HashMap<Link, Option<Finding>>,
    steps: usize,
}

/// What a link in the tree explains. It is searched for only once.
#[derive(PartialEq, Eq, Hash)]
struct Link {
    kind: CauseKind,
    subject: String,
    path: Path,
    search: Option<(Focus, Aspect, bool)>,
}

impl<'a> Tracer<'a> {
    pub fn new(context: &'a Context<'a>, plan: &'a Plan, stage: &'a Stage<'a>) -> Tracer<'a> {
        let (evaluations, recollection) = (Evaluations::new(stage, plan), Recollection::new(context, plan));
        let (config, occupied_modules, explained) = (context.config, OnceCell::new(), HashMap::new());
        Tracer { context, config, plan, stage, evaluations, recollection, occupied_modules, explained, steps: 0 }
    }

    pub fn tell(&self, finding: &Finding) -> Cause {
        let remembered = match self.recollection.memory {
            None => Remembered::Nothing,
            Some(memory) if memory.is_partial => Remembered::Part,
            Some(_) => Remembered::All,
        };
        tell(finding, remembered)
    }

    /// Searches for what is unknown, and failing that for the objects that have changed.
    pub fn among_objects(&mut self, site: &Site, search: &impl Fn(&mut Self, &Site) -> Vec<Finding>) -> Vec<Finding> {
        let unknown = search(self, &site.seeking(Focus::Unknown));
        if unknown.is_empty() { search(self, &site.seeking(Focus::Changed)) } else { unknown }
    }

    /// Gives the number of steps that the last answer took.
    pub fn begin_another_answer(&mut self) -> usize {
        std::mem::take(&mut self.steps)
    }

    /// Counts one more traced expression, and says whether the answer can afford it.
    pub fn take_step(&mut self) -> bool {
        self.steps += 1;
        self.steps <= MOST_STEPS
    }

    /// Gives `finding` the causes that `search` finds. It is `None` if there are none, unless it is a change.
    pub fn link(
        &mut self,
        site: &Site,
        finding: Finding,
        path: &[PathStep],
        search: impl FnOnce(&mut Self, &Site) -> Vec<Finding>,
    ) -> Option<Finding> {
        // The reasons for an instance's change are the same whatever is sought.
        let (kind, subject) = (finding.line.kind, finding.line.subject.clone());
        let is_change = kind == CauseKind::Change;
        let sought = (!is_change).then_some((site.focus, site.aspect, site.conceals));
        let link = Link { kind, subject, path: Path::from(path.to_vec()), search: sought };
        if let Some(known) = self.explained.get(&link) {
            return known.clone();
        }
        if site.links >= MOST_LINKS {
            return Some(
                finding.of_kind(CauseKind::Omitted).noting("; ask about it to go on").standing(Standing::Guess),
            );
        }
        let causes = search(self, &Site { links: site.links + 1, ..site.clone() });
        let found = (is_change || !causes.is_empty()).then(|| finding.because(causes));
        self.explained.insert(link, found.clone());
        found
    }
}

/// Gathers the findings of many turns or instances.
#[derive(Default)]
pub struct Gathering {
    findings: Vec<Finding>,
    roots: Vec<Root>,
}

impl Gathering {
    /// Of suspects, it keeps those that say something new. It answers whether there is room for more.
    pub fn add(&mut self, site: &Site, findings: Vec<Finding>) -> bool {
        if site.focus != Focus::Inputs {
            self.findings.extend(findings);
            return self.findings.len() < MOST_SOUGHT;
        }
        let is_known = |root: &Root| self.roots.iter().any(|known| known.is_same_as(root) && known.line == root.line);
        let news: Vec<_> = findings.into_iter().filter(|finding| !finding.roots.iter().all(is_known)).collect();
        self.roots.extend(roots_of(&news));
        self.findings.extend(news);
        self.roots.len() <= MOST_SUSPECTS
    }

    pub fn finish(mut self, site: &Site) -> Vec<Finding> {
        if site.focus != Focus::Inputs {
            return shortlist(self.findings);
        }
        if self.roots.len() > MOST_SUSPECTS {
            self.findings.push(Finding::omission().standing(Standing::Guess));
        }
        self.findings
    }
}
