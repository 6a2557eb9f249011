//! Which provisioners an apply would run, and which it would pass over without a word.

mod declared;
mod findings;
mod messages;

use std::collections::BTreeMap;

use terrane_config::{Config, When};
use terrane_diagnostic::Diagnostic;
use terrane_model::{InstanceAddress, Plan, ResourceBlock};

use declared::Declarations;
use findings::{Finding, findings};

pub fn advice(plan: &Plan, config: &Config) -> Vec<Diagnostic> {
    let declarations = Declarations::new(config);
    let mut advice = Vec::new();
    let mut runs = Vec::new();
    for ((block, finding), instances) in &instances_by_finding(plan, &declarations) {
        let declared = declarations.of(block);
        match finding {
            Finding::Skipped(reason) => advice.push(messages::skipped(block, instances, declared, *reason)),
            Finding::Edited => advice.push(messages::edited(block, instances, declared)),
            Finding::RunsOnDestroy => runs.push(messages::run(block, instances, declared, When::Destroy)),
            Finding::RunsOnCreate => runs.push(messages::run(block, instances, declared, When::Create)),
        }
    }
    if !runs.is_empty() {
        advice.push(messages::all_runs(&runs));
    }
    advice
}

fn instances_by_finding<'a>(
    plan: &'a Plan,
    declarations: &Declarations,
) -> BTreeMap<(ResourceBlock, Finding), Vec<&'a InstanceAddress>> {
    let mut instances = BTreeMap::<_, Vec<_>>::new();
    for change in &plan.changes {
        let block = change.address.block();
        let object = plan.prior_state.object(&change.address, change.deposed).map(|object| &**object);
        for finding in findings(change, object, declarations.of(&block)) {
            instances.entry((block.clone(), finding)).or_default().push(&change.address);
        }
    }
    instances
}
