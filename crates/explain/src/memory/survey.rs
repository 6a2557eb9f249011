//! The items of a configuration that matter to its objects and outputs, each with its digest if it may have one.

use rustc_hash::{FxHashMap, FxHashSet};
use terrane_config::{Config, local_folder};
use terrane_model::ModulePath;

use super::item::Item;
use super::reach::Reads;

#[derive(Default)]
pub struct Survey {
    entries: FxHashMap<Item, Entry>,
    /// What is secret, or feeds what is.
    secrets: FxHashSet<Item>,
}

pub struct Entry {
    pub digest: u64,
    /// Text that only refers to others gives nothing away.
    pub has_literal: bool,
    pub reads: Reads,
    pub secrecy: Secrecy,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Secrecy {
    None,
    /// It is sensitive, but goes into the state as it is, so what it reads is no more secret for that.
    OwnText,
    /// So is all that it reads.
    Whole,
}

impl Survey {
    pub fn of(entries: FxHashMap<Item, Entry>) -> Survey {
        let survey = Survey { entries, secrets: FxHashSet::default() };
        let mut sources = Vec::new();
        for (item, entry) in &survey.entries {
            sources.extend(&entry.reads.made_sensitive);
            if entry.secrecy == Secrecy::Whole {
                sources.push(item);
            }
        }
        let secrets = survey.with_all_read(sources).into_iter().cloned().collect();
        Survey { secrets, ..survey }
    }

    /// It has none if it does not matter, or must not be digested.
    pub fn digest(&self, item: &Item) -> Option<u64> {
        let entry = self.entries.get(item)?;
        let is_secret = entry.secrecy != Secrecy::None || self.secrets.contains(item);
        if is_secret && entry.has_literal { None } else { Some(entry.digest) }
    }

    pub fn items(&self) -> impl Iterator<Item = &Item> {
        self.entries.keys()
    }

    pub fn feeds_a_secret(&self, item: &Item) -> bool {
        self.secrets.contains(item)
    }

    /// A plan does not say who read a file. So if a secret may have, no file has a digest.
    pub fn may_digest_files(&self) -> bool {
        let is_secret = |item, entry: &Entry| entry.secrecy != Secrecy::None || self.secrets.contains(item);
        !self.entries.iter().any(|(item, entry)| entry.reads.reads_files && is_secret(item, entry))
    }

    /// These items, and all that they read.
    pub fn with_all_read<'s>(&'s self, items: impl IntoIterator<Item = &'s Item>) -> FxHashSet<&'s Item> {
        let mut reached = FxHashSet::default();
        let mut pending: Vec<&Item> = items.into_iter().collect();
        while let Some(item) = pending.pop() {
            if reached.insert(item)
                && let Some(entry) = self.entries.get(item)
            {
                pending.extend(&entry.reads.items);
            }
        }
        reached
    }
}

/// A package is the outermost module around `module`, or itself, that comes from elsewhere than a local folder.
pub fn package_of(config: &Config, module: &ModulePath) -> Option<ModulePath> {
    let is_fetched = |path: &ModulePath| {
        let source = config.node(path).and_then(|node| node.source.as_ref());
        source.is_some_and(|source| local_folder("".as_ref(), &source.value).is_none())
    };
    std::iter::successors(Some(module.clone()), |path| Some(path.parent()?.0)).filter(is_fetched).last()
}
