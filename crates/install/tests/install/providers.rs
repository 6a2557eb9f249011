//! Installs, locks and mirrors providers.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use terrane_diagnostic::Sink;
use terrane_install::{
    Choice, Export, InstallMethod, InstallOptions, LOCK_FILE, Locks, Need, PIN_FILE, Platform, Project, ProviderOrigin,
    StandIn,
};

use crate::server::{Answer, Server};
use crate::world::*;

const PRIVATE: &str = "a.test/acme/thing";
const PUBLIC: &str = "hashicorp/thing";

/// Makes an unpacked mirror of one build the project's only source.
fn use_mirror(world: &World, project: &mut Project, address: &str, text: &str) {
    let name = format!("mirror of {text}");
    let executable = format!("{name}/{address}/1.0.0/{}/terraform-provider-thing", Platform::current());
    write(world.top.path().join(executable), text);
    let mirror = Path::new("..").join(name);
    project.cli.installation = Some(vec![InstallMethod::for_all(ProviderOrigin::FilesystemMirror(mirror))]);
}

#[test]
fn a_signed_release_locks_every_platform_and_then_needs_no_server() {
    let world = World::new();
    world.publish("acme", "v1");
    let project = world.project("p");
    assert_fails(chosen(&project, PRIVATE), "Inconsistent dependency lock file");
    assert_eq!(init(&project, PRIVATE).unwrap(), "v1");
    let lock = read(project.environment.root().join(LOCK_FILE));
    assert_eq!((lock.matches("\"h1:").count(), lock.matches("\"zh:").count()), (1, 2));

    let commented = format!("{lock}# a note\n");
    let requests = world.server.requests("").len();
    write(project.environment.root().join(LOCK_FILE), &commented);
    init(&project, PRIVATE).unwrap();
    assert_eq!(
        (read(project.environment.root().join(LOCK_FILE)), world.server.requests("").len()),
        (commented, requests)
    );
}

#[test]
fn a_bad_release_is_refused_with_its_cause_and_leaves_nothing() {
    fn sound() -> Vec<u8> {
        zip(&[("terraform-provider-thing", "v1")])
    }
    fn altered(world: &World, key: &str, value: Value) {
        world.publish_archive("acme", &sound(), |download| download[key] = value);
    }
    type Spoil = fn(&World);
    let cases: [(&str, Spoil); 10] = [
        ("does not have the checksum", |world| world.server.put(ZIP, zip(&[("terraform-provider-thing", "evil")]))),
        ("none of the registry's keys", |world| {
            world.server.put(SUMS, [world.server.body(SUMS), b"\n".into()].concat())
        }),
        ("none of the registry's keys", |world| {
            altered(world, "signing_keys", json!({"gpg_public_keys": [{"ascii_armor": armored(&key(2))}]}))
        }),
        ("no signing key", |world| altered(world, "signing_keys", json!({"gpg_public_keys": null}))),
        ("not in the publisher's list", |world| altered(world, "shasum", sha256(b"other").into())),
        ("protocol 4.0", |world| altered(world, "protocols", json!(["4.0"]))),
        ("cut short", |world| world.server.script(ZIP, [Answer::Cut(sound())])),
        ("423 Locked", |world| world.server.script(ZIP, [Answer::Head("423 Locked".into())])),
        ("would leave its folder", |world| world.publish_archive("acme", &zip(&[("../../x", "")]), |_| {})),
        ("no file named", |world| world.publish_archive("acme", &zip(&[("README", "")]), |_| {})),
    ];
    for (cause, spoil) in cases {
        let world = World::new();
        world.publish_archive("acme", &sound(), |_| {});
        spoil(&world);
        assert_fails(init(&world.project("p"), PRIVATE), cause);
        assert!(files_below(world.top.path()).iter().all(|name| name == "lock"), "{cause}");
    }
}

#[test]
fn a_download_is_retried_and_never_carries_the_token() {
    let world = World::new();
    let elsewhere = Server::start();
    world.publish("acme", "v1");
    let archive = world.server.body(ZIP);
    elsewhere.script("/blob", [Answer::Cut(archive.clone()), Answer::Body(archive)]);
    let moved = Answer::Head(format!("302 Found\r\nLocation: {}/blob", elsewhere.base));
    world.server.script(ZIP, [Answer::Head("429 Slow\r\nRetry-After: 0".into()), moved]);
    let mut project = world.project("p");
    project.cli.hosts.tokens.insert("a.test".into(), "secret".into());

    assert_eq!(init(&project, PRIVATE).unwrap(), "v1");
    let with_token = |requests: Vec<String>| requests.iter().filter(|head| head.contains("Bearer secret")).count();
    assert_eq!(with_token(world.server.requests("/providers/")), 2);
    assert_eq!(with_token([world.server.requests("/files/"), elsewhere.requests("")].concat()), 0);
}

#[test]
fn a_credentials_helper_and_netrc_supply_logins() {
    let world = World::new();
    world.publish("acme", "v1");
    let mut project = world.project("p");
    // A link, since a script written just now could still be open in another test's child process.
    terrane_os::fs::symlink("/bin/sh", project.environment.root().join("terraform-credentials-vault")).unwrap();
    let arguments = vec!["-c".into(), r#"echo "{\"token\": \"$0-$1\"}""#.into()];
    project.cli.hosts.credentials_helper = Some(terrane_hosts::CredentialsHelper { name: "vault".into(), arguments });
    project.cli.hosts.helper_folders.push(".".into());
    write(project.environment.root().join("netrc"), "machine 127.0.0.1 login a password b");
    project.cli.hosts.netrc = Some("netrc".into());

    init(&project, PRIVATE).unwrap();
    assert!(world.server.requests("/versions")[0].contains("Bearer get-a.test"));
    assert!(world.server.requests(ZIP)[0].contains("Basic YTpi"));
}

/// What a successful `init` says.
fn remarks_of_init(project: &Project) -> String {
    let install = |sink: &Sink| project.install_providers(&need(PRIVATE), &InstallOptions::default(), &|_| {}, sink);
    let (installed, diagnostics) = Sink::collect(install);
    assert!(installed.is_ok(), "{}", prose(&diagnostics));
    prose(&diagnostics)
}

#[test]
fn an_absent_credentials_helper_is_mentioned_and_done_without() {
    let world = World::new();
    world.publish("acme", "v1");
    let mut project = world.project("p");
    project.cli.hosts.credentials_helper =
        Some(terrane_hosts::CredentialsHelper { name: "vault".into(), arguments: vec![] });
    assert_eq!(remarks_of_init(&project).matches("terraform-credentials-vault is not installed").count(), 1);
}

#[test]
fn a_registrys_warnings_are_shown_once_whether_or_not_the_version_is_locked() {
    let world = World::new();
    world.publish("acme", "v1");
    let listing = r#"{"versions":[{"version":"1.0.0"}],"warnings":["It has\u001b[2J moved."]}"#;
    world.server.put("/providers/acme/thing/versions", listing);
    let project = world.project("p");
    for listings in [1, 2] {
        assert_eq!(remarks_of_init(&project).matches("- It has [2J moved.").count(), 1);
        assert_eq!(world.server.requests("/versions").len(), listings);
        std::fs::remove_dir_all(in_data(&project, "")).unwrap();
        std::fs::remove_dir_all(world.top.path().join("cache")).unwrap();
    }
}

#[test]
fn opentofus_build_is_pinned_beside_terraforms_lock_file() {
    let world = World::new();
    let mut teammate = world.project("p");
    use_mirror(&world, &mut teammate, "registry.terraform.io/hashicorp/thing", "HashiCorp's");
    init(&teammate, PUBLIC).unwrap();
    let lock = read(teammate.environment.root().join(LOCK_FILE));
    std::fs::remove_dir_all(in_data(&teammate, "")).unwrap();

    world.publish("hashicorp", "OpenTofu's");
    let mut project = world.project("p");
    project.cli.hosts.tokens.insert("registry.terraform.io".into(), "secret".into());
    assert_fails(init_with(&project, PUBLIC, &InstallOptions { read_only: true, ..Default::default() }), PIN_FILE);
    assert_eq!(init(&project, PUBLIC).unwrap(), "OpenTofu's");
    assert_eq!(read(project.environment.root().join(LOCK_FILE)), lock);
    assert!(
        read(project.environment.root().join(PIN_FILE)).contains("provider \"registry.opentofu.org/hashicorp/thing\"")
    );
    assert!(!in_data(&project, "providers/registry.terraform.io").exists());
    assert!(world.server.requests("").iter().all(|head| !head.contains("secret")));

    std::fs::remove_dir_all(in_data(&project, "")).unwrap();
    world.publish("hashicorp", "replaced");
    std::fs::remove_dir_all(world.top.path().join("cache")).unwrap();
    assert_fails(init(&project, PUBLIC), "matches none of the checksums");
    assert_eq!(init(&teammate, PUBLIC).unwrap(), "HashiCorp's");
}

#[test]
fn a_new_public_provider_gets_a_version_but_no_hashes_in_the_shared_lock_file() {
    let world = World::new();
    world.publish_archive("acme", &zip(&[("terraform-provider-thing", "v1")]), |download| {
        download["signing_keys"] = json!({})
    });
    let project = world.project("p");
    assert_eq!(init(&project, "acme/thing").unwrap(), "v1");
    let entry = "provider \"registry.terraform.io/acme/thing\" {\n  version = \"1.0.0\"\n}\n";
    assert!(read(project.environment.root().join(LOCK_FILE)).ends_with(entry));

    let folder = format!("providers/registry.opentofu.org/acme/thing/1.0.0/{}", Platform::current());
    write(in_data(&project, &folder).join("extra"), "");
    assert_fails(chosen(&project, "acme/thing"), "Required plugins are not installed");
}

#[test]
fn any_other_mismatch_is_refused() {
    for (source, namespace, mirrored) in [(PUBLIC, "hashicorp", true), ("acme/thing", "acme", false)] {
        let world = World::new();
        let mut project = world.project("p");
        use_mirror(&world, &mut project, &format!("registry.terraform.io/{namespace}/thing"), "locked");
        init(&project, source).unwrap();
        std::fs::remove_dir_all(in_data(&project, "")).unwrap();

        let mut project = world.project("p");
        world.publish(namespace, "other");
        if mirrored {
            use_mirror(&world, &mut project, "registry.opentofu.org/hashicorp/thing", "other");
        }
        assert_fails(init(&project, source), "matches none of the checksums");
    }
}

#[test]
fn a_lock_file_from_opentofu_is_used_as_it_is() {
    let world = World::new();
    world.publish("hashicorp", "v1");
    let project = world.project("p");
    init(&project, "registry.opentofu.org/hashicorp/thing").unwrap();
    let lock = read(project.environment.root().join(LOCK_FILE));
    std::fs::remove_dir_all(in_data(&project, "")).unwrap();

    assert_eq!(init(&project, PUBLIC).unwrap(), "v1");
    assert_eq!(read(project.environment.root().join(LOCK_FILE)), lock);
    assert!(!project.environment.root().join(PIN_FILE).exists());
}

#[test]
fn a_built_in_provider_serves_until_the_user_names_a_source_or_the_lock_file_lists_it() {
    let world = World::new();
    let needs = need(PUBLIC).map(|need| Need { stand_in: StandIn::BuiltIn, ..need });
    let is_built_in = |project: &Project| {
        project.choose_providers(&needs).is_ok_and(|choices| choices[&needs[0].source] == Choice::BuiltIn)
    };
    let plain = world.project("p");
    let mut mirrored = world.project("p");
    use_mirror(&world, &mut mirrored, "registry.terraform.io/hashicorp/thing", "real");
    assert!(is_built_in(&plain) && !is_built_in(&mirrored));
    init(&mirrored, PUBLIC).unwrap();
    assert!(!is_built_in(&plain));
}

#[test]
fn mirrors_caches_and_overrides_are_found_from_a_root_that_is_not_the_working_directory() {
    let world = World::new();
    let mut project = reached_relatively(world.project("p"));
    let root = world.top.path().join("p");
    let package = format!("{PRIVATE}/1.0.0/{}/terraform-provider-thing", Platform::current());
    write(root.join("implied").join(&package), "v1");
    project.cli.implied_mirrors = vec!["implied".into()];
    project.cli.plugin_cache_dir = Some("plugins".into());
    assert_eq!(init(&project, PRIVATE).unwrap(), "v1");
    assert_eq!(read(root.join("plugins").join(&package)), "v1");
    assert_eq!(read(root.join(".terraform/providers").join(&package)), "v1");
    assert!(root.join(LOCK_FILE).is_file());

    let options = InstallOptions { plugin_dirs: vec!["implied".into()], upgrade: true, read_only: false };
    assert_eq!(init_with(&project, PRIVATE, &options).unwrap(), "v1");

    write(root.join("build/terraform-provider-thing"), "under development");
    project.cli.dev_overrides.insert(PRIVATE.parse().unwrap(), "build".into());
    let (_, choice) = project.choose_providers(&need(PRIVATE)).unwrap().pop_first().unwrap();
    let Choice::DevOverride(executable) = choice else { panic!("{choice:?}") };
    assert_eq!(read(executable), "under development");
}

#[test]
fn a_mirror_made_from_a_registry_installs_offline_under_the_same_lock() {
    let world = World::new();
    world.publish("hashicorp", "v1");
    let project = world.project("p");
    let mirror = PathBuf::from("../mirror");
    let platform = Platform::current();
    let platforms = std::slice::from_ref(&platform);
    let export = Export { needs: &need(PUBLIC), platforms, origin: ProviderOrigin::Direct, report: &|_| {} };
    assert_eq!(project.lock_providers(&export, &Sink::ignoring()).unwrap(), [PIN_FILE, LOCK_FILE]);
    project.mirror_providers(&export, &Locks::default(), &mirror, &Sink::ignoring()).unwrap();
    let archive = format!("terraform-provider-thing_1.0.0_{platform}.zip");
    assert_eq!(files_below(&world.top.path().join("mirror")), ["1.0.0.json", "index.json", &archive]);

    let requests = world.server.requests("").len();
    let options = InstallOptions { plugin_dirs: vec![mirror], read_only: true, upgrade: false };
    assert_eq!(init_with(&project, PUBLIC, &options).unwrap(), "v1");
    assert_eq!(project.plugin_dirs(), options.plugin_dirs);
    assert_eq!(world.server.requests("").len(), requests);
}
