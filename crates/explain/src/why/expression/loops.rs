//! Follows a value into the turns of a loop or a `dynamic` block, and from their variables back into the collection.

use terrane_eval::{DynamicLoop, Setting, SettingRole};
use terrane_model::Name;
use terrane_syntax::{Expression, For, LoopHeader};
use terrane_value::{PathStep, Value};

use super::{after_first, first_position, prepended};
use crate::why::finding::Finding;
use crate::why::site::{Aspect, Binding, Focus, LoopElement, Site};
use crate::why::tracer::{Gathering, Tracer};
use crate::why::value_pair::ValuePair;

/// A search for inputs takes a longer loop as a whole, since its turns would all find the same.
const MOST_TURNS: usize = 50;

impl Tracer<'_> {
    pub(super) fn trace_for(
        &mut self,
        site: &Site,
        whole: &Expression,
        for_loop: &For,
        path: &[PathStep],
    ) -> Vec<Finding> {
        let header = &for_loop.header;
        let collection = self.evaluations.of(site, &header.collection);
        let has_few_turns = |it: &ValuePair| {
            it.planned.element_count().is_some_and(|turns| site.focus != Focus::Inputs || turns <= MOST_TURNS)
        };
        let Some(collection) = collection.filter(has_few_turns) else { return self.trace_uses(site, whole) };
        let turns: Vec<Site> =
            collection.planned.steps().map(|(step, _)| in_turn(site, header, &collection, step)).collect();

        let mut found = Gathering::default();
        if !path.is_empty() || site.aspect == Aspect::Value {
            let kept: Vec<&Site> = turns.iter().filter(|turn| !self.is_filtered_out(turn, for_loop)).collect();
            for (position, turn) in kept.into_iter().enumerate() {
                if !found.add(site, self.trace_turn(turn, for_loop, position, path)) {
                    break;
                }
            }
        }
        let mut findings = found.finish(site);
        if path.is_empty() {
            findings.extend(self.trace_shape(site, for_loop, &turns));
            return findings;
        }
        self.and_its_place(site, findings, |tracer| tracer.trace_shape(site, for_loop, &turns))
    }

    /// Follows what decides which turns add to the result, and under which keys.
    fn trace_shape(&mut self, site: &Site, for_loop: &For, turns: &[Site]) -> Vec<Finding> {
        let mut found = Gathering::default();
        found.add(site, self.trace_keys(site, [&for_loop.header.collection]));
        for turn in turns {
            let key = for_loop.key.iter().filter(|_| !self.is_filtered_out(turn, for_loop));
            let parts: Vec<_> = for_loop.condition.iter().chain(key).collect();
            if !found.add(site, self.trace_all(turn, parts)) {
                break;
            }
        }
        found.finish(site)
    }

    fn is_filtered_out(&self, turn: &Site, for_loop: &For) -> bool {
        let Some(condition) = &for_loop.condition else { return false };
        self.evaluations.choice(turn, condition).is_some_and(|condition| condition.as_bool() == Some(false))
    }

    /// Follows a turn that adds to the result, unless `path` leads to what another adds. `position` is where its
    /// element goes in a tuple.
    fn trace_turn(&mut self, turn: &Site, for_loop: &For, position: usize, path: &[PathStep]) -> Vec<Finding> {
        let is_on_the_path = match (path.first(), &for_loop.key) {
            (None, _) => true,
            (Some(step), Some(key)) => self.evaluations.key_may_be(turn, key, step),
            // A secret condition may have dropped any turn.
            (Some(_), None) => turn.conceals || first_position(path) == Some(position),
        };
        if !is_on_the_path {
            Vec::new()
        } else if for_loop.groups || path.is_empty() {
            // With `...`, the path goes on into a group of values, and not into this one.
            self.trace_all(turn, [&for_loop.value])
        } else {
            self.trace(turn, &for_loop.value, after_first(path))
        }
    }

    /// Follows an expression in a block, through each turn of the `dynamic` blocks around it.
    pub fn trace_setting(&mut self, site: &Site, setting: &Setting) -> Vec<Finding> {
        self.trace_inside(site, &setting.loops, setting)
    }

    fn trace_inside(&mut self, site: &Site, loops: &[DynamicLoop], setting: &Setting) -> Vec<Finding> {
        let Some((outermost, inner)) = loops.split_first() else {
            let aspect = if setting.role == SettingRole::ForEach { Aspect::Keys } else { Aspect::Value };
            return self.trace(&site.after(aspect), &setting.expression, &setting.path);
        };
        let Some(collection) = self.evaluations.of(site, &outermost.for_each) else { return Vec::new() };
        let mut found = Gathering::default();
        for (step, _) in collection.planned.steps() {
            let turn = in_dynamic_block(&site.feeding(&collection), outermost, &collection, step);
            if !found.add(site, self.trace_inside(&turn, inner, setting)) {
                break;
            }
        }
        found.finish(site)
    }

    /// Follows a loop's value back to its element of the collection. A loop's key leads nowhere.
    pub(super) fn trace_binding(&mut self, site: &Site, binding: &Binding, path: &[PathStep]) -> Vec<Finding> {
        let Some(element) = &binding.source else { return Vec::new() };
        let path = match path.split_first() {
            Some((first, _)) if element.is_iterator && first.name() == Some("key") => return Vec::new(),
            Some((_, inside)) if element.is_iterator => inside,
            _ => path,
        };
        let mut outside = site.clone();
        outside.bindings.truncate(element.outer_bindings);
        self.trace(&outside, &element.collection, &prepended(element.step.clone(), path))
    }
}

/// The site inside a loop, with its variables bound to the element at `step`.
fn in_turn(site: &Site, header: &LoopHeader, collection: &ValuePair, step: PathStep) -> Site {
    let mut turn = site.clone();
    if let Some(name) = &header.key_name {
        let key = key_of(collection, &step);
        turn.bindings.push(Binding { name: name.clone(), values: ValuePair::new(&key, &key), source: None });
    }
    let values = collection.child(&step);
    let (collection, outer_bindings) = (header.collection.clone(), site.bindings.len());
    let element = LoopElement { collection, step, outer_bindings, is_iterator: false };
    turn.bindings.push(Binding { name: header.value_name.clone(), values, source: Some(element) });
    turn
}

fn in_dynamic_block(site: &Site, dynamic: &DynamicLoop, collection: &ValuePair, step: PathStep) -> Site {
    let key = key_of(collection, &step);
    let iterator = |value| Value::object([(Name::from("key"), key.clone()), (Name::from("value"), value)]);
    let ValuePair { earlier, planned } = collection.child(&step);
    let values = ValuePair { earlier: earlier.map(iterator), planned: iterator(planned) };
    let (collection, outer_bindings) = (dynamic.for_each.clone(), site.bindings.len());
    let element = LoopElement { collection, step, outer_bindings, is_iterator: true };
    let mut turn = site.clone();
    turn.bindings.push(Binding { name: dynamic.iterator.clone(), values, source: Some(element) });
    turn
}

fn key_of(collection: &ValuePair, step: &PathStep) -> Value {
    let key = match step {
        PathStep::Attribute(name) => Value::string(name.clone()),
        PathStep::Index(key) => key.clone(),
    };
    key.with_marks(collection.planned.marks())
}
