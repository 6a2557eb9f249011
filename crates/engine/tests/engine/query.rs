//! What a query asks for, what it gives, and what it leaves alone.

use terrane_diagnostic::Diagnostic;
use terrane_engine::Generate;
use terrane_model::{Listing, ProviderSource};

use crate::factory::Fake;
use crate::library::{ENDING, Library};
use crate::project::Project;

/// Each list is given by its name and its arguments, with `;` between those.
fn project(root: &str, lists: &[(&str, &str)]) -> Project {
    let mut query = String::new();
    for (name, arguments) in lists {
        query +=
            &format!("list \"library_book\" {name:?} {{\nprovider = library\n{}\n}}\n", arguments.replace(';', "\n"));
    }
    let other_provider = Some((ProviderSource::implied("library"), Library.factory()));
    Project { query: Some(query), other_provider, ..Project::of(root) }
}

/// As in `a[0]=2 b=1`.
fn totals(listings: &[Listing]) -> String {
    let total = |it: &Listing| format!("{}{}={}", it.address.resource.name, it.address.key, it.found.len());
    listings.iter().map(total).collect::<Vec<_>>().join(" ")
}

fn summaries(diagnostics: &[Diagnostic]) -> Vec<&str> {
    diagnostics.iter().map(|diagnostic| diagnostic.summary.as_str()).collect()
}

#[test]
fn a_list_has_instances_and_a_limit() {
    for (arguments, expected, said) in [
        ("config { shelf = 3 }", "a=3", &[][..]),
        ("limit = 0; config { shelf = 3 }", "a=0", &[]),
        ("limit = sensitive(\"2\"); config { shelf = 3 }", "a=2", &[]),
        ("config { shelf = 500 }", "a=100", &["A list may have more results"]),
        ("limit = 100; config { shelf = 500 }", "a=100", &[]),
        ("count = 2; config { shelf = count.index }", "a[0]=0 a[1]=1", &[]),
        ("count = 0; config { shelf = 3 }", "", &[]),
        ("for_each = { x = 2 }; config { shelf = each.value }", "a[\"x\"]=2", &[]),
    ] {
        let (listings, diagnostics) = project("", &[("a", arguments)]).query(Generate::Nothing);
        assert_eq!((&*totals(&listings), &*summaries(&diagnostics)), (expected, said), "{arguments}");
    }
}

#[test]
fn a_wrong_argument_is_reported_at_its_line_and_nothing_is_listed() {
    for (arguments, summary, line) in [
        ("", "Missing config block", 1),
        ("limit = -1; config { shelf = 1 }", "Invalid \"limit\" argument", 3),
        ("limit = 1.5; config { shelf = 1 }", "Invalid \"limit\" argument", 3),
        ("count = 1; limit = count.index; config { shelf = 1 }", "count.index is not available here", 4),
        ("limit = null; config { shelf = 1 }", "Invalid \"limit\" argument", 3),
        ("include_resource = 3; config { shelf = 1 }", "Invalid \"include_resource\" argument", 3),
        ("limit = sim_thing.new.id; config { shelf = 1 }", "The limit of a list is not known", 3),
        ("limit = 1; config { shelf = sim_thing.new.id }", "The config of a list is not known", 4),
        ("config { shelf = list.library_book.a.data[0].identity.title }", "Self-referential block", 3),
    ] {
        let project = project("resource \"sim_thing\" \"new\" {}", &[("a", arguments)]);
        let (listings, diagnostics) = project.query(Generate::Nothing);
        assert_eq!((listings.len(), summaries(&diagnostics)), (0, vec![summary]), "{arguments}");
        let place = diagnostics[0].span.as_ref().unwrap().to_string();
        assert_eq!(place, format!("main.tfquery.hcl line {line}"), "{arguments}");
    }
}

#[test]
fn a_type_that_is_only_listed_is_the_providers_fault() {
    let query = Some("list \"library_ghost\" \"a\" { provider = library }".into());
    let (_, diagnostics) = Project { query, ..project("", &[]) }.query(Generate::Nothing);
    assert_eq!(summaries(&diagnostics), ["Invalid list resource type"]);
}

#[test]
fn a_list_comes_after_those_that_it_reads_and_a_failure_stops_only_its_readers() {
    let lists = [
        ("a", "config { shelf = list.library_book.z.data[2].state.title }"),
        ("broken", "config { shelf = \"x\" }"),
        ("reader", "config { shelf = length(list.library_book.broken.data) }"),
        ("z", "include_resource = true; config { shelf = 3 }"),
    ];
    let (listings, diagnostics) = project("", &lists).query(Generate::Nothing);
    assert_eq!((&*totals(&listings), summaries(&diagnostics)), ("z=3 a=2", vec!["No such shelf"]));
}

#[test]
fn only_what_the_lists_need_is_planned_and_nothing_is_refreshed() {
    let root =
        |size| format!("resource \"sim_thing\" \"used\" {{ size = {size} }}\nresource \"sim_thing\" \"other\" {{}}");
    let mut applied = Project::of(&root(1));
    assert_eq!(applied.plan_and_apply(), []);
    applied.cloud.0.lock().calls.clear();
    let lists = [("a", "config { shelf = sim_thing.used.size }")];
    let project = Project { state: applied.state, cloud: applied.cloud, ..project(&root(2), &lists) };
    let (listings, diagnostics) = project.query(Generate::Nothing);
    assert_eq!((&*totals(&listings), diagnostics), ("a=2", Vec::new()));
    let mut calls = project.cloud.0.lock().calls.clone();
    calls.retain(|call| *call != "validate");
    assert_eq!(calls, ["configure", "upgrade", "plan"]);
}

#[test]
fn a_secret_is_null_in_a_result_and_sensitive_to_a_reader() {
    let ending = "list.library_book.a.data[0].state.ending";
    let reader = format!("config {{ shelf = issensitive({ending}) ? length({ending}) : 0 }}");
    let lists = [("a", "include_resource = true; config { shelf = 1 }"), ("b", &reader)];
    let (listings, _) = project("", &lists).query(Generate::Nothing);
    assert_eq!(totals(&listings), format!("a=1 b={}", ENDING.len()));
    assert!(listings[0].found[0].object.get("ending").unwrap().is_null());
}

#[test]
fn generated_names_count_instances_and_results() {
    for (arguments, expected) in [
        ("include_resource = false", "a_0 a_1"),
        ("count = 2", "a_0_0 a_0_1 a_1_0 a_1_1"),
        ("for_each = { z = 1, \"no name\" = 0 }; limit = 1", "a_0_0 a_1_0"),
    ] {
        let project = project("", &[("a", &format!("{arguments}; config {{ shelf = 2 }}"))]);
        let (listings, _) = project.query(Generate::ResourceAndImport);
        let mut names = Vec::new();
        for found in listings.into_iter().flat_map(|listing| listing.found) {
            let adoption = found.adoption.unwrap();
            assert_eq!(adoption.arguments.unwrap().get("title"), found.identity.get("title"));
            names.push(adoption.resource.name);
        }
        assert_eq!(names.join(" "), expected, "{arguments}");
    }
}

#[test]
fn advice_names_the_generated_blocks_that_are_managed_already_or_invalid() {
    let mut project = project("resource \"library_book\" \"mine\" { title = 1 }", &[("a", "config { shelf = 3 }")]);
    let query = project.query.take();
    assert_eq!(project.plan_and_apply(), []);
    project.query = query;
    assert_eq!(project.query(Generate::Nothing).1, []);
    let (_, advice) = project.query(Generate::ResourceAndImport);
    let cases: Vec<_> = advice.iter().flat_map(|advice| advice.detail.lines().skip(1)).collect();
    assert_eq!(cases, ["  - library_book.a_2: Banned", "  - library_book.a_1: managed as library_book.mine"]);
}
