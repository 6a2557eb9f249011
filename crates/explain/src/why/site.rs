//! Where a trace stands in the configuration, and what it seeks there.

use terrane_engine::Each;
use terrane_model::{InstanceKey, ModuleInstance, Name};
use terrane_syntax::{Expression, is_identifier};
use terrane_value::{Path, PathStep, Value};

use super::value_pair::ValuePair;
use crate::memory::Item;

#[derive(Clone)]
pub struct Site {
    pub module: ModuleInstance,
    pub focus: Focus,
    pub aspect: Aspect,
    /// The value ends up in a secret, so it is one, whatever its own marks.
    pub conceals: bool,
    pub instance: InstanceScope,
    /// The variables of the loops around the expression, outermost first.
    pub bindings: Vec<Binding>,
    /// How many links lie between the question and this site.
    pub links: usize,
}

/// Which parts of an expression are followed.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Focus {
    /// Those that are known only after the apply.
    Unknown,
    /// Those that come out differently in the two evaluations.
    Changed,
    /// All of them, down to the variables and the expressions that the last apply's memory does not rule out.
    Inputs,
}

/// What about a value is being explained.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Aspect {
    Value,
    /// Which keys or how many elements it has, whatever they hold.
    Keys,
}

/// What `count` and `each` stand for. The default is for a site outside any block.
#[derive(Clone, Default)]
pub struct InstanceScope {
    pub earlier: Each,
    pub planned: Each,
    /// The block's `count`, `for_each` or `enabled`, and the instance's key in it.
    pub origin: Option<(Expression, InstanceKey)>,
    /// The item that this expression is.
    pub item: Option<Item>,
}

/// A variable of a loop.
#[derive(Clone)]
pub struct Binding {
    pub name: Name,
    pub values: ValuePair,
    /// The loop's value has a source, and its key has none.
    pub source: Option<LoopElement>,
}

#[derive(Clone)]
pub struct LoopElement {
    pub collection: Expression,
    pub step: PathStep,
    /// How many of the site's bindings the collection sees.
    pub outer_bindings: usize,
    /// The iterator of a `dynamic` block has the element as its `value`.
    pub is_iterator: bool,
}

impl Site {
    pub fn new(module: ModuleInstance) -> Site {
        Site {
            module,
            focus: Focus::Inputs,
            aspect: Aspect::Value,
            conceals: false,
            instance: InstanceScope::default(),
            bindings: Vec::new(),
            links: 0,
        }
    }

    /// The same search, outside any block or loop.
    pub fn in_module(&self, module: &ModuleInstance) -> Site {
        let Site { focus, aspect, conceals, links, .. } = *self;
        Site { focus, aspect, conceals, links, ..Site::new(module.clone()) }
    }

    pub fn seeking(&self, focus: Focus) -> Site {
        Site { focus, ..self.clone() }
    }

    pub fn after(&self, aspect: Aspect) -> Site {
        Site { aspect, ..self.clone() }
    }

    /// The site of what supplies these values. It conceals if they hold a secret.
    pub fn feeding(&self, values: &ValuePair) -> Site {
        Site { conceals: self.conceals || values.hold_a_secret(), ..self.clone() }
    }

    /// Why an object changes is no secret, even if one of its attributes goes into one.
    pub fn in_the_open(&self) -> Site {
        Site { conceals: false, ..self.clone() }
    }

    /// Goes along `path` into the values, and gives the site, the path and the values with which the search goes on.
    /// It is `None` if nothing there is sought.
    pub fn enter<'p>(&self, whole: &ValuePair, path: &'p [PathStep]) -> Option<(Site, &'p [PathStep], ValuePair)> {
        let reached = whole.reachable(path);
        let values = whole.at(reached);
        // What is not there is explained by the keys of what would hold it.
        let missing = path.get(reached.len());
        let is_about_keys = values.has_keys() && (missing.is_some() || self.aspect == Aspect::Keys);
        let is_sought = match self.focus {
            Focus::Unknown => !is_about_keys && values.planned.has_unknown(),
            Focus::Changed if is_about_keys => match missing {
                Some(step) => values.only_one_has(step),
                None => values.keys_differ(),
            },
            Focus::Changed => values.differ(),
            Focus::Inputs => true,
        };
        let aspect = if is_about_keys { Aspect::Keys } else { Aspect::Value };
        is_sought.then(|| (Site { aspect, ..self.feeding(&values) }, reached, values))
    }

    /// The path as a user would write it. None of it is shown on the way into a secret, of which keys may be a part.
    pub fn shown(&self, path: &[PathStep]) -> Path {
        if self.conceals {
            return Path::new();
        }
        let as_written = |step: &PathStep| match step {
            PathStep::Attribute(name) if !is_identifier(name) => PathStep::index(Value::string(name.clone())),
            step => step.clone(),
        };
        path.iter().map(as_written).collect()
    }
}
