//! The tree that `providers` prints.

use std::collections::BTreeSet;

use terrane_config::{Config, Suite, TestFile, TestRun};
use terrane_model::{ModulePath, State};

pub fn providers(config: &Config, suite: &Suite, state: &State) -> String {
    let mut out = String::from("\nProviders required by configuration:\n.\n");
    let mut branches = module_branches(config, &ModulePath::root());
    branches.extend(suite.files.iter().map(file_branch));
    write_branches(&mut out, &branches, "");
    out.push('\n');
    let stored: BTreeSet<_> = state.resources.values().map(|resource| &resource.provider.source).collect();
    if !stored.is_empty() {
        out.push_str("Providers required by state:\n\n");
    }
    for source in stored {
        put!(out, "    provider[{source}]\n\n");
    }
    out
}

struct Branch(String, Vec<Branch>);

fn module_branches(config: &Config, path: &ModulePath) -> Vec<Branch> {
    let Some(module) = config.module(path) else { return Vec::new() };
    let providers = module.provider_requirements().into_iter().map(|(source, constraints)| {
        let space = if constraints.is_empty() { "" } else { " " };
        Branch(format!("provider[{source}]{space}{constraints}"), Vec::new())
    });
    let calls =
        module.calls.keys().map(|name| Branch(format!("module.{name}"), module_branches(config, &path.child(name))));
    providers.chain(calls).collect()
}

fn file_branch(file: &TestFile) -> Branch {
    let run = |run: &TestRun| {
        let helper = run.helper.as_ref()?.config.as_ref()?;
        Some(Branch(format!("run.{}", run.name), module_branches(helper, &ModulePath::root())))
    };
    Branch(file.key(), file.runs.iter().filter_map(run).collect())
}

fn write_branches(out: &mut String, branches: &[Branch], margin: &str) {
    for (position, Branch(label, inner)) in branches.iter().enumerate() {
        let (fork, stem) =
            if position + 1 == branches.len() { ("└── ", "    ") } else { ("├── ", "│\u{a0}\u{a0} ") };
        put!(out, "{margin}{fork}{label}\n");
        write_branches(out, inner, &format!("{margin}{stem}"));
    }
}
