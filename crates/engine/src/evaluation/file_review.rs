//! Holds an apply to the files that its plan read.
//!
//! As in Terraform, a call that gave the plan a result must give the apply the same, and that is found out when the
//! apply comes to it. Terraform misses a template whose variables were unknown, and a call under `try`. The apply
//! itself may change those files, so they are looked at before it starts. Only an edit by then counts, and only in a
//! value that goes into a change.

use std::cell::LazyCell;
use std::collections::BTreeSet;

use parking_lot::Mutex;
use terrane_diagnostic::Diagnostic;
use terrane_environment::Environment;
use terrane_eval::{Call, CallError, Functions};
use terrane_functions::{DiskRead, Library};
use terrane_model::FilesRead;
use terrane_value::Value;

use super::reads::{Reader, digest_of, key_of_read};
use crate::graph::NodeId;
use crate::id::IdSet;

const CHANGED: &str = "what it reads from the disk has changed since the plan was made. Plan again";

pub struct FileReview {
    planned: FilesRead,
    /// The keys of the reads that came out differently before the apply had changed anything.
    edited: BTreeSet<String>,
    /// The named values that go into a change.
    used: IdSet<NodeId>,
    warnings: Mutex<Vec<Diagnostic>>,
}

impl FileReview {
    pub fn new(environment: &Environment, planned: &FilesRead, used: IdSet<NodeId>) -> FileReview {
        let edited = edited_since(environment, planned);
        FileReview { planned: planned.clone(), edited, used, warnings: Mutex::default() }
    }

    pub(super) fn is_used(&self, node: NodeId) -> bool {
        self.used.contains(node)
    }

    pub(super) fn check(&self, reader: Reader, read: &DiskRead, call: &Call) -> Result<(), CallError> {
        let key = key_of_read(&read.request);
        let digest = digest_of(read.result);
        if let Some(planned) = self.planned.by_configuration.get(&key)
            && planned.digest != digest
        {
            let is_strict = reader == Reader::Configuration || (reader == Reader::Provisioner && planned.is_binding);
            if is_strict && self.edited.contains(&key) {
                return Err(CallError::Inexcusable(CHANGED.to_owned()));
            }
            if planned.is_binding {
                return Err(CallError::general(CHANGED));
            }
        }
        if reader == Reader::Provisioner
            && let Some(planned) = self.planned.by_provisioners.get(&key)
            && *planned != digest
        {
            self.warnings.lock().push(changed_for_provisioner(call));
        }
        Ok(())
    }

    pub fn take_warnings(&self) -> Vec<Diagnostic> {
        std::mem::take(&mut self.warnings.lock())
    }
}

fn changed_for_provisioner(call: &Call) -> Diagnostic {
    let advice = Diagnostic::advice("A provisioner read a file that has changed since the plan")
        .detail("As in Terraform, the provisioner ran with the file as it is now.")
        .hint("To have the apply stop in such a case, read the file in a local value.");
    match call.expression(0) {
        Some(path) => advice.at(path.span()),
        None => advice,
    }
}

/// Makes again each read whose request the plan has kept.
fn edited_since(environment: &Environment, planned: &FilesRead) -> BTreeSet<String> {
    let library = LazyCell::new(|| Library::new(terrane_functions::Context::new(environment)));
    let mut edited = BTreeSet::new();
    for (key, read) in &planned.by_configuration {
        let Some([function, arguments @ ..]) = read.request.as_deref() else { continue };
        let arguments: Vec<Value> = arguments.iter().map(|argument| Value::from(argument.as_str())).collect();
        let result = library.get(function).and_then(|function| function.call(&arguments).ok());
        if digest_of(result.as_ref()) != read.digest {
            edited.insert(key.clone());
        }
    }
    edited
}
