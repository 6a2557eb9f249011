//! The blocks that no state holds, and that each walk evaluates afresh: ephemeral resources, actions and lists.

use std::sync::{Arc, OnceLock};

use terrane_config::Resource;
use terrane_diagnostic::{OrReport, Reported};
use terrane_model::InstanceKey;
use terrane_value::{Type, Value};

use crate::evaluation::{Each, Frame, gather};
use crate::graph::{Block, Declaration};
use crate::instance::Instance;
use crate::pacing::Purpose;
use crate::schedule::{Batch, LaneId, Remaining};
use crate::walk::Walk;

type ValueOf<'w> = Box<dyn Fn(&Instance, &Resource) -> Result<Value, Reported> + Send + Sync + 'w>;

/// The instances of one block, which are evaluated side by side.
struct Unstored<'w> {
    walk: &'w Walk<'w>,
    block: &'w Block<'w>,
    config: &'w Resource,
    value_of: ValueOf<'w>,
    /// The frames in which the instances are known, each with how many of `parts` are its own.
    frames: Vec<(&'w Frame, usize)>,
    parts: Vec<Part<'w>>,
}

struct Part<'w> {
    frame: &'w Frame,
    key: InstanceKey,
    each: Each,
    value: OnceLock<Value>,
}

/// Lists the instances of a block. Once they all have their values, the block gets its own in each frame.
pub fn start_instances<'w>(
    walk: &'w Walk<'w>,
    block: &'w Block<'w>,
    value_of: impl Fn(&Instance, &Resource) -> Result<Value, Reported> + Send + Sync + 'w,
) -> Result<Remaining<'w>, Reported> {
    let Declaration::Declared(config) = block.declaration else { return Ok(Remaining::Nothing) };
    let value_of = Box::new(value_of);
    let mut batch = Unstored { walk, block, config, value_of, frames: Vec::new(), parts: Vec::new() };
    for frame in walk.values().frames_of(block.node) {
        let instances = walk.instances(frame, &config.repetition).or_report(walk.sink)?;
        let Some(instances) = instances.filter(|_| !walk.gaps().is_idle(block.provider_node)) else {
            walk.note_gap(block.node);
            walk.values().set(block.node, frame, Value::unknown(Type::Dynamic));
            continue;
        };
        batch.frames.push((frame, instances.len()));
        batch.parts.extend(instances.into_iter().map(|(key, each)| Part { frame, key, each, value: OnceLock::new() }));
    }
    walk.conditions.tally.reach(block.node);
    Ok(Remaining::Parts(Arc::new(batch)))
}

impl Batch for Unstored<'_> {
    fn parts(&self) -> usize {
        self.parts.len()
    }

    fn run(&self, part: usize) -> Result<(), Reported> {
        let Part { frame, key, each, value } = &self.parts[part];
        let instance = Instance::declared(self.walk, self.block, frame, key.clone(), each.clone())?;
        let found = (self.value_of)(&instance, self.config)?;
        value.get_or_init(|| found);
        Ok(())
    }

    fn lane(&self) -> Option<LaneId> {
        self.walk.lane(self.block, Purpose::Other)
    }

    fn finish(&self) {
        let mut parts = self.parts.iter();
        for &(frame, count) in &self.frames {
            let own = parts.by_ref().take(count);
            let values: Vec<_> = own.filter_map(|part| Some((part.key.clone(), part.value.get()?.clone()))).collect();
            self.walk.values().set(self.block.node, frame, gather(&self.config.repetition, values));
        }
    }
}
