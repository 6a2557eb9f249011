//! Hides in Terrane's own views what Terraform's diff gives away.

use std::sync::Arc;

use terrane_value::{Marks, Path, PathStep, Value};

use crate::Plan;

impl Plan {
    /// A `terraform_data` copies its `input` to its `output`, and no mark goes along. This adds them. The result is
    /// only for showing: an apply of it would store marks that Terraform does not.
    pub fn with_outputs_as_secret_as_inputs(mut self) -> Plan {
        for change in self.changes.iter_mut().chain(&mut self.drift) {
            if change.address.resource.is_terraform_data() {
                change.before = marked(&change.before);
                change.after = marked(&change.after);
            }
        }
        for (address, resource) in &mut self.prior_state.resources {
            if !address.resource.is_terraform_data() {
                continue;
            }
            for instance in Arc::make_mut(&mut resource.instances).values_mut() {
                for object in instance.current.iter_mut().chain(instance.deposed.values_mut()) {
                    let paths = in_output(&object.sensitive_paths);
                    Arc::make_mut(object).sensitive_paths.extend(paths);
                }
            }
        }
        self
    }
}

/// An output that is not known yet gives nothing away, and says more as it is.
fn marked(object: &Value) -> Value {
    if object.get("output").is_none_or(Value::is_unknown) {
        return object.clone();
    }
    object.with_mark_at(Marks::SENSITIVE, &in_output(&object.paths_marked(Marks::SENSITIVE)))
}

/// The places in `output` that match those of `paths` that are in `input`.
fn in_output(paths: &[Path]) -> Vec<Path> {
    let mut found = Vec::new();
    for path in paths {
        if let Some((first, rest)) = path.split_first()
            && first.name() == Some("input")
        {
            found.push([&[PathStep::attribute("output")], rest].concat().into());
        }
    }
    found
}
