//! A plan as one web page that needs nothing else.
//!
//! Invariant: users' text enters the page only as JSON, and the script shows it only as text nodes. The page's policy
//! allows its own style and script, and no request.

mod blocks;

use std::collections::{BTreeMap, HashMap};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use blocks::{Block, Blocks};
use serde::Serialize;
use sha2::{Digest as _, Sha256};
use terrane_diagnostic::Diagnostic;
use terrane_model::schema::Schemas;
use terrane_model::{DependencyGraph, Level, Message, Plan, ResourceBlock, Review};

use crate::Style;
use crate::review::{Digest, Heading, Remark, Row, in_root};
use crate::roots::{self, RootPlan};
use crate::text::{self, Entry, Section};

const STYLE: &str = include_str!("page.css");
/// Each comes after those that it imports.
const MODULES: [&str; 8] = [
    include_str!("script/plan.js"),
    include_str!("script/elements.js"),
    include_str!("script/address.js"),
    include_str!("script/remarks.js"),
    include_str!("script/list.js"),
    include_str!("script/layout.js"),
    include_str!("script/graph.js"),
    include_str!("script/main.js"),
];
const ESCAPE: char = '\x1b';

/// `script/plan.js` declares the same types.
#[derive(Serialize)]
struct Data<'a> {
    headline: String,
    counting: Option<String>,
    timestamp: &'a str,
    notices: Vec<String>,
    remarks: Vec<Remark>,
    groups: Vec<Title>,
    changes: Vec<Change>,
    blocks: Vec<Block>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Title {
    lines: Vec<String>,
    is_cause: bool,
    is_loss: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Change {
    section: Section,
    group: usize,
    name: String,
    notes: String,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    undoes_drift: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    causes: Vec<String>,
    block: Option<usize>,
    /// With a terminal's colour codes, which tell a marker from a dash in a user's text.
    diff: String,
}

/// Each root's plan and graph. A plan of one root has no name.
type Graphs<'a> = BTreeMap<Option<&'a str>, (&'a Plan, &'a DependencyGraph)>;

/// `dependencies` has each block of the configuration.
pub fn plan(
    plan: &Plan,
    schemas: &Schemas,
    review: Option<&Review>,
    dependencies: &DependencyGraph,
) -> Result<String, Diagnostic> {
    let digest = Digest::of_plan(plan, schemas, review, coloured_entries)?;
    Ok(page(&Data::of(digest, &plan.timestamp, &Graphs::from([(None, (plan, dependencies))]))))
}

/// `messages` are those in no root's review. `dependencies` has the graph of each root that changes, by its name.
pub fn roots(
    roots: &[RootPlan],
    messages: &[Message],
    dependencies: &HashMap<&str, DependencyGraph>,
) -> Result<String, Diagnostic> {
    let mut digest = Digest::of_roots(roots, messages, coloured_entries)?;
    digest.remarks.extend(remarks_on(roots));
    digest.remarks.sort_by_key(|remark| remark.level);
    let timestamp = roots.iter().filter_map(|root| Some(&*root.fate.done()?.plan.timestamp)).max();
    let graphs = roots::with_changes(roots).map(|(name, root)| (Some(name), (root.plan, &dependencies[name])));
    Ok(page(&Data::of(digest, timestamp.unwrap_or_default(), &graphs.collect())))
}

/// What other views say in their table of roots.
fn remarks_on(roots: &[RootPlan]) -> Vec<Remark> {
    let (mut unplanned, mut following) = (Vec::new(), Vec::new());
    for root in roots.iter().filter(|root| root.fate.done().is_none()) {
        unplanned.push(format!("{} has no plan: {}.", root.name, roots::without_a_plan(&root.fate)));
    }
    for (name, root) in roots::with_changes(roots).filter(|(_, root)| !root.causes.is_empty()) {
        following.push(format!("{name} changes because of {}.", root.named_causes().join(", ")));
    }
    let mut remarks = Vec::new();
    for (level, title, lines) in [
        (Level::Warning, "Some roots have no plan", unplanned),
        (Level::Note, "Some roots change because others do", following),
    ] {
        if !lines.is_empty() {
            let (title, prose) = (title.into(), lines.join("\n"));
            remarks.push(Remark { level, title, about: String::new(), places: Vec::new(), prose });
        }
    }
    remarks
}

impl<'a> Data<'a> {
    fn of(digest: Digest, timestamp: &'a str, graphs: &Graphs) -> Data<'a> {
        let counting = digest.counting();
        let (blocks, positions) = blocks_of(&digest, graphs);
        let Digest { headline, notices, remarks, groups } = digest;
        let (mut titles, mut changes) = (Vec::new(), Vec::new());
        for (position, group) in groups.into_iter().enumerate() {
            let is_loss = group.is_loss();
            titles.push(match group.heading {
                Heading::Causes(lines) => Title { lines, is_cause: true, is_loss },
                Heading::Kind(line) => Title { lines: vec![line], is_cause: false, is_loss },
            });
            for Row { root, entry, undoes_drift, other_causes, .. } in group.rows {
                changes.push(Change {
                    section: entry.section,
                    group: position,
                    name: entry.name,
                    notes: entry.notes,
                    undoes_drift,
                    causes: other_causes,
                    block: entry.change.and_then(|change| positions.get(&(root, change.address.block())).copied()),
                    diff: entry.diff.trim_matches('\n').into(),
                });
            }
        }
        Data { headline, counting, timestamp, notices, remarks, groups: titles, changes, blocks }
    }
}

/// The position of a root's block among those of all the roots.
type Positions<'a> = HashMap<(Option<&'a str>, ResourceBlock), usize>;

fn blocks_of<'a>(digest: &Digest, graphs: &Graphs<'a>) -> (Vec<Block>, Positions<'a>) {
    let mut changed: HashMap<_, Vec<ResourceBlock>> = HashMap::new();
    for row in digest.rows() {
        changed.entry(row.root).or_default().extend(row.entry.change.map(|change| change.address.block()));
    }
    let (mut listed, mut positions) = (Vec::new(), Positions::new());
    for (&root, (plan, graph)) in graphs {
        let changed = changed.get(&root).map(Vec::as_slice).unwrap_or_default();
        let (blocks, first) = (Blocks::affected_by(changed, graph, &plan.prior_state), listed.len());
        for block in changed {
            positions.extend(blocks.position(block).map(|at| ((root, block.clone()), first + at)));
        }
        for mut block in blocks.listed() {
            block.module = in_root(root, block.module);
            block.dependencies.iter_mut().for_each(|position| *position += first);
            listed.push(block);
        }
    }
    (listed, positions)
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
