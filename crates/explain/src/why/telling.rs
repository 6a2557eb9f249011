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
    let mut teller = Teller { roots, certain, remembered, told: HashSet::new() };
    let mut answer = teller.cause(finding, Position { links: 0, is_aside: false }, Vec::from_iter(0..followed));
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
    remembered: Remembered,
    /// The findings whose causes are in the tree already, as far as they lead to these roots.
    told: HashSet<(*const Finding, Goals)>,
}

/// The roots that a branch is to lead to, by their places in the ranking.
type Goals = Vec<usize>;

#[derive(Clone, Copy)]
struct Position {
    links: usize,
    is_aside: bool,
}

impl Teller<'_> {
    fn cause(&mut self, finding: &Finding, position: Position, goals: Goals) -> Cause {
        let position = Position { is_aside: position.is_aside || finding.is_aside, ..position };
        let line = &finding.line;
        if finding.below.is_empty() {
            return self.leaf(finding, goals.last().filter(|_| !position.is_aside));
        }
        // Why that object changes is another question.
        if position.is_aside && line.kind == CauseKind::Change {
            return plain(line);
        }
        if self.told.contains(&(finding.below.as_ptr(), goals.clone())) {
            return Cause {
                kind: CauseKind::Repeated,
                statement: format!("{}, as above", line.statement),
                ..plain(line)
            };
        }
        if position.links >= MOST_LINKS {
            let causes = goals.into_iter().map(|goal| self.root(goal)).collect();
            let statement = format!("{}; ask about it to go on", line.statement);
            return Cause { kind: CauseKind::Omitted, statement, causes, ..plain(line) };
        }
        let below = self.worth_telling(finding, position, &goals);
        let passes_on = position.links > 0 && passes_on(line, &below);
        if !passes_on {
            self.told.insert((finding.below.as_ptr(), goals));
        }
        let deeper = Position { links: position.links + 1, ..position };
        let causes = below.into_iter().map(|(cause, goals)| self.cause(cause, deeper, goals)).collect();
        Cause { passes_on, causes, ..plain(line) }
    }

    fn leaf(&self, finding: &Finding, goal: Option<&usize>) -> Cause {
        match goal.map(|goal| self.root(*goal)) {
            Some(root) if finding.line.statement.starts_with(&root.statement) => {
                Cause { statement: finding.line.statement.clone(), ..root }
            }
            Some(root) => root,
            None => plain(&finding.line),
        }
    }

    /// The change that was asked about shows all its arguments. Below those, the shortest way to each root is enough.
    fn worth_telling<'f>(&self, finding: &'f Finding, position: Position, goals: &Goals) -> Vec<(&'f Finding, Goals)> {
        let leads_there = |cause: &Finding, goal: &usize| cause.leads_to(self.roots[*goal]);
        let with_goals = |cause| (cause, goals.iter().copied().filter(|goal| leads_there(cause, goal)).collect());
        let mut below: Vec<(&Finding, Goals)> = finding.below.iter().map(with_goals).collect();
        if position.is_aside {
            return below;
        }
        if position.links == 0 && finding.line.kind == CauseKind::Change {
            below.retain(|(cause, goals)| !goals.is_empty() || !cause.below.is_empty() || cause.roots.is_empty());
            return below;
        }
        let mut by_height: Vec<_> = below.iter_mut().collect();
        by_height.sort_by_key(|(cause, _)| cause.height);
        let mut reached = HashSet::new();
        for (_, goals) in by_height {
            goals.retain(|goal| reached.insert(*goal));
        }
        below.retain(|(_, goals)| !goals.is_empty());
        below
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

fn passes_on(line: &Line, below: &[(&Finding, Goals)]) -> bool {
    let is_named_value = matches!(line.kind, CauseKind::Variable | CauseKind::Local | CauseKind::Output);
    let [(only, _)] = below else { return false };
    is_named_value && line.about_value.is_some() && line.about_value == only.line.about_value
}

fn plain(line: &Line) -> Cause {
    let Line { kind, subject, statement, span, lead, .. } = line.clone();
    let (certainty, rank, remembered) = (None, None, None);
    Cause { kind, subject, statement, span, certainty, rank, passes_on: false, remembered, causes: Vec::new(), lead }
}
