//! Finds the roots under a folder and the links between them, with no `init`, no login and no provider.

mod expressions;
mod folders;
mod frame;
mod links;
mod one_root;

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use terrane_config::InputArgument;
use terrane_diagnostic::{Diagnostic, Errors, OrReport, Reported, Span, bullets};
use terrane_environment::Environment;
use terrane_operation::Invocation;
use terrane_store::StatePlace;

pub(crate) use self::expressions::{Written, written_blocks};
use self::folders::root_folders;
pub(crate) use self::folders::{Shelf, is_set_apart};
pub(crate) use self::frame::Frame;
pub use self::links::{Link, LinkEnd};
pub use self::one_root::Surveyed;
use crate::MOST_LISTED;
use crate::order::{Edges, Order};
use crate::root::{Root, Variant, assigned_name};
use crate::run::{cores, each_side_by_side};
use crate::selection::Selection;
use crate::settings::{Pattern, Settings, matches_no_root};

/// Roots are known by their positions in `roots`, which is in the order of their folders.
pub struct Repository {
    pub roots: Vec<Surveyed>,
    /// For each root, those that `terrane.toml` has it follow.
    pub follows: Edges,
    pub(crate) start: Environment,
    pub(crate) shelf: Shelf,
    pub(crate) settings: Settings,
    pub(crate) order: Order,
    writers: HashMap<StatePlace, Vec<usize>>,
}

impl Repository {
    /// What is wrong within one root is left in its `errors`.
    pub fn survey(invocation: &Invocation) -> Result<Repository, Reported> {
        let Invocation { environment: start, variables: flags, sink, .. } = *invocation;
        check_data_folder(start).or_report(sink)?;
        let settings = Settings::load(start).or_report(sink)?;
        let shelf = Shelf::new(start);
        let found = variants_of(root_folders(start, &shelf, sink), &settings).or_report(sink)?;
        let mut roots = Vec::new();
        let mut orders = Vec::new();
        for (folder, variant) in found {
            let given = settings.for_root(&folder, variant.as_ref()).or_report(sink)?;
            let mut root = Root::new(start, &folder, variant, &given);
            root.take_flags(start, flags, &shelf.get(&folder).module);
            roots.push(root);
            orders.push(given.after);
        }
        let mut roots = each_side_by_side(&roots, cores(), |root| Surveyed::of(root.clone(), &shelf));
        check_flags_are_declared(flags, &roots).or_report(sink)?;
        let writers = link(&mut roots);
        let follows = follows(&roots, &orders, &settings).or_report(sink)?;
        let order = Order::of(&edges_of(&roots, &follows));
        let repository = Repository { roots, follows, start: start.clone(), shelf, settings, order, writers };
        repository.check_orders_can_be_kept(&orders).or_report(sink)?;
        sink.stop_if_errors()?;
        Ok(repository)
    }

    pub fn name(&self, root: usize) -> &str {
        &self.roots[root].root.name
    }

    /// The selected roots, each with its wave among those, in that order.
    pub fn waves(&self, selection: &Selection) -> Vec<(usize, usize)> {
        let before = self.order.among(|root| selection.has(root));
        let mut waves = vec![0; self.roots.len()];
        for &root in &self.order.sequence {
            waves[root] = before[root].iter().map(|&first| waves[first] + 1).max().unwrap_or(0);
        }
        let mut selected: Vec<_> = waves.into_iter().enumerate().filter(|&(root, _)| selection.has(root)).collect();
        selected.sort_by_key(|&(_, wave)| wave);
        selected
    }

    /// The groups of roots that read each other.
    pub fn circles(&self) -> Vec<Vec<usize>> {
        self.order.circles()
    }

    pub(crate) fn edges(&self) -> Edges {
        edges_of(&self.roots, &self.follows)
    }

    pub(crate) fn writer_of(&self, place: &StatePlace) -> Option<usize> {
        self.writers.get(place)?.first().copied()
    }

    /// Each of two such roots would destroy the other's objects.
    pub fn check_each_state_has_one_writer(&self) -> Result<(), Errors> {
        let mut shared: Vec<_> = self.writers.iter().filter(|(_, writers)| writers.len() > 1).collect();
        shared.sort();
        let error = |(place, writers): (&StatePlace, &Vec<usize>)| {
            let names = bullets(writers.iter().map(|&root| self.name(root)), MOST_LISTED);
            let mut error = Diagnostic::error("Two roots write one state")
                .detail(format!("These all keep their state in {place}:{names}"))
                .hint("Give each its own, or list those that are not in use under `skip` in terrane.toml.");
            error.span = self.roots[writers[1]].loaded.module.state_block().map(|(.., header)| header.clone());
            error
        };
        Errors::check(shared.into_iter().map(error).collect())
    }

    fn check_orders_can_be_kept(&self, orders: &[Vec<(Pattern, Span)>]) -> Result<(), Diagnostic> {
        for (root, firsts) in self.follows.iter().enumerate() {
            let Some(&first) = firsts.iter().find(|&&first| self.order.share_a_circle(root, first)) else { continue };
            let named =
                orders[root].iter().find(|(pattern, _)| is_match(pattern, &self.roots[first].root, &self.settings));
            let mut error = Diagnostic::error("Invalid terrane.toml")
                .detail(format!(
                    "{} cannot come after {}, which itself reads or follows it.",
                    self.name(root),
                    self.name(first)
                ))
                .hint("Take that root out of `after`. `terrane roots` shows what each reads.");
            error.span = named.map(|(_, span)| span.clone());
            return Err(error);
        }
        Ok(())
    }
}

fn check_data_folder(start: &Environment) -> Result<(), Diagnostic> {
    if start.setting("TF_DATA_DIR").is_none_or(|folder| Path::new(&folder).is_relative()) {
        return Ok(());
    }
    Err(Diagnostic::error("TF_DATA_DIR names one folder for all the roots")
        .detail("Each root records its own backend there.")
        .hint("Make it a relative path, or unset it."))
}

fn variants_of(folders: Vec<PathBuf>, settings: &Settings) -> Result<Vec<(PathBuf, Option<Variant>)>, Diagnostic> {
    let mut found = Vec::new();
    for folder in folders {
        found.extend(settings.variants(&folder)?.into_iter().map(|variant| (folder.clone(), variant)));
    }
    settings.check_each_section_matches(&found)?;
    found.retain(|(folder, variant)| !settings.skips(folder, variant.as_ref()));
    if found.is_empty() {
        return Err(Diagnostic::error("No roots")
            .detail("No folder here has .tf files, but for hidden, ignored and skipped ones, and modules, examples and tests.")
            .hint("Change to the top of the repository, or put -chdir=DIR before the command."));
    }
    Ok(found)
}

fn check_flags_are_declared(flags: &[InputArgument], roots: &[Surveyed]) -> Result<(), Diagnostic> {
    for name in flags.iter().filter_map(assigned_name) {
        if !roots.iter().any(|root| root.loaded.module.variables.contains_key(name)) {
            return Err(Diagnostic::error("Value for undeclared variable")
                .detail(format!("A -var sets {name:?}, which no root declares."))
                .hint("Check its name, or remove it."));
        }
    }
    Ok(())
}

/// Joins each link to the root that writes its state, and gives the writers of each state.
fn link(roots: &mut [Surveyed]) -> HashMap<StatePlace, Vec<usize>> {
    let mut writers = HashMap::<_, Vec<_>>::new();
    for (position, root) in roots.iter().enumerate() {
        if let Ok(place) = &root.place {
            writers.entry(place.clone()).or_default().push(position);
        }
    }
    for link in roots.iter_mut().flat_map(|root| &mut root.links) {
        if let LinkEnd::Outside { place, .. } = &link.end
            && let Some(found) = writers.get(place)
        {
            link.end = LinkEnd::Root(found[0]);
        }
    }
    writers
}

fn is_match(pattern: &Pattern, root: &Root, settings: &Settings) -> bool {
    pattern.matches(&settings.name_of(&root.folder), root.variant.as_ref().map(Variant::name))
}

/// A root that an `after` names does not follow itself or the others that it names, so `match = "**"` can have one.
fn follows(roots: &[Surveyed], orders: &[Vec<(Pattern, Span)>], settings: &Settings) -> Result<Edges, Diagnostic> {
    let mut named_by = HashMap::new();
    let mut follows = vec![BTreeSet::new(); roots.len()];
    for (root, order) in orders.iter().enumerate() {
        for (pattern, span) in order {
            let named = named_by.entry(pattern.text()).or_insert_with(|| {
                BTreeSet::from_iter((0..roots.len()).filter(|&other| is_match(pattern, &roots[other].root, settings)))
            });
            if named.is_empty() && settings.covers_the_run_alone() {
                return Err(matches_no_root(span));
            }
            if !named.contains(&root) {
                follows[root].extend(named.iter());
            }
        }
    }
    Ok(follows)
}

fn edges_of(roots: &[Surveyed], follows: &Edges) -> Edges {
    roots.iter().zip(follows).map(|(root, firsts)| &root.reads() | firsts).collect()
}
