//! A user's machine and a registry, and what the tests do with them.

use std::io::{Cursor, Write};
use std::path::{Path, PathBuf};

use pgp::composed::{DetachedSignature, KeyType, SecretKeyParamsBuilder, SignedSecretKey};
use pgp::crypto::hash::HashAlgorithm;
use pgp::ser::Serialize;
use pgp::types::Password;
use rand::SeedableRng;
use rand::rngs::StdRng;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use terrane_diagnostic::{Diagnostic, Sink};
use terrane_environment::Environment;
use terrane_install::{Choice, CliConfig, InstallOptions, Need, Platform, Project, StandIn};

use crate::server::Server;

pub const ZIP: &str = "/files/thing.zip";
pub const SUMS: &str = "/files/sums";

/// One user's machine, and the server that is every registry to it.
pub struct World {
    pub top: tempfile::TempDir,
    pub server: Server,
}

impl World {
    pub fn new() -> World {
        World { top: tempfile::tempdir().unwrap(), server: Server::start() }
    }

    pub fn project(&self, name: &str) -> Project {
        project(self.top.path(), name, &self.server.base)
    }

    /// Publishes version 1.0.0 of a provider named `thing`, whose executable holds `text`.
    pub fn publish(&self, namespace: &str, text: &str) {
        self.publish_archive(namespace, &zip(&[("terraform-provider-thing_v1.0.0", text)]), |_| {});
    }

    pub fn publish_archive(&self, namespace: &str, archive: &[u8], alter: impl FnOnce(&mut Value)) {
        let key = key(1);
        let Platform { os, arch } = Platform::current();
        let sums = format!("{}  thing.zip\n{}  other-platform.zip\n", sha256(archive), sha256(b"other"));
        let mut download = json!({
            "protocols": ["5.0"], "filename": "thing.zip", "shasum": sha256(archive), "download_url": ZIP,
            "shasums_url": SUMS, "shasums_signature_url": "/files/sums.sig",
            "signing_keys": {"gpg_public_keys": [{"ascii_armor": armored(&key)}]},
        });
        alter(&mut download);
        let signature = DetachedSignature::sign_binary_data(
            StdRng::seed_from_u64(0),
            &key.primary_key,
            &Password::empty(),
            HashAlgorithm::Sha256,
            sums.as_bytes(),
        );
        self.server.put("/files/sums.sig", signature.unwrap().to_bytes().unwrap());
        self.server.put(SUMS, sums);
        self.server.put(ZIP, archive);
        let api = format!("/providers/{namespace}/thing");
        self.server
            .put(&format!("{api}/versions"), r#"{"versions":[{"version":"1.0.0"},{"version":"odd"}],"warnings":null}"#);
        self.server.put(&format!("{api}/1.0.0/download/{os}/{arch}"), download.to_string());
    }
}

pub fn project(top: &Path, name: &str, server: &str) -> Project {
    let address = |service| (format!("{service}.v1"), format!("{server}/{service}").into());
    let mut cli = CliConfig::default();
    for host in ["a.test", "registry.opentofu.org"] {
        cli.hosts.services.insert(host.to_owned(), ["providers", "modules"].map(address).into());
    }
    std::fs::create_dir_all(top.join(name)).unwrap();
    let environment = Environment::isolated(top).with_variable("XDG_CACHE_HOME", top.join("cache"));
    Project::new(&environment.in_folder(name.as_ref()), cli, ".terraform".as_ref())
}

#[expect(clippy::disallowed_methods, reason = "some tests are about the process that runs them")]
pub fn this_process() -> Environment {
    Environment::of_process(&std::env::current_dir().unwrap())
}

/// The same project with the variables of this process, and a root that the process reaches by a relative path. A
/// path that is located twice, or given to a child as it is, then leads nowhere.
pub fn reached_relatively(project: Project) -> Project {
    let process = this_process();
    // By way of `tests`, since a path that climbs to `/` at once would lead to the same place from many folders.
    let mut way = PathBuf::from("tests");
    way.extend(process.root().components().map(|_| ".."));
    way.push(project.environment.root().strip_prefix("/").unwrap());
    let cache = project.environment.variable("XDG_CACHE_HOME").unwrap();
    Project::new(&process.in_folder(&way).with_variable("XDG_CACHE_HOME", cache), project.cli, &project.data_dir)
}

/// Where a project's data folder is, or a path in it.
pub fn in_data(project: &Project, path: &str) -> PathBuf {
    project.environment.root().join(&project.data_dir).join(path)
}

pub fn key(seed: u64) -> SignedSecretKey {
    let mut builder = SecretKeyParamsBuilder::default();
    builder.key_type(KeyType::Ed25519Legacy).can_sign(true).primary_user_id("publisher".into());
    builder.build().unwrap().generate(StdRng::seed_from_u64(seed)).unwrap()
}

pub fn armored(key: &SignedSecretKey) -> String {
    key.to_public_key().to_armored_string(Default::default()).unwrap()
}

pub fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

pub fn zip(files: &[(&str, &str)]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, text) in files {
        archive.start_file(*name, zip::write::SimpleFileOptions::DEFAULT).unwrap();
        archive.write_all(text.as_bytes()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

pub fn need(source: &str) -> [Need; 1] {
    let source = source.parse().unwrap();
    [Need { source, constraints: Default::default(), only_in_state: false, stand_in: StandIn::None }]
}

/// The text of the executable that a run would start.
pub fn chosen(project: &Project, source: &str) -> Result<String, Vec<Diagnostic>> {
    match project.choose_providers(&need(source)).map_err(|errors| errors.to_vec())?.pop_first().unwrap().1 {
        Choice::Installed(package) => Ok(read(package.executable)),
        other => panic!("{other:?}"),
    }
}

/// Installs, and gives what a run would then start.
pub fn init(project: &Project, source: &str) -> Result<String, Vec<Diagnostic>> {
    init_with(project, source, &InstallOptions::default())
}

pub fn init_with(project: &Project, source: &str, options: &InstallOptions) -> Result<String, Vec<Diagnostic>> {
    let (installed, diagnostics) =
        Sink::collect(|sink| project.install_providers(&need(source), options, &|_| {}, sink));
    installed.map_err(|_| diagnostics)?;
    chosen(project, source)
}

pub fn prose(diagnostics: &[Diagnostic]) -> String {
    diagnostics.iter().map(|found| format!("{}: {}\n", found.summary, found.detail)).collect()
}

pub fn read(path: impl AsRef<Path>) -> String {
    std::fs::read_to_string(path).unwrap()
}

pub fn write(path: PathBuf, contents: impl AsRef<[u8]>) {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, contents).unwrap();
}

/// The names of all files below a folder, sorted.
pub fn files_below(folder: &Path) -> Vec<String> {
    let files = walkdir::WalkDir::new(folder).into_iter().flatten().filter(|entry| !entry.file_type().is_dir());
    let mut names: Vec<String> = files.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
    names.sort();
    names
}

#[track_caller]
pub fn assert_fails(outcome: Result<impl std::fmt::Debug, Vec<Diagnostic>>, cause: &str) {
    let error = prose(&outcome.expect_err(cause));
    assert!(error.contains(cause), "{cause:?} is not in: {error}");
}
