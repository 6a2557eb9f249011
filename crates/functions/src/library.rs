//! The table of functions, and what they may know of their run.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use terrane_environment::Environment;
use terrane_eval::{Function, Functions};

use crate::{Witness, assumptions, collections, compression, formats, language, networks, numeric, system, text};

/// What functions may know of the run that calls them.
#[derive(Clone)]
pub struct Context {
    /// Relative paths start from its root.
    pub environment: Environment,
    /// What `plantimestamp` gives, in RFC 3339. Without one, as in validation, it gives an unknown.
    pub plan_timestamp: Option<String>,
    /// Whether `timestamp`, `uuid` and `bcrypt` give unknowns, as they must before apply.
    pub pure_only: bool,
    /// Whether the console's `type` is available.
    pub console: bool,
    /// Sees each read of the disk.
    pub witness: Option<Arc<dyn Witness>>,
}

impl Context {
    /// Outside any plan, and with every function giving its real result.
    pub fn new(environment: &Environment) -> Context {
        Context {
            environment: environment.clone(),
            plan_timestamp: None,
            pure_only: false,
            console: false,
            witness: None,
        }
    }
}

/// Every built-in function, by name.
pub struct Library {
    entries: FxHashMap<&'static str, Entry>,
}

pub(crate) struct Entry {
    pub function: Function,
    /// Functions that only explain what replaced them have none, and are never listed.
    pub description: Option<&'static str>,
}

impl Library {
    pub fn new(context: Context) -> Self {
        let context = Arc::new(context);
        let mut library = Self { entries: FxHashMap::default() };
        assumptions::define(&mut library);
        collections::define(&mut library);
        compression::define(&mut library);
        formats::define(&mut library);
        language::define(&mut library, &context);
        networks::define(&mut library);
        numeric::define(&mut library);
        system::define(&mut library, &context);
        text::define(&mut library);
        library
    }

    pub(crate) fn add(&mut self, name: &'static str, description: &'static str, function: Function) {
        self.entries.insert(name, Entry { function, description: Some(description) });
    }

    pub(crate) fn add_unlisted(&mut self, name: &'static str, function: Function) {
        self.entries.insert(name, Entry { function, description: None });
    }

    /// Each function's name, description and definition.
    pub(crate) fn listed(&self) -> impl Iterator<Item = (&'static str, &'static str, &Function)> {
        self.entries.iter().filter_map(|(name, entry)| Some((*name, entry.description?, &entry.function)))
    }
}

impl Functions for Library {
    fn get(&self, name: &str) -> Option<&Function> {
        self.entries.get(name).map(|entry| &entry.function)
    }

    fn names(&self) -> Vec<&str> {
        let mut names: Vec<_> = self.listed().map(|(name, ..)| name).collect();
        names.sort_unstable();
        names
    }
}
