//! One digest stands for two that mostly go together: a variable's declaration, and the mark that its call has set it.

use rustc_hash::FxHashSet;
use terrane_model::state::Memory;

use super::digest::Digester;
use super::item::Item;
use super::survey::Survey;

struct Pair {
    declaration: u64,
    mark: u64,
    both: u64,
}

fn pairs<'a>(survey: &'a Survey, digester: &'a Digester) -> impl Iterator<Item = Pair> + 'a {
    survey.items().filter_map(|item| {
        let Item::Declaration(module, name) = item else { return None };
        let (declaration, argument) = (survey.digest(item)?, Item::Argument(module.clone(), name.clone()));
        let both = digester.of_word(&argument, &declaration.to_string());
        Some(Pair { declaration, mark: digester.mark(&argument), both })
    })
}

pub fn folded(survey: &Survey, digester: &Digester, digests: Vec<u64>) -> Vec<u64> {
    let given = FxHashSet::from_iter(digests);
    let (mut replaced, mut kept) = (FxHashSet::default(), Vec::new());
    for Pair { declaration, mark, both } in pairs(survey, digester).filter(|pair| given.contains(&pair.declaration)) {
        if given.contains(&mark) {
            replaced.extend([declaration, mark]);
            kept.push(both);
        } else {
            // Another call of the folder may set it, and be gone by the next plan.
            kept.push(declaration);
        }
    }
    kept.extend(given.difference(&replaced));
    kept
}

/// A memory, with the digests that were folded into others.
pub struct Unfolded<'a> {
    memory: &'a Memory,
    implied: FxHashSet<u64>,
}

impl<'a> Unfolded<'a> {
    pub fn of(memory: &'a Memory, survey: &Survey, digester: &Digester) -> Unfolded<'a> {
        let held = pairs(survey, digester).filter(|pair| memory.holds(pair.both));
        Unfolded { memory, implied: held.flat_map(|pair| [pair.declaration, pair.mark]).collect() }
    }

    pub fn holds(&self, digest: u64) -> bool {
        self.implied.contains(&digest) || self.memory.holds(digest)
    }
}
