//! One end of a move, as a pattern over absolute addresses.

use terrane_model::{
    InstanceAddress, InstanceKey, ModuleInstance, ModulePath, ModuleStep, Name, ResourceAddress, ResourceName, Target,
};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Part {
    Call(Name),
    Resource(ResourceName),
}

/// One step of a pattern. Without a key it is a wildcard, and matches any.
///
/// A wildcard sorts first, so a pattern's start bounds a range of addresses.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Segment {
    pub part: Part,
    pub key: Option<InstanceKey>,
}

impl Segment {
    pub fn overlaps(&self, other: &Segment) -> bool {
        self.part == other.part && (self.key.is_none() || other.key.is_none() || self.key == other.key)
    }
}

pub fn of_module(module: &ModuleInstance) -> Vec<Segment> {
    module
        .steps()
        .iter()
        .map(|step| Segment { part: Part::Call(step.name.clone()), key: Some(step.key.clone()) })
        .collect()
}

pub fn of_instance(address: &InstanceAddress) -> Vec<Segment> {
    let mut segments = of_module(&address.module);
    segments.push(Segment { part: Part::Resource(address.resource.clone()), key: Some(address.key.clone()) });
    segments
}

/// Both ends of a block in `module`. A key on either end makes both of them single instances.
pub fn of_ends(module: &ModulePath, from: &Target, to: &Target) -> [Vec<Segment>; 2] {
    let mut ends = [of_target_in(module, from), of_target_in(module, to)];
    let has_no_key = |end: &Vec<Segment>| end.last().is_some_and(|last| last.key == Some(InstanceKey::None));
    if ends.iter().all(has_no_key) {
        for last in ends.iter_mut().filter_map(|end| end.last_mut()) {
            last.key = None;
        }
    }
    ends
}

/// A target that is relative to a module, in every instance of that module.
fn of_target_in(module: &ModulePath, target: &Target) -> Vec<Segment> {
    let every_instance = module.names().iter().map(|name| Segment { part: Part::Call(name.clone()), key: None });
    let relative = match target {
        Target::Module(module) => of_module(module),
        Target::Resource(address) => of_instance(&address.instance(InstanceKey::None)),
        Target::Instance(address) => of_instance(address),
    };
    every_instance.chain(relative).collect()
}

/// The names of a pattern, without its keys.
pub fn parts_of(pattern: &[Segment]) -> Vec<Part> {
    pattern.iter().map(|segment| segment.part.clone()).collect()
}

/// Whether a pattern ends in all the instances of a block or a call.
pub fn is_whole(pattern: &[Segment]) -> bool {
    pattern.last().is_some_and(|last| last.key.is_none())
}

/// Whether something that `inner` matches could lie at or below what `outer` matches.
pub fn covers(outer: &[Segment], inner: &[Segment]) -> bool {
    outer.len() <= inner.len() && outer.iter().zip(inner).all(|(outer, inner)| outer.overlaps(inner))
}

/// Whether `inner` names a proper part of `outer`.
pub fn encloses(outer: &[Segment], inner: &[Segment]) -> bool {
    covers(outer, inner) && (outer.len() < inner.len() || (is_whole(outer) && !is_whole(inner)))
}

/// Reads a wildcard as no key.
pub fn to_target(segments: &[Segment]) -> Target {
    let key = |segment: &Segment| segment.key.clone().unwrap_or_default();
    let call = |segment: &Segment| match &segment.part {
        Part::Call(name) => Some(ModuleStep { name: name.clone(), key: key(segment) }),
        Part::Resource(_) => None,
    };
    let module = segments.iter().filter_map(call).collect();
    match segments.last() {
        Some(last @ Segment { part: Part::Resource(resource), .. }) => {
            ResourceAddress { module, resource: resource.clone() }.instance(key(last)).into()
        }
        _ => Target::Module(module),
    }
}
