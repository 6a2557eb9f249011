//! `replace_triggered_by`: whether the change of another resource calls for a replacement.

use terrane_config::{KeyedReference, Piece};
use terrane_diagnostic::{Diagnostic, OrReport, Reported};
use terrane_model::{Action, ResourceChange, change_at};
use terrane_value::{Path, PathStep};

use super::jobs::Pending;
use super::planner::Planner;
use crate::evaluation::Frame;
use crate::instance::Instance;

/// An update or a replacement sets a trigger off. If that names an attribute, the attribute must change too.
pub fn is_triggered(
    planner: &Planner,
    instance: &Instance,
    frame: &Frame,
    trigger: &KeyedReference,
) -> Result<bool, Reported> {
    let watched = planner.walk.graph.block_named(frame.module, &trigger.resource);
    let jobs = watched.and_then(|watched| planner.jobs_of(watched));
    // What an earlier round has applied has no jobs, but still sets off its triggers.
    let applied = planner.rounds.applied(&frame.address, &trigger.resource);
    if trigger.key.is_none() && trigger.rest.is_empty() {
        let pending = jobs.and_then(|jobs| jobs.pending().get(&frame.address));
        return Ok(pending == Some(&Pending::UpdateOrReplace) || applied.iter().any(modifies));
    }

    let address = instance.referred(trigger)?;
    let mut planned = None;
    if let Some(jobs) = jobs {
        match jobs.current(&address) {
            Some(job) => planned = job.change(),
            None if jobs.declares(&address) => {}
            None => {
                let error = Diagnostic::error("Invalid replace_triggered_by expression")
                    .at(trigger.expression.span())
                    .detail(format!("There is no instance {address}."))
                    .hint("Use a key that the block has.");
                return Err(planner.walk.sink.fail(error));
            }
        }
    }
    let path = attribute_path(instance, trigger)?;
    let Some(change) = planned.or_else(|| change_at(applied, &address)) else { return Ok(false) };
    Ok(modifies(change) && (path.is_empty() || change.before.get_path(&path) != change.after.get_path(&path)))
}

fn modifies(change: &ResourceChange) -> bool {
    matches!(change.action, Action::Update | Action::Replace(_))
}

fn attribute_path(instance: &Instance, trigger: &KeyedReference) -> Result<Path, Reported> {
    let mut path = Path::new();
    for piece in &trigger.rest {
        path.push(match piece {
            Piece::Name(name) => PathStep::Attribute(name.clone()),
            Piece::Key(key) => PathStep::Index(instance.scope().evaluate(key).or_report(instance.walk.sink)?),
        });
    }
    Ok(path)
}
