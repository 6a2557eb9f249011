//! A plan as one web page that needs nothing else.
//!
//! Invariant: users' text enters the page only as JSON, and the script shows it only as text nodes. The page's policy
//! allows its own style and script, and no request.

mod blocks;

use std::collections::HashMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use blocks::{Block, Blocks};
use serde::Serialize;
use sha2::{Digest, Sha256};
use terrane_diagnostic::Diagnostic;
use terrane_model::schema::Schemas;
use terrane_model::{DependencyGraph, Plan, PlanMode, Refresh};

use crate::roots::{self, RootPlan};
use crate::text::{self, Entry, Section};
use crate::{Style, Tally};

const STYLE: &str = include_str!("page.css");
/// Each comes after those that it imports.
const MODULES: [&str; 6] = [
    include_str!("script/plan.js"),
    include_str!("script/elements.js"),
    include_str!("script/list.js"),
    include_str!("script/layout.js"),
    include_str!("script/graph.js"),
    include_str!("script/main.js"),
];
const ESCAPE: char = '\x1b';

/// `script/plan.js` declares the same types.
#[derive(Default, Serialize)]
struct Data<'a> {
    headline: String,
    timestamp: &'a str,
    notices: Vec<String>,
    changes: Vec<Change>,
    blocks: Vec<Block>,
}

#[derive(Serialize)]
struct Change {
    section: Section,
    module: String,
    name: String,
    notes: String,
    block: Option<usize>,
    /// With a terminal's colour codes, which tell a marker from a dash in a user's text.
    diff: String,
}

/// `dependencies` has each block of the configuration.
pub fn plan(plan: &Plan, schemas: &Schemas, dependencies: &DependencyGraph) -> Result<String, Diagnostic> {
    let mut data = Data { timestamp: &plan.timestamp, notices: notices(plan), ..Data::default() };
    data.add(None, plan, schemas, dependencies)?;
    data.headline = headline(plan, &data.changes);
    Ok(page(&data))
}

/// `dependencies` has the graph of each root that changes, by its name.
pub fn roots(roots: &[RootPlan], dependencies: &HashMap<&str, DependencyGraph>) -> Result<String, Diagnostic> {
    let mut data = Data { headline: roots::headline(roots), ..Data::default() };
    for root in roots {
        let Some(planned) = root.fate.done() else {
            data.notices.push(format!("{} has no plan: {}.", root.name, roots::without_a_plan(&root.fate)));
            continue;
        };
        data.timestamp = data.timestamp.max(&planned.plan.timestamp);
        for notice in notices(planned.plan) {
            if !data.notices.contains(&notice) {
                data.notices.push(notice);
            }
        }
    }
    for (name, root) in roots::with_changes(roots) {
        data.add(Some(name), root.plan, &root.schemas, &dependencies[name])?;
        if !root.causes.is_empty() {
            data.notices.push(format!("{name} changes because of {}.", root.named_causes().join(", ")));
        }
    }
    data.changes.sort_by_key(|change| change.section);
    Ok(page(&data))
}

impl Data<'_> {
    fn add(
        &mut self,
        root: Option<&str>,
        plan: &Plan,
        schemas: &Schemas,
        graph: &DependencyGraph,
    ) -> Result<(), Diagnostic> {
        let entries = coloured_entries(plan, schemas)?;
        let changed = entries.iter().filter_map(|entry| Some(entry.resource?.block()));
        let blocks = Blocks::affected_by(changed, graph, &plan.prior_state);
        let first_block = self.blocks.len();
        for entry in entries {
            self.changes.push(Change {
                module: in_root(root, entry.resource.map(|address| address.module.to_string()).unwrap_or_default()),
                block: entry.resource.and_then(|address| blocks.position(&address.block())).map(|at| first_block + at),
                diff: entry.diff.trim_matches('\n').into(),
                section: entry.section,
                name: in_root(root, entry.name),
                notes: entry.notes,
            });
        }
        for mut block in blocks.listed() {
            block.module = in_root(root, block.module);
            block.dependencies.iter_mut().for_each(|position| *position += first_block);
            self.blocks.push(block);
        }
        Ok(())
    }
}

fn in_root(root: Option<&str>, address: String) -> String {
    match root {
        Some(root) if address.is_empty() => root.to_owned(),
        Some(root) => format!("{root}:{address}"),
        None => address,
    }
}

/// A diff whose values hold escape codes of their own goes without colour, so that they can pass for none of ours.
fn coloured_entries<'a>(plan: &'a Plan, schemas: &Schemas) -> Result<Vec<Entry<'a>>, Diagnostic> {
    let mut entries = text::entries(plan, schemas, Style { color: true, ..Style::PLAIN })?;
    for (entry, plain) in entries.iter_mut().zip(text::entries(plan, schemas, Style::PLAIN)?) {
        if plain.diff.contains(ESCAPE) {
            entry.diff = plain.diff.replace(ESCAPE, "␛");
        }
    }
    Ok(entries)
}

fn headline(plan: &Plan, changes: &[Change]) -> String {
    if !changes.is_empty() {
        return format!("Plan: {}", Tally::of_plan(plan).planned());
    }
    let mut verdict = String::new();
    text::write_nothing_to_do(&mut verdict, plan, Style::PLAIN);
    verdict.trim().into()
}

fn notices(plan: &Plan) -> Vec<String> {
    let options = &plan.options;
    let is_targeted = !options.targets.is_empty() || !options.excludes.is_empty();
    let notices = [
        (plan.errored, "Planning failed, so this plan is incomplete and cannot be applied."),
        (is_targeted, "This plan was limited by -target or -exclude, so it may leave changes out."),
        (options.mode == PlanMode::Destroy, "This is a destroy plan."),
        (options.mode == PlanMode::RefreshOnly, "This is a refresh-only plan. It changes the state, and no object."),
        (options.refresh == Refresh::Skip || plan.unrefreshed > 0, "Not every object was checked for drift."),
    ];
    notices.into_iter().filter(|(applies, _)| *applies).map(|(_, notice)| notice.into()).collect()
}

fn page(data: &Data) -> String {
    // Inside a script element, only `<` can begin markup.
    let json = serde_json::to_string(data).expect("strings and numbers serialise").replace('<', "\\u003c");
    let (style, script) = (joined([STYLE]), joined(MODULES));
    let digest = |source: &str| BASE64_STANDARD.encode(Sha256::digest(source));
    format!(
        include_str!("page.html"),
        headline = data.headline,
        style_digest = digest(&style),
        script_digest = digest(&script),
        style = style,
        script = script,
        json = json,
    )
}

/// One module needs no imports. Lines end as a browser reads them, whatever the checkout did, or no digest would match.
fn joined<const N: usize>(sources: [&str; N]) -> String {
    let lines = sources.into_iter().flat_map(str::lines).filter(|line| !line.starts_with("import "));
    lines.flat_map(|line| [line, "\n"]).collect()
}
