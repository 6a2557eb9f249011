//! Holds an apply to the files that its plan read.
//!
//! As in Terraform, a call that gave the plan a result must give the apply the same, and that is found out when the
//! apply comes to it. Terraform misses a template whose variables were unknown, and a call under `try`. The apply itself
//! may change those files, so they are looked at before it starts, and only an edit by then counts, in a value
//! that goes into a change.

use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxHashSet;
use sha2::{Digest, Sha256};
use terrane_diagnostic::Diagnostic;
use terrane_environment::Environment;
use terrane_eval::{Call, CallError, Functions};
use terrane_functions::{Context, DiskRead, Library, Witness};
use terrane_model::{FileRead, FilesRead};
use terrane_value::{Marks, Value, json};

use crate::found::Diagnostics;
use crate::graph::NodeId;

const CHANGED: &str = "what it reads from the disk has changed since the plan was made. Plan again";

/// The kind of block that makes a call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reader {
    /// All but the following.
    Configuration,
    /// It may read a token that has been rotated.
    Provider,
    /// A connection, an ephemeral resource, or a named value that no change of this apply uses. What only these read
    /// may change, and `try` excuses them.
    Incidental,
    /// What only these read may change, with a warning.
    Provisioner,
}

pub const READERS: usize = 4;

pub enum Files {
    Planning(Mutex<FilesRead>),
    Applying(Review),
}

pub struct Review {
    planned: FilesRead,
    /// The reads that came out differently before the apply had changed anything.
    edited: BTreeSet<String>,
    /// The named values that go into a change.
    used: FxHashSet<NodeId>,
    warnings: Mutex<Diagnostics>,
}

impl Files {
    pub fn for_plan() -> Arc<Files> {
        Arc::new(Files::Planning(Mutex::default()))
    }

    pub fn for_apply(environment: &Environment, planned: &FilesRead, used: FxHashSet<NodeId>) -> Arc<Files> {
        let edited = edited_since(environment, planned);
        Arc::new(Files::Applying(Review { planned: planned.clone(), edited, used, warnings: Mutex::default() }))
    }

    /// For a variable, a local or an output.
    pub fn reader_of(&self, node: NodeId) -> Reader {
        match self {
            Files::Applying(review) if !review.used.contains(&node) => Reader::Incidental,
            _ => Reader::Configuration,
        }
    }

    pub fn take_reads(&self) -> FilesRead {
        match self {
            Files::Planning(reads) => std::mem::take(&mut reads.lock()),
            Files::Applying(_) => FilesRead::default(),
        }
    }

    pub fn take_warnings(&self) -> Diagnostics {
        match self {
            Files::Planning(_) => Diagnostics::new(),
            Files::Applying(review) => std::mem::take(&mut review.warnings.lock()),
        }
    }

    pub fn witness(self: &Arc<Files>, reader: Reader) -> Arc<dyn Witness> {
        Arc::new(Watching { files: self.clone(), reader })
    }
}

struct Watching {
    files: Arc<Files>,
    reader: Reader,
}

impl Witness for Watching {
    fn see(&self, read: &DiskRead, call: &Call) -> Result<(), CallError> {
        if self.reader == Reader::Provider {
            return Ok(());
        }
        let (key, digest) = (key_of(&read.request), digest_of(read.result));
        match (&*self.files, self.reader) {
            (Files::Applying(review), reader) => return review.check(&key, &digest, reader, call),
            (Files::Planning(reads), Reader::Configuration) => {
                note(reads.lock().by_configuration.entry(key).or_default(), digest, read, call);
            }
            (Files::Planning(reads), Reader::Provisioner) if read.result.is_some() => {
                reads.lock().by_provisioners.insert(key, digest);
            }
            (Files::Planning(_), _) => {}
        }
        Ok(())
    }
}

fn note(entry: &mut FileRead, digest: String, read: &DiskRead, call: &Call) {
    let is_binding = read.result.is_some() && !call.arguments.iter().any(Value::has_unknown);
    entry.is_binding = is_binding || (entry.is_binding && entry.digest == digest);
    entry.digest = digest;
    // A plan holds nothing ephemeral.
    if (!is_binding || call.is_excused()) && !call.marks.contains(Marks::EPHEMERAL) {
        entry.request = Some(read.request.iter().map(|word| (*word).to_owned()).collect());
    }
}

impl Review {
    fn check(&self, key: &str, digest: &str, reader: Reader, call: &Call) -> Result<(), CallError> {
        if let Some(planned) = self.planned.by_configuration.get(key)
            && planned.digest != digest
        {
            let is_strict = reader == Reader::Configuration || (reader == Reader::Provisioner && planned.is_binding);
            if is_strict && self.edited.contains(key) {
                return Err(CallError::Inexcusable(CHANGED.to_owned()));
            }
            if planned.is_binding {
                return Err(CallError::general(CHANGED));
            }
        }
        if reader == Reader::Provisioner && self.planned.by_provisioners.get(key).is_some_and(|then| then != digest) {
            let mut warning = Diagnostic::advice("A provisioner read a file that has changed since the plan")
                .detail("As in Terraform, the provisioner ran with the file as it is now.")
                .hint("To have the apply stop in such a case, read the file in a local value.");
            if let Some(path) = call.expression(0) {
                warning = warning.at(path.span());
            }
            self.warnings.lock().push(warning);
        }
        Ok(())
    }
}

fn edited_since(environment: &Environment, planned: &FilesRead) -> BTreeSet<String> {
    let library = std::cell::LazyCell::new(|| Library::new(Context::new(environment)));
    let mut edited = BTreeSet::new();
    for (key, read) in &planned.by_configuration {
        let Some((function, arguments)) = read.request.as_ref().and_then(|request| request.split_first()) else {
            continue;
        };
        let arguments: Vec<Value> = arguments.iter().map(|argument| Value::from(argument.as_str())).collect();
        let result = library.get(function).and_then(|function| function.call(&arguments).ok());
        if digest_of(result.as_ref()) != read.digest {
            edited.insert(key.clone());
        }
    }
    edited
}

fn key_of(request: &[&str]) -> String {
    hex::encode(Sha256::digest(request.join("\0")))
}

fn digest_of(result: Option<&Value>) -> String {
    let Some(value) = result else { return String::new() };
    hex::encode(match value.as_str() {
        Some(text) => Sha256::digest(text),
        None => Sha256::digest(json::encode(value, value.ty()).unwrap_or_default()),
    })
}
