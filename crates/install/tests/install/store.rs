//! Shares packages between projects, through the user's store or the plugin cache.

use std::path::Path;
use std::process::{Child, Stdio};

use terrane_install::{LOCK_FILE, PackageStore, Platform};

use crate::server::Answer;
use crate::world::*;

const THING: &str = "a.test/acme/thing";

#[test]
fn a_second_project_downloads_nothing_and_with_a_lock_file_asks_nothing() {
    let world = World::new();
    world.publish("acme", "v1");
    let [first, second, third] = ["first", "second", "third"].map(|name| world.project(name));
    init(&first, THING).unwrap();
    init(&second, THING).unwrap();
    assert_eq!(world.server.requests(ZIP).len(), 1);

    let requests = world.server.requests("").len();
    write(third.environment.root().join(LOCK_FILE), read(first.environment.root().join(LOCK_FILE)));
    init(&third, THING).unwrap();
    assert_eq!(world.server.requests("").len(), requests);

    std::fs::remove_dir_all(world.top.path().join("cache")).unwrap();
    assert_eq!(chosen(&third, THING).unwrap(), "v1");
}

#[test]
fn a_package_altered_through_a_hard_link_is_fetched_again() {
    let world = World::new();
    world.publish("acme", "v1");
    let first = world.project("first");
    init(&first, THING).unwrap();
    let executable = format!("providers/{THING}/1.0.0/{}/terraform-provider-thing_v1.0.0", Platform::current());
    write(in_data(&first, &executable), "v2");
    assert_fails(chosen(&first, THING), "Required plugins are not installed");
    assert_eq!(init(&world.project("second"), THING).unwrap(), "v1");
    assert_eq!(init(&first, THING).unwrap(), "v1");
}

#[test]
fn the_plugin_cache_takes_the_place_of_the_store() {
    let world = World::new();
    world.publish("acme", "v1");
    let mut project = world.project("p");
    project.cli.plugin_cache_dir = Some("../plugins".into());
    init(&project, THING).unwrap();
    std::fs::remove_dir_all(in_data(&project, "")).unwrap();
    assert_eq!(init(&project, THING).unwrap(), "v1");

    assert_eq!(world.server.requests(ZIP).len(), 1);
    assert_eq!(files_below(&world.top.path().join("plugins")), ["terraform-provider-thing_v1.0.0"]);
    assert!(!world.top.path().join("cache").exists());
}

/// The test starts copies of itself, and each installs the provider in a project of its own.
#[test]
fn eight_installs_at_once_survive_the_kill_of_the_one_that_is_downloading() {
    let process = this_process();
    if let Some(job) = process.setting("INSTALL") {
        let [top, name, server]: [String; 3] = serde_json::from_str(&job).unwrap();
        return assert_eq!(init(&project(Path::new(&top), &name, &server), THING).unwrap(), "v1");
    }
    let world = World::new();
    let start = |name: usize| -> Child {
        let job = serde_json::json!([world.top.path(), name.to_string(), world.server.base]);
        let mut copy = terrane_os::child::command(&process, std::env::current_exe().unwrap());
        copy.arg("eight_installs_at_once").env("INSTALL", job.to_string()).stdout(Stdio::null()).spawn().unwrap()
    };
    world.publish("acme", "v1");
    let archive = world.server.body(ZIP);
    let (signal, stalled) = std::sync::mpsc::channel();
    world.server.script(ZIP, [Answer::Stalled(archive.clone(), signal), Answer::Body(archive)]);

    let mut victim = start(0);
    stalled.recv().unwrap();
    let mut others: Vec<Child> = (1..8).map(start).collect();
    // Once it has the signature, each goes on to wait for the victim's lock.
    while world.server.requests("sums.sig").len() < 8 {
        assert!(others.iter_mut().all(|child| child.try_wait().unwrap().is_none()));
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    victim.kill().unwrap();
    victim.wait().unwrap();

    assert!(others.iter_mut().all(|child| child.wait().unwrap().success()));
    assert!(start(0).wait().unwrap().success());
    assert_eq!(world.server.requests(ZIP).len(), 2);
    let cache = world.top.path().join("cache/terrane");
    assert_eq!(PackageStore::in_cache(&cache).packages().len(), 1);
    assert_eq!(files_below(&cache), ["entry.json", "lock", "terraform-provider-thing_v1.0.0"]);
}
