//! Splits random configurations into roots, edits them, and applies them all at once. `SEEDS=1000` runs more of them.

mod checkout;
mod design;
mod killed_move;

use std::collections::BTreeSet;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::Value as Json;

use checkout::{Checkout, Objects};
use design::{Design, NOTE, ROOTS, name_of};

const EDITS: usize = 3;

#[test]
fn apply_all_does_what_its_plan_showed_and_ends_as_root_by_root_would() {
    for_each_history(|design, together, _| {
        // One plan cannot hold a root that needs rounds of its own.
        if design.counts_within_a_root() && !together.attempt("plan -all").status.success() {
            return;
        }
        together.run("plan -all -out=saved");
        let plan = serde_json::from_str(&together.run("show -json saved")).unwrap();
        let before = objects(together);
        together.run("apply saved");
        if check_plan_was_followed(&plan, &before, &objects(together)) {
            together.run("plan -all -detailed-exitcode");
        }
    });
}

#[test]
fn a_kill_loses_no_object_and_the_next_run_ends_as_root_by_root_would() {
    for_each_history(|_, together, rng| {
        let before = objects(together);
        together.write("ledger", "");
        let mut killed = together.command("apply -all -converge -auto-approve");
        let status = killed.env("KILL_AT", rng.random_range(1..8).to_string()).output().unwrap().status;
        assert!(matches!(status.code(), None | Some(0)), "{status}");

        let ledger = together.read("ledger");
        let noted = |word| BTreeSet::from_iter(ledger.lines().filter_map(|line| line.strip_prefix(word)));
        let (made, ending, after) = (noted("made "), noted("ending "), objects(together));
        let known: BTreeSet<&str> = after.values().map(id).collect();
        assert!(made.is_subset(&known), "some of {made:?} are in no state");
        for (address, object) in &before {
            // An object that is deposed by its successor runs no provisioner as it goes.
            let is_succeeded = after.get(address).is_some_and(|successor| made.contains(id(successor)));
            assert!(known.contains(id(object)) || ending.contains(id(object)) || is_succeeded, "{address} is lost");
        }
    });
}

/// After each round of edits `begin` may do some of the work, and `apply -all -converge` then does the rest.
fn for_each_history(begin: impl Fn(&Design, &Checkout, &mut StdRng)) {
    #[expect(clippy::disallowed_methods, reason = "whoever runs the tests says how many seeds to try")]
    let seeds = std::env::var("SEEDS").map_or(5, |count| count.parse().unwrap());
    for seed in 0..seeds {
        println!("seed {seed}");
        let rng = &mut StdRng::seed_from_u64(seed);
        let mut design = Design::random(rng);
        let (together, one_by_one) = (Checkout::new(), Checkout::new());
        for _ in 0..=EDITS {
            lay_out(&design, &together);
            begin(&design, &together, rng);
            together.run("apply -all -converge -auto-approve");

            lay_out(&design, &one_by_one);
            for root in 0..ROOTS {
                one_by_one.run(&format!("-chdir={} apply -converge -auto-approve", name_of(root)));
            }
            assert_eq!(without_ids(&objects(&together)), without_ids(&objects(&one_by_one)));
            for _ in 0..rng.random_range(1..4) {
                design.edit(rng);
            }
        }
    }
}

fn lay_out(design: &Design, checkout: &Checkout) {
    checkout.write("note", NOTE);
    for root in 0..ROOTS {
        checkout.write(&format!("{}/main.tf", name_of(root)), &design.text_of(root));
    }
}

fn objects(checkout: &Checkout) -> Objects {
    checkout.objects((0..ROOTS).map(name_of))
}

fn id(object: &Json) -> &str {
    object["id"].as_str().unwrap()
}

/// Each id gives way to its object's address. One that is stale has no object, and so stays and differs.
fn without_ids(objects: &Objects) -> String {
    let mut text = serde_json::to_string_pretty(objects).unwrap();
    for (address, object) in objects {
        text = text.replace(id(object), address);
    }
    text
}

/// Gives whether every root had a plan.
fn check_plan_was_followed(plan: &Json, before: &Objects, after: &Objects) -> bool {
    let roots = plan["roots"].as_array().unwrap();
    let mut untouched: BTreeSet<&String> = before.keys().chain(after.keys()).collect();
    for root in roots {
        let changes = root["plan"]["resource_changes"].as_array().into_iter().flatten();
        for change in changes.filter(|change| change["mode"] == "managed" && change["change"]["actions"][0] != "no-op")
        {
            let address = format!("{}:{}", root["name"].as_str().unwrap(), change["address"].as_str().unwrap());
            check_change(&address, &change["change"], before.get(&address), after.get(&address));
            untouched.remove(&address);
        }
    }
    for address in untouched {
        assert_eq!(before.get(address), after.get(address), "{address} was not to change");
    }
    roots.iter().all(|root| root["status"] != "waiting")
}

fn check_change(address: &str, change: &Json, before: Option<&Json>, after: Option<&Json>) {
    let actions = change["actions"].as_array().unwrap();
    assert_eq!(before.is_some(), *actions != ["create"], "{address}");
    assert_eq!(after.is_some(), *actions != ["delete"], "{address}");
    let Some(after) = after else { return };
    assert_eq!(before.is_some_and(|before| before["id"] == after["id"]), *actions == ["update"], "{address}");
    for (name, promised) in change["after"].as_object().unwrap() {
        assert_eq!(&after[name], promised, "{address}.{name}");
    }
}
