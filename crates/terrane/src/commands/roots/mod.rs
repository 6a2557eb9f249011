//! `terrane roots`, and what the commands that take `-all` share.

mod flags;
mod view;

use std::path::Path;

use clap::Args;
use terrane_diagnostic::{OrReport, Reported};
use terrane_render::roots::{LinkKind, ListedLink, ListedRoot, Listing};
use terrane_roots::{Link, LinkEnd, Repository, SavedRoots, Selection};

pub use self::flags::{AllFlags, SelectionFlags, refuse_with_many_roots};
pub use self::view::{RootsView, root_plans};
use crate::app::App;
use crate::exit::Exit;
use crate::flags::VariableFlags;
use crate::ui::Format;

/// List the roots under this folder, and which of them read which
///
/// Works out each backend and each terraform_remote_state from the files and terrane.toml. It needs no credentials and
/// no `init`. Each root comes after those that it reads, and roots that read each other share a wave.
#[derive(Args)]
#[command(after_help = "terrane roots
                        terrane roots -changed=origin/main -json | jq -c .waves")]
pub struct Roots {
    /// Print one JSON document
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    selection: SelectionFlags,
    #[command(flatten)]
    variables: VariableFlags,
}

impl Roots {
    pub fn run(self, app: &App) -> Result<Exit, Reported> {
        app.ui.set_format(Format::Data);
        let (repository, selection) = self.selection.survey(&app.invocation(&self.variables))?;
        let listing = listing(&repository, &selection);
        app.ui.print(&if self.json { listing.to_json() } else { listing.to_text(app.ui.style()) });
        for (_, surveyed) in repository.roots.iter().enumerate().filter(|&(root, _)| selection.has(root)) {
            app.sink.report_all(surveyed.errors.iter().cloned());
        }
        repository.check_each_state_has_one_writer().or_report(&app.sink)?;
        app.checkpoint()?;
        Ok(Exit::Success)
    }
}

/// It gives `None` unless a file is named, and holds a plan of many roots.
pub fn saved_roots(app: &App, file: Option<&Path>) -> Result<Option<SavedRoots>, Reported> {
    let Some(path) = file else { return Ok(None) };
    SavedRoots::read(&app.environment, path).or_report(&app.sink)
}

fn listing<'r>(repository: &'r Repository, selection: &Selection) -> Listing<'r> {
    let names = |roots: &mut dyn Iterator<Item = usize>| roots.map(|root| repository.name(root)).collect();
    let mut roots = Vec::new();
    for (root, wave) in repository.waves(selection) {
        let surveyed = &repository.roots[root];
        roots.push(ListedRoot {
            name: &surveyed.root.name,
            folder: surveyed.root.folder.to_string_lossy().into_owned(),
            workspace: &surveyed.workspace,
            wave,
            reads: names(&mut surveyed.reads().into_iter()),
            after: names(&mut repository.follows[root].iter().copied()),
            state: surveyed.place.as_ref().ok().map(ToString::to_string),
            unresolved: surveyed.place.as_ref().err().map(String::as_str),
            links: surveyed.links.iter().map(|link| listed_link(repository, link)).collect(),
            uninstalled_modules: surveyed.uninstalled_calls,
        });
    }
    let circles = repository.circles().into_iter().filter(|members| members.iter().any(|&root| selection.has(root)));
    Listing { roots, circles: circles.map(|members| names(&mut members.into_iter())).collect() }
}

fn listed_link<'r>(repository: &'r Repository, link: &'r Link) -> ListedLink<'r> {
    let end = match &link.end {
        LinkEnd::Root(root) => LinkKind::Root { root: repository.name(*root) },
        LinkEnd::Outside { is_secret: true, .. } => LinkKind::Outside { state: "(sensitive value)".into() },
        LinkEnd::Outside { place, .. } => LinkKind::Outside { state: place.to_string() },
        LinkEnd::Unresolved(reason) => LinkKind::Unresolved { reason },
        LinkEnd::Off => LinkKind::Off,
    };
    let file = link.span.source().name().to_owned();
    ListedLink { address: link.address.to_string(), file, line: link.span.start().line, end }
}
