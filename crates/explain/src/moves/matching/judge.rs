//! Says what a plan would do with a deleted object, were it that of a create, and whether the two are the same thing.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use terrane_engine::{Configured, Rehearsal, Trial, Trials};
use terrane_model::{InstanceAddress, Name, ResourceChange};
use terrane_value::{Marks, Path, Value};

use super::deletes::{Delete, DeleteId};
use crate::moves::resemblance::{argument_of, as_wording, rewords};

#[derive(Clone, Copy, PartialEq)]
pub enum Asking {
    Providers,
    /// For a plain plan, whose providers get no further call. Only an object that is described to the letter fits.
    Nobody,
}

pub enum Fitness {
    Kept,
    Updated {
        after: Value,
        arguments: Vec<Name>,
        /// The two share something that tells this object from others of its type.
        is_identified: bool,
    },
    Replaced {
        arguments: Vec<Name>,
        /// A value that forces it is known, and so does not just follow from another object that has no match.
        is_certain: bool,
    },
    /// It is not described to the letter, and its provider has not said what that means.
    Unclear,
}

/// It keeps its answers, since each round of a search asks much the same.
pub struct Judge {
    pub asking: Asking,
    fitnesses: HashMap<(InstanceAddress, Value, DeleteId), Rc<Fitness>>,
    reads: HashMap<(InstanceAddress, Value), Option<Value>>,
    /// For a root, a type and some paths: how many of its objects have which values there.
    censuses: HashMap<(usize, Name, Vec<Path>), Census>,
}

type Census = HashMap<Vec<Option<Value>>, usize>;

impl Judge {
    pub fn new(asking: Asking) -> Judge {
        Judge { asking, fitnesses: HashMap::new(), reads: HashMap::new(), censuses: HashMap::new() }
    }

    pub fn fitness(
        &mut self,
        rehearsal: &Rehearsal,
        instance: &Configured,
        id: DeleteId,
        delete: &Delete,
    ) -> Rc<Fitness> {
        let question = (instance.change.address.clone(), instance.config.clone(), id);
        if let Some(known) = self.fitnesses.get(&question) {
            return known.clone();
        }
        let fitness = Rc::new(match self.trial(rehearsal, instance, delete.change) {
            Some(Trial::Keeps) => Fitness::Kept,
            Some(Trial::Updates(after)) => Fitness::Updated {
                arguments: changed_arguments(instance, delete.change, &after),
                is_identified: self.is_identified(rehearsal, instance, delete, &after),
                after,
            },
            Some(Trial::Replaces(paths)) => replaced(instance, &paths),
            None => Fitness::Unclear,
        });
        self.fitnesses.insert(question, fitness.clone());
        fitness
    }

    /// Without an answer from the provider, an object that is described to the letter is taken to be kept.
    pub fn trial(&self, rehearsal: &Rehearsal, instance: &Configured, other: &ResourceChange) -> Option<Trial> {
        let answer = if self.asking == Asking::Providers { Trials(rehearsal).plan(instance, other) } else { None };
        answer.or_else(|| instance.differences(other).is_empty().then_some(Trial::Keeps))
    }

    pub fn read(&mut self, rehearsal: &Rehearsal, instance: &Configured) -> Option<Value> {
        let question = (instance.change.address.clone(), instance.config.clone());
        self.reads.entry(question).or_insert_with(|| Trials(rehearsal).read(instance)).clone()
    }

    /// Whether the two agree in words that someone chose, and that no other object of the type has. If the update
    /// rewords the object, only what cannot be updated counts: another description may well mean another key.
    fn is_identified(&mut self, rehearsal: &Rehearsal, instance: &Configured, delete: &Delete, after: &Value) -> bool {
        let object = delete.change.before.without_marks_deep(Marks::ALL);
        let mut paths = Trials(rehearsal).fixed_paths(instance, delete.change);
        if !rewords(&object, after) {
            let worded = instance.config.steps().filter(|(_, value)| as_wording(value).is_some());
            paths.extend(worded.map(|(step, _)| Path::from(vec![step])));
        }
        paths.retain(|path| {
            let configured = instance.config.get_path(path);
            configured.as_ref().is_some_and(has_wording) && configured == object.get_path(path)
        });
        paths.sort_by_cached_key(Path::to_string);
        paths.dedup();
        let is_chosen =
            |path: &Path| argument_of(path).is_some_and(|name| !Trials(rehearsal).is_default(instance, name));
        !paths.is_empty() && self.is_alone(delete, &paths) && paths.iter().any(is_chosen)
    }

    fn is_alone(&mut self, delete: &Delete, paths: &[Path]) -> bool {
        let type_name = &delete.change.address.resource.type_name;
        let values_of = |change: &ResourceChange| -> Vec<_> {
            paths.iter().map(|path| Some(change.before.get_path(path)?.without_marks_deep(Marks::ALL))).collect()
        };
        let census = self.censuses.entry((delete.root, type_name.clone(), paths.to_vec())).or_insert_with(|| {
            let mut census = Census::new();
            for change in delete.plan.changes.iter().filter(|change| change.address.resource.type_name == *type_name) {
                *census.entry(values_of(change)).or_default() += 1;
            }
            census
        });
        census.get(&values_of(delete.change)) == Some(&1)
    }
}

fn has_wording(value: &Value) -> bool {
    as_wording(value).is_some() || value.children().any(has_wording)
}

/// What the provider works out, such as `tags_all`, is named only if no argument changes.
fn changed_arguments(instance: &Configured, delete: &ResourceChange, after: &Value) -> Vec<Name> {
    let object = delete.before.without_marks_deep(Marks::ALL);
    let changed = after.entries().into_iter().flatten().filter(|(name, value)| object.get(name) != Some(value));
    let is_set = |name: &Name| instance.config.get(name).is_some_and(|value| !value.is_null());
    let (set, unset): (Vec<_>, Vec<_>) = changed.map(|(name, _)| name.clone()).partition(is_set);
    if set.is_empty() { unset } else { set }
}

/// The old SDK also names what only the new object would compute, which is no cause.
fn replaced(instance: &Configured, paths: &[Path]) -> Fitness {
    let configured = |path: &Path| instance.config.get_path(path).filter(|value| !value.is_null());
    let is_any_set = paths.iter().any(|path| configured(path).is_some());
    let causes = paths.iter().filter(|path| !is_any_set || configured(path).is_some());
    let arguments: BTreeSet<Name> = causes.clone().filter_map(argument_of).map(Name::from).collect();
    let is_certain = causes.map(configured).any(|value| value.is_none_or(|value| !value.has_unknown()));
    Fitness::Replaced { arguments: arguments.into_iter().collect(), is_certain }
}
