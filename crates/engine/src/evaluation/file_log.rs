//! Notes the files that a plan reads.

use parking_lot::Mutex;
use terrane_diagnostic::Diagnostic;
use terrane_eval::Call;
use terrane_functions::DiskRead;
use terrane_model::{FileRead, FilesRead};
use terrane_value::{Marks, Value};

use super::reads::{Reader, digest_of, key_of_read};

#[derive(Default)]
pub struct FileLog {
    reads: Mutex<FilesRead>,
    advice: Mutex<Vec<Diagnostic>>,
}

impl FileLog {
    pub(super) fn note(&self, reader: Reader, read: &DiskRead, call: &Call) {
        let key = key_of_read(&read.request);
        let digest = digest_of(read.result);
        match reader {
            Reader::Configuration => {
                update(self.reads.lock().by_configuration.entry(key).or_default(), digest, read, call)
            }
            Reader::Provisioner if read.result.is_some() => {
                self.reads.lock().by_provisioners.insert(key, digest);
            }
            _ => {}
        }
    }

    pub(super) fn advise(&self, advice: Diagnostic) {
        self.advice.lock().push(advice);
    }

    pub fn take_advice(&self) -> Vec<Diagnostic> {
        std::mem::take(&mut self.advice.lock())
    }

    pub fn take(&self) -> FilesRead {
        std::mem::take(&mut self.reads.lock())
    }
}

fn update(entry: &mut FileRead, digest: String, read: &DiskRead, call: &Call) {
    let is_binding = read.result.is_some() && !call.arguments.iter().any(Value::has_unknown);
    entry.is_binding = is_binding || (entry.is_binding && entry.digest == digest);
    entry.digest = digest;
    // A plan holds nothing ephemeral.
    if (!is_binding || call.is_excused()) && !call.marks.contains(Marks::EPHEMERAL) {
        entry.request = Some(read.request.iter().map(|word| (*word).to_owned()).collect());
    }
}
