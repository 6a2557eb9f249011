//! Where a trace stands in the configuration, and what it seeks there.

use terrane_engine::Each;
use terrane_model::{InstanceKey, ModuleInstance, Name};
use terrane_syntax::{Expression, is_identifier};
use terrane_value::{Path, PathStep, Value};

use super::cause::Cause;
use super::value_pair::ValuePair;

#[derive(Clone)]
pub struct Site {
    pub module: ModuleInstance,
    pub focus: Focus,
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
    /// All of them, down to variables and literals.
    Inputs,
}

/// What `count` and `each` stand for. The default is for a site outside any block.
#[derive(Clone, Default)]
pub struct InstanceScope {
    pub earlier: Each,
    pub planned: Each,
    /// The block's `count`, `for_each` or `enabled`, and the instance's key in it.
    pub origin: Option<(Expression, InstanceKey)>,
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
}

impl Site {
    pub fn new(module: ModuleInstance) -> Site {
        Site {
            module,
            focus: Focus::Inputs,
            conceals: false,
            instance: InstanceScope::default(),
            bindings: Vec::new(),
            links: 0,
        }
    }

    /// The same search, outside any block or loop.
    pub fn in_module(&self, module: &ModuleInstance) -> Site {
        Site { focus: self.focus, conceals: self.conceals, links: self.links, ..Site::new(module.clone()) }
    }

    pub fn seeking(&self, focus: Focus) -> Site {
        Site { focus, ..self.clone() }
    }

    /// The site of what supplies these values. It conceals if they hold a secret.
    pub fn feeding(&self, values: &ValuePair) -> Site {
        Site { conceals: self.conceals || values.hold_a_secret(), ..self.clone() }
    }

    /// Why an object changes is no secret, even if one of its attributes goes into one.
    pub fn in_the_open(&self) -> Site {
        Site { conceals: false, ..self.clone() }
    }

    pub fn follows(&self, values: &ValuePair) -> bool {
        match self.focus {
            Focus::Unknown => values.planned.has_unknown(),
            Focus::Changed => values.differ(),
            Focus::Inputs => true,
        }
    }

    /// Makes a possible root of something that has the same value in both evaluations, if inputs are sought.
    pub fn input(&self, cause: Cause) -> Option<Cause> {
        if self.focus == Focus::Inputs { Some(cause.possible()) } else { None }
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
