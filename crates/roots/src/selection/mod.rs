//! Which roots a command takes: all of them, those with some names, or those that a change touches.

mod git;
mod touched;

use std::collections::BTreeSet;
use std::path::Path;

use terrane_config::{cleaned, configuration_files};
use terrane_diagnostic::{Diagnostic, OrReport, Reported, Sink, bullets, did_you_mean};
use terrane_environment::Environment;
use terrane_os::fs::real_path;

use crate::MOST_LISTED;
use crate::order::reversed;
use crate::root::Variant;
use crate::settings::Pattern;
use crate::survey::{Repository, is_set_apart};

#[derive(Default)]
pub struct Criteria<'a> {
    /// Each `-root`. Without one, every name will do.
    pub patterns: &'a [String],
    /// A git revision.
    pub changed_since: Option<&'a str>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Choice {
    Taken,
    /// It may read a root that is taken, and is taken too if the outputs that it uses change.
    IfAffected,
    Out,
}

/// A choice for each root of a repository.
#[derive(Clone)]
pub struct Selection(pub(crate) Vec<Choice>);

impl Selection {
    pub fn of(repository: &Repository, criteria: &Criteria, sink: &Sink) -> Result<Selection, Reported> {
        let is_named = named(repository, criteria.patterns).or_report(sink)?;
        let Some(revision) = criteria.changed_since else {
            return Ok(Selection(is_named.iter().map(|&is| if is { Choice::Taken } else { Choice::Out }).collect()));
        };
        let changes = git::changed_files(&repository.start, revision).or_report(sink)?;
        sink.report_all(advice_on_removed_folders(&repository.start, &changes));
        let mut choices = vec![Choice::Out; repository.roots.len()];
        let mut pending = touched::touched_roots(repository, &changes, &is_named);
        for &root in &pending {
            choices[root] = Choice::Taken;
        }
        let readers = reversed(&repository.roots.iter().map(|root| root.reads()).collect());
        let mut may_read_any: Vec<_> =
            (0..choices.len()).filter(|&root| repository.roots[root].has_unresolved_links()).collect();
        while let Some(upstream) = pending.pop() {
            for reader in readers[upstream].iter().copied().chain(may_read_any.drain(..)) {
                if is_named[reader] && choices[reader] == Choice::Out {
                    choices[reader] = Choice::IfAffected;
                    pending.push(reader);
                }
            }
        }
        Ok(Selection(choices))
    }

    /// One root, and all that its plan may rest on.
    pub(crate) fn leading_to(repository: &Repository, root: usize) -> Selection {
        let mut choices = vec![Choice::Out; repository.roots.len()];
        let mut pending = vec![root];
        while let Some(next) = pending.pop() {
            if repository.roots[next].has_unresolved_links() {
                return Selection(vec![Choice::Taken; choices.len()]);
            }
            if std::mem::replace(&mut choices[next], Choice::Taken) == Choice::Out {
                pending.extend(&repository.order.before[next]);
            }
        }
        Selection(choices)
    }

    /// Whether a plan may take the root.
    pub fn has(&self, root: usize) -> bool {
        self.0[root] != Choice::Out
    }
}

/// No plan can be made for a root that is gone, so nothing else would mention its objects.
fn advice_on_removed_folders(start: &Environment, changes: &git::Changes) -> Option<Diagnostic> {
    let here = real_path(start.root());
    let configuration =
        changes.files.iter().filter(|file| file.extension().is_some_and(|it| it == "tf" || it == "tofu"));
    let folders: BTreeSet<&Path> = configuration.filter_map(|file| file.parent()?.strip_prefix(&here).ok()).collect();
    let is_gone = |folder: &&Path| configuration_files(start, &cleaned(folder)).unwrap_or_default().is_empty();
    let gone: Vec<_> = folders.into_iter().filter(|folder| !is_set_apart(folder)).filter(is_gone).collect();
    (!gone.is_empty()).then(|| {
        let listed = bullets(gone.iter().map(|folder| cleaned(folder).display().to_string()), MOST_LISTED);
        Diagnostic::advice("Some folders no longer have a configuration")
            .detail(format!("If these were roots, their objects still exist, and no plan covers them:{listed}"))
            .hint("Destroy a root before you remove it, or keep its backend block and remove only its resources.")
    })
}

fn named(repository: &Repository, patterns: &[String]) -> Result<Vec<bool>, Diagnostic> {
    let mut is_named = vec![patterns.is_empty(); repository.roots.len()];
    for text in patterns {
        // A job passes a name from the listing, which may hold any character.
        if let Some(root) = repository.roots.iter().position(|surveyed| surveyed.root.name == *text) {
            is_named[root] = true;
            continue;
        }
        let pattern = Pattern::new(text).map_err(|cause| {
            Diagnostic::error(format!("-root={text} is not a pattern"))
                .detail(format!("It cannot be read: {cause}."))
                .hint("Write it as in -root='prod/*', -root='**/network' or -root=app@dev.")
        })?;
        let mut has_match = false;
        for (is_named, surveyed) in is_named.iter_mut().zip(&repository.roots) {
            let root = &surveyed.root;
            if pattern.matches(&root.folder.to_string_lossy(), root.variant.as_ref().map(Variant::name)) {
                (*is_named, has_match) = (true, true);
            }
        }
        if !has_match {
            return Err(no_such_root(repository.roots.iter().map(|surveyed| &*surveyed.root.name), text));
        }
    }
    Ok(is_named)
}

pub(crate) fn no_such_root<'n>(names: impl Iterator<Item = &'n str>, asked: &str) -> Diagnostic {
    let usual =
        "`terrane roots` lists their names. In a pattern, `*` stays within one folder, and `**` crosses folders.";
    Diagnostic::error(format!("No root is named {asked}"))
        .hint(did_you_mean(asked, names).unwrap_or_else(|| usual.into()))
}
