//! Which provisioners an apply would run, and which it would pass over without a word.

use std::collections::{BTreeMap, HashMap};

use terrane_config::{Config, Provisioner, RemovedTarget, Resource, When};
use terrane_diagnostic::Diagnostic;
use terrane_model::state::Object;
use terrane_model::{Action, InstanceAddress, Plan, ReplaceOrder, ResourceBlock, ResourceChange};

use crate::wording::{listed, shell_word};

/// Why a deleted object's destroy-time provisioners do not run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Skip {
    Tainted,
    Deposed,
    ReplacedCreateFirst,
    BlockGone,
    ProvisionersGone,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Finding {
    Skipped(Skip),
    Edited,
    RunsOnDestroy,
    RunsOnCreate,
}

/// The provisioners of a `resource` block, or of the `removed` block that stands for it.
#[derive(Clone, Copy)]
struct Declared<'a> {
    provisioners: &'a [Provisioner],
    resource: Option<&'a Resource>,
}

impl<'a> Declared<'a> {
    fn at(self, when: When) -> impl Iterator<Item = &'a Provisioner> {
        self.provisioners.iter().filter(move |provisioner| provisioner.when == when)
    }
}

pub fn advice(plan: &Plan, config: &Config) -> Vec<Diagnostic> {
    let removed = removed_blocks(config);
    let declared = |block: &ResourceBlock| match config.resource(block) {
        Some(resource) => Declared { provisioners: &resource.provisioners, resource: Some(resource) },
        None => Declared { provisioners: removed.get(block).copied().unwrap_or_default(), resource: None },
    };
    let mut found: BTreeMap<(ResourceBlock, Finding), Vec<&InstanceAddress>> = BTreeMap::new();
    for change in &plan.changes {
        let block = change.address.block();
        let object = plan.prior_state.object(&change.address, change.deposed);
        for finding in findings(change, object.map(|object| &**object), declared(&block)).into_iter().flatten() {
            found.entry((block.clone(), finding)).or_default().push(&change.address);
        }
    }

    let (mut advice, mut will_run) = (Vec::new(), Vec::new());
    for ((block, finding), instances) in &found {
        let declared = declared(block);
        match finding {
            Finding::Skipped(skip) => advice.push(skipped(block, *skip, instances, declared)),
            Finding::Edited => advice.push(edited(block, instances, declared)),
            Finding::RunsOnDestroy => will_run.push(running(block, instances, declared, When::Destroy)),
            Finding::RunsOnCreate => will_run.push(running(block, instances, declared, When::Create)),
        }
    }
    if !will_run.is_empty() {
        advice.push(Diagnostic::advice("Applying this plan runs provisioners").detail(listed(&will_run)));
    }
    advice
}

fn removed_blocks(config: &Config) -> HashMap<ResourceBlock, &[Provisioner]> {
    let blocks = config.nodes().flat_map(|node| node.module.removed.iter().map(move |removed| (&node.path, removed)));
    blocks
        .filter_map(|(path, removed)| {
            let RemovedTarget::Resource(relative) = &removed.from.value else { return None };
            let module = path.names().iter().chain(relative.module.names()).cloned().collect();
            Some((ResourceBlock { module, resource: relative.resource.clone() }, &*removed.provisioners))
        })
        .collect()
}

fn findings(change: &ResourceChange, object: Option<&Object>, declared: Declared<'_>) -> [Option<Finding>; 2] {
    let deleting = || on_delete(change, object?, declared);
    let creating = || declared.at(When::Create).next().map(|_| Finding::RunsOnCreate);
    match change.action {
        Action::Create => [creating(), None],
        Action::Replace(_) => [creating(), deleting()],
        Action::Delete => [deleting(), None],
        Action::NoOp | Action::Update => {
            [object.filter(|object| is_edited(object, declared)).map(|_| Finding::Edited), None]
        }
        Action::Read | Action::Forget => [None, None],
    }
}

fn on_delete(change: &ResourceChange, object: &Object, declared: Declared<'_>) -> Option<Finding> {
    let has_some = declared.at(When::Destroy).next().is_some();
    let had_some = object.provisioners.as_ref().is_some_and(|memory| memory.on_destroy);
    Some(Finding::Skipped(match change.action {
        _ if !has_some && !had_some => return None,
        _ if change.deposed.is_some() => Skip::Deposed,
        _ if object.tainted => Skip::Tainted,
        Action::Replace(ReplaceOrder::CreateFirst) => Skip::ReplacedCreateFirst,
        _ if has_some => return Some(Finding::RunsOnDestroy),
        _ if declared.resource.is_some() => Skip::ProvisionersGone,
        _ => Skip::BlockGone,
    }))
}

fn is_edited(object: &Object, declared: Declared<'_>) -> bool {
    let created_with = object.provisioners.as_ref().and_then(|memory| memory.created_with.as_deref());
    let differs = |(resource, fingerprint): (&Resource, _)| resource.provisioners_differ_from(fingerprint);
    declared.at(When::Create).next().is_some() && declared.resource.zip(created_with).is_some_and(differs)
}

fn running(block: &ResourceBlock, instances: &[&InstanceAddress], declared: Declared<'_>, when: When) -> String {
    let subject = match instances {
        [only] => only.to_string(),
        _ => format!("{block} ({} instances)", instances.len()),
    };
    let moment = if when == When::Create { "after creating" } else { "before destroying" };
    let kinds: Vec<&str> = declared.at(when).map(|provisioner| &*provisioner.kind.value).collect();
    format!("{moment} {subject}: {}", kinds.join(", "))
}

fn edited(block: &ResourceBlock, instances: &[&InstanceAddress], declared: Declared<'_>) -> Diagnostic {
    let flag = |address: &&InstanceAddress| format!("-replace={}", shell_word(address));
    let advice = Diagnostic::advice(format!("The edited provisioners of {block} will not run"))
        .detail("They were changed after the object was created, and run only when one is created.")
        .hint(format!("To run them, replace it:\n{}", listed(&instances.iter().map(flag).collect::<Vec<_>>())));
    at_first(advice, declared, When::Create)
}

fn skipped(block: &ResourceBlock, skip: Skip, instances: &[&InstanceAddress], declared: Declared<'_>) -> Diagnostic {
    let (reason, way_out) = match skip {
        Skip::Tainted => ("tainted objects skip them", "To run them, use `terrane untaint`, then -replace.".into()),
        Skip::Deposed => ("deposed objects skip them", "Do their work by hand before you apply.".into()),
        Skip::ReplacedCreateFirst => (
            "under create_before_destroy the old object is deposed, and deposed objects skip them",
            "Do their work by hand, or destroy the object with -target before you apply.".into(),
        ),
        Skip::ProvisionersGone => ("they are no longer in its block", "To run them, put them back.".into()),
        Skip::BlockGone => ("they went with its block", removed_block(block)),
    };
    let advice = Diagnostic::advice(format!("The destroy-time provisioners of {block} will not run"))
        .detail(format!("This plan deletes without them, because {reason}:\n{}", listed(instances)))
        .hint(way_out);
    at_first(advice, declared, When::Destroy)
}

fn removed_block(block: &ResourceBlock) -> String {
    let lines = [
        "removed {",
        &format!("  from = {block}"),
        "  lifecycle {",
        "    destroy = true",
        "  }",
        "  provisioner \"local-exec\" {",
        "    when    = destroy",
        "    command = \"YOUR COMMAND\"",
        "  }",
        "}",
    ];
    format!("To run them, put them in this block in the root module:\n{}", listed(&lines))
}

fn at_first(advice: Diagnostic, declared: Declared<'_>, when: When) -> Diagnostic {
    match declared.at(when).next() {
        Some(provisioner) => advice.at(&provisioner.span),
        None => advice,
    }
}
