//! Suggests `moved` blocks for the objects that a plan destroys at one address and creates at another.

mod blocks;
mod deletes;
mod likeness;
mod matching;

use std::collections::{BTreeMap, BTreeSet};

use terrane_config::Config;
use terrane_diagnostic::Diagnostic;
use terrane_engine::{Context, Stage};
use terrane_model::{InstanceAddress, Plan, PlanMode, ResourceBlock};

use crate::wording::listed;
use blocks::moved_blocks;
pub(super) use deletes::Deletes;
use matching::{Ambiguity, Matching};

/// What `plan -suggest-moves` writes and reports.
#[derive(Default)]
pub struct Suggestions {
    /// The text of a configuration file. It is empty if there is nothing to suggest.
    pub file: String,
    /// How many `moved` blocks the file has.
    pub blocks: usize,
    /// How many instances they save from being destroyed and created.
    pub instances: usize,
    /// The old and the new addresses of those.
    pub addresses: BTreeSet<InstanceAddress>,
    /// Advice on the creates that fit some delete, but not one to one.
    pub ambiguities: Vec<Diagnostic>,
}

pub fn suggest_moves(context: &Context, plan: &Plan) -> Suggestions {
    let deletes = Deletes::new(plan);
    if deletes.is_empty() || plan.options.mode != PlanMode::Normal || plan.errored {
        return Suggestions::default();
    }
    let Some(stage) = Stage::new(context, plan) else { return Suggestions::default() };
    let matching = Matching::find(&stage, plan, deletes);
    let pairs = matching.pairs();
    let blocks = moved_blocks(context.config, plan, &pairs);
    Suggestions {
        file: blocks.join("\n"),
        blocks: blocks.len(),
        instances: pairs.len(),
        addresses: pairs.iter().flat_map(|pair| [pair.old.clone(), pair.new.clone()]).collect(),
        ambiguities: ambiguity_advice(context.config, matching.ambiguities()),
    }
}

fn ambiguity_advice(config: &Config, ambiguities: BTreeMap<ResourceBlock, Ambiguity>) -> Vec<Diagnostic> {
    let mut all_advice = Vec::new();
    for (block, ambiguity) in ambiguities {
        let mut advice = Diagnostic::advice(format!("The move to {block} is ambiguous"))
            .detail(format!(
                "No block is suggested for:\n{}\nThese objects fit, but not one to one:\n{}",
                listed(ambiguity.creates),
                listed(ambiguity.deletes.iter())
            ))
            .hint("If you know which is which, write the `moved` blocks yourself.");
        if let Some(resource) = config.resource(&block) {
            advice = advice.at(&resource.span);
        }
        all_advice.push(advice);
    }
    all_advice
}
