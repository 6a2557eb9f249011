//! A scratch repository, and the binary at work in it.

use std::collections::BTreeMap;
use std::fs;
use std::process::{Command, Output, Stdio};

use serde_json::Value as Json;
use tempfile::TempDir;
use terrane_environment::Environment;

/// The attributes of each managed object, by `ROOT:ADDRESS`. A deposed one has its key after that.
pub type Objects = BTreeMap<String, Json>;

pub struct Checkout(TempDir);

impl Checkout {
    pub fn new() -> Checkout {
        Checkout(tempfile::tempdir().unwrap())
    }

    pub fn write(&self, name: &str, text: &str) {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    pub fn command(&self, words: &str) -> Command {
        let mut command =
            terrane_os::child::command(&Environment::isolated(self.0.path()), env!("CARGO_BIN_EXE_terrane"));
        command.env("PATH", "/usr/bin:/bin").env("HOME", self.0.path()).args(words.split(' ')).stdin(Stdio::null());
        command
    }

    pub fn attempt(&self, words: &str) -> Output {
        self.command(words).output().unwrap()
    }

    /// It must succeed.
    pub fn run(&self, words: &str) -> String {
        let output = self.attempt(words);
        let [printed, errors] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!(output.status.success(), "{words}: {}\n{printed}\n{errors}", output.status);
        printed
    }

    /// As the next command would find them, with what a killed run has left in its journal.
    pub fn objects(&self, roots: impl IntoIterator<Item = String>) -> Objects {
        let mut objects = Objects::new();
        for root in roots {
            let state: Json = serde_json::from_str(&self.run(&format!("-chdir={root} show -json"))).unwrap();
            let resources = state["values"]["root_module"]["resources"].as_array().into_iter().flatten();
            for object in resources.filter(|object| object["mode"] == "managed") {
                let [address, deposed] =
                    ["address", "deposed_key"].map(|name| object[name].as_str().unwrap_or_default());
                objects.insert(format!("{root}:{address}{deposed}"), object["values"].clone());
            }
        }
        objects
    }
}
