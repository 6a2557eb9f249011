//! Puts each finding about provisioners into words.

use terrane_config::When;
use terrane_diagnostic::{Diagnostic, counted, shell_word};
use terrane_model::{InstanceAddress, ResourceBlock};

use super::declared::Declared;
use super::findings::SkipReason;
use crate::wording::listed;

/// One line of [`all_runs`].
pub fn run(block: &ResourceBlock, instances: &[&InstanceAddress], declared: Declared, when: When) -> String {
    let subject = match instances {
        [only] => only.to_string(),
        _ => format!("{block} ({})", counted(instances.len(), "instance")),
    };
    let moment = match when {
        When::Create => "after creating",
        When::Destroy => "before destroying",
    };
    let kinds: Vec<&str> = declared.at(when).map(|provisioner| &*provisioner.kind.value).collect();
    format!("{moment} {subject}: {}", kinds.join(", "))
}

pub fn all_runs(runs: &[String]) -> Diagnostic {
    Diagnostic::note("Applying this plan runs provisioners").detail(listed(runs))
}

pub fn edited(block: &ResourceBlock, instances: &[&InstanceAddress], declared: Declared) -> Diagnostic {
    let flags = instances.iter().map(|address| format!("-replace={}", shell_word(address)));
    let advice = Diagnostic::advice(format!("The edited provisioners of {block} will not run"))
        .detail("They were changed after the object was created, and run only when one is created.")
        .hint(format!("To run them, replace it:\n{}", listed(flags)));
    at_first_provisioner(advice, declared, When::Create)
}

pub fn skipped(
    block: &ResourceBlock,
    instances: &[&InstanceAddress],
    declared: Declared,
    reason: SkipReason,
) -> Diagnostic {
    let advice = Diagnostic::advice(format!("The destroy-time provisioners of {block} will not run"))
        .detail(format!("This plan deletes without them, because {}:\n{}", explanation(reason), listed(instances)))
        .hint(way_out(block, reason));
    at_first_provisioner(advice, declared, When::Destroy)
}

fn explanation(reason: SkipReason) -> &'static str {
    match reason {
        SkipReason::Tainted => "tainted objects skip them",
        SkipReason::Deposed => "deposed objects skip them",
        SkipReason::ReplacedCreateFirst => {
            "under create_before_destroy the old object is deposed, and deposed objects skip them"
        }
        SkipReason::ProvisionersGone => "they are no longer in its block",
        SkipReason::BlockGone => "they went with its block",
    }
}

fn way_out(block: &ResourceBlock, reason: SkipReason) -> String {
    match reason {
        SkipReason::Tainted => "To run them, use `terrane untaint`, then -replace.".into(),
        SkipReason::Deposed => "Do their work by hand before you apply.".into(),
        SkipReason::ReplacedCreateFirst => {
            "Do their work by hand, or destroy the object with -target before you apply.".into()
        }
        SkipReason::ProvisionersGone => "To run them, put them back.".into(),
        SkipReason::BlockGone => {
            format!("To run them, put them in this block in the root module:\n{}", removed_block(block))
        }
    }
}

fn removed_block(block: &ResourceBlock) -> String {
    listed([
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
    ])
}

fn at_first_provisioner(advice: Diagnostic, declared: Declared, when: When) -> Diagnostic {
    match declared.at(when).next() {
        Some(provisioner) => advice.at(&provisioner.span),
        None => advice,
    }
}
