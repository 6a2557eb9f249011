//! Makes a short tree of what a trace has found: one way to each root, and nothing twice.

use std::cmp::Reverse;
use std::collections::HashSet;

use super::cause::{Cause, CauseKind, Certainty, Remembered};
use super::finding::{Finding, Line};
use super::root::{Root, Standing};

/// A longer chain is cut, and the reader is told where to ask again.
const MOST_LINKS: usize = 60;
/// Less likely suspects are listed without the way to them.
const MOST_SUSPECTS_FOLLOWED: usize = 3;

pub fn tell(finding: &Finding, remembered: Remembered) -> Cause {
    let mut roots: Vec<&Root> = finding.roots.iter().collect();
    roots.sort_by_key(|root| Reverse((root.standing, root.likelihood)));
    let certain = roots.iter().filter(|root| root.standing == Standing::Certain).count();
    let followed = roots.len().min(certain + MOST_SUSPECTS_FOLLOWED);
    let mut teller = Teller { roots, certain, followed, remembered, told: HashSet::new() };
    let mut answer = teller.cause(finding, Position { links: 0, is_aside: false });
    let unfollowed: Vec<_> = (followed..teller.roots.len()).map(|position| teller.root(position)).collect();
    if !unfollowed.is_empty() {
        let more = Finding::new(CauseKind::Omitted, "the way", "from the less likely inputs is left out");
        answer.causes.push(Cause { causes: unfollowed, ..plain(&more.line) });
    }
    let had_to_ask = teller.roots.len() > certain;
    Cause { remembered: had_to_ask.then_some(remembered), ..answer }
}

struct Teller<'f> {
    /// The certain ones, and then the others by rank.
    roots: Vec<&'f Root>,
    certain: usize,
    /// How many of the roots the tree leads to.
    followed: usize,
    remembered: Remembered,
    /// The findings whose causes are in the tree already.
    told: HashSet<*const Finding>,
}

#[derive(Clone, Copy)]
struct Position {
    links: usize,
    is_aside: bool,
}

impl Teller<'_> {
    fn cause(&mut self, finding: &Finding, position: Position) -> Cause {
        let position = Position { is_aside: position.is_aside || finding.is_aside, ..position };
        let line = &finding.line;
        if finding.below.is_empty() {
            return self.leaf(finding, position);
        }
        // Why that object changes is another question.
        if position.is_aside && line.kind == CauseKind::Change {
            return plain(line);
        }
        if self.told.contains(&finding.below.as_ptr()) {
            return Cause {
                kind: CauseKind::Repeated,
                statement: format!("{}, as above", line.statement),
                ..plain(line)
            };
        }
        if position.links >= MOST_LINKS {
            let causes = self.followed_roots(finding).into_iter().map(|position| self.root(position)).collect();
            let statement = format!("{}; ask about it to go on", line.statement);
            return Cause { kind: CauseKind::Omitted, statement, causes, ..plain(line) };
        }
        let below = self.worth_telling(finding, position);
        let passes_on = position.links > 0 && passes_on(line, &below);
        if !passes_on {
            self.told.insert(finding.below.as_ptr());
        }
        let deeper = Position { links: position.links + 1, ..position };
        let causes = below.into_iter().map(|cause| self.cause(cause, deeper)).collect();
        Cause { passes_on, causes, ..plain(line) }
    }

    fn leaf(&self, finding: &Finding, position: Position) -> Cause {
        let position = self.followed_roots(finding).pop().filter(|_| !position.is_aside);
        match position.map(|position| self.root(position)) {
            Some(root) if finding.line.statement.starts_with(&root.statement) => {
                Cause { statement: finding.line.statement.clone(), ..root }
            }
            Some(root) => root,
            None => plain(&finding.line),
        }
    }

    /// The change that was asked about shows all its arguments. Below those, the shortest way to each root is enough.
    fn worth_telling<'f>(&self, finding: &'f Finding, position: Position) -> Vec<&'f Finding> {
        if position.is_aside || (position.links == 0 && finding.line.kind == CauseKind::Change) {
            let is_told = |cause: &&Finding| {
                position.is_aside
                    || !cause.below.is_empty()
                    || cause.roots.is_empty()
                    || !self.followed_roots(cause).is_empty()
            };
            return finding.below.iter().filter(is_told).collect();
        }
        let mut by_height: Vec<_> = finding.below.iter().enumerate().collect();
        by_height.sort_by_key(|(_, cause)| cause.height);
        let mut reached = HashSet::new();
        by_height.retain(|(_, cause)| {
            let known = reached.len();
            reached.extend(self.followed_roots(cause));
            reached.len() > known
        });
        by_height.sort_by_key(|(written, _)| *written);
        by_height.into_iter().map(|(_, cause)| cause).collect()
    }

    fn followed_roots(&self, finding: &Finding) -> Vec<usize> {
        (0..self.followed).filter(|position| finding.leads_to(self.roots[*position])).collect()
    }

    fn root(&self, position: usize) -> Cause {
        let root = self.roots[position];
        if position < self.certain {
            return Cause { certainty: Some(Certainty::Certain), ..plain(&root.line) };
        }
        let mut cause = plain(&root.line);
        let has_changed = root.standing == Standing::Changed && self.remembered == Remembered::All;
        if let Some(statement) = root.if_in_doubt.as_ref().filter(|_| !has_changed) {
            cause.statement = statement.to_string();
        }
        Cause { certainty: Some(Certainty::Possible), rank: Some(position - self.certain + 1), ..cause }
    }
}

fn passes_on(line: &Line, below: &[&Finding]) -> bool {
    let is_named_value = matches!(line.kind, CauseKind::Variable | CauseKind::Local | CauseKind::Output);
    let [only] = below else { return false };
    is_named_value && line.about_value.is_some() && line.about_value == only.line.about_value
}

fn plain(line: &Line) -> Cause {
    let Line { kind, subject, statement, span, lead, .. } = line.clone();
    let (certainty, rank, remembered) = (None, None, None);
    Cause { kind, subject, statement, span, certainty, rank, passes_on: false, remembered, causes: Vec::new(), lead }
}
