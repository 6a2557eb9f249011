//! A plan of many roots in one file. It holds each root's own saved plan as it is, encrypted or not.

mod forecasts;
mod format;
mod messages;

use std::path::{Path, PathBuf};

use terrane_config::Module;
use terrane_diagnostic::{Diagnostic, OrReport, Reported, Sink};
use terrane_environment::Environment;
use terrane_model::Fate;
use terrane_operation::{Controls, Folder, Invocation, Project, SavedPlan, read_plan_file, write_plan_file};

pub use self::forecasts::SavedForecasts;
use self::format::{Document, SavedEntry, SavedPart};
use super::crew::Crew;
use super::outcome::{Entry, Planned, RepositoryPlan};
use super::schedule::{cores, each_side_by_side};
use crate::root::Root;
use crate::settings::Settings;

pub struct SavedRoots {
    document: Document,
    path: PathBuf,
}

pub fn write(plan: &RepositoryPlan, start: &Environment, path: &Path, crew: &Crew) -> Result<(), Diagnostic> {
    write_plan_file(start, path, &Document::of(plan, start, crew)?.encode()?)
}

impl SavedRoots {
    /// It gives `None` for any other kind of file, and for one that cannot be opened.
    pub fn read(start: &Environment, path: &Path) -> Result<Option<SavedRoots>, Diagnostic> {
        let path = start.locate(path);
        if !format::is_in(&path) {
            return Ok(None);
        }
        let document = Document::decode(&read_plan_file(&path)?, &path)?;
        Ok(Some(SavedRoots { document, path }))
    }

    pub fn restore_to_show(
        self,
        start: &Invocation,
        controls: Controls<'_>,
    ) -> Result<RepositoryPlan<Project>, Reported> {
        self.restore(start, cores(), |_, mut saved, invocation| {
            let review = saved.take_review();
            let (project, plan) = saved.restore_to_show(Folder::open(invocation), invocation.sink)?;
            let concealed = project.concealed(&plan, controls);
            project.providers().end_idle();
            Ok(Planned { basis: project, plan, concealed, causes: Default::default(), review })
        })
    }

    /// Takes every lock, and fails if anything that any root's plan relies on has changed.
    pub(super) fn restore_to_apply(self, start: &Invocation, crew: &Crew) -> Result<RepositoryPlan, Reported> {
        self.document.check_applicable().or_report(start.sink)?;
        let restored = self.restore(start, crew.at_once(), |(root, entry), saved, invocation| {
            check_settings(root, entry).or_report(invocation.sink)?;
            let restored = saved.restore_to_apply(invocation, Folder::open(invocation))?;
            let (run, plan) = restored.lock(&crew.access(root), invocation.sink)?;
            Ok(Planned { basis: run, plan, concealed: None, causes: Default::default(), review: None })
        });
        restored.inspect_err(|_| start.sink.report(Diagnostic::note("No root was applied")))
    }

    fn restore<Basis: Send + Sync>(
        self,
        start: &Invocation,
        at_once: usize,
        restore_one: impl Fn((&Root, &SavedEntry), SavedPlan, &Invocation) -> Result<Planned<Basis>, Reported> + Sync,
    ) -> Result<RepositoryPlan<Basis>, Reported> {
        let roots = self.roots(start).or_report(start.sink)?;
        let restored =
            each_side_by_side(&Vec::from_iter(roots.iter().zip(&self.document.roots)), at_once, |&(root, entry)| {
                root.enter(start.catalog, |invocation| {
                    entry.fate.and_then(|part| {
                        let saved = part.decode(invocation, &self.path);
                        match saved.and_then(|saved| restore_one((root, entry), saved, invocation)) {
                            Ok(planned) => Fate::Done(Box::new(Planned { causes: part.causes.clone(), ..planned })),
                            Err(_) => Fate::Failed,
                        }
                    })
                })
            });
        let mut entries = Vec::new();
        for ((root, saved), (fate, found)) in roots.into_iter().zip(&self.document.roots).zip(restored) {
            start.sink.report_all(found);
            entries.push(Entry { root, fate, ties: saved.ties.clone() });
        }
        start.sink.stop_if_errors()?;
        Ok(RepositoryPlan { mode: self.document.mode, entries, messages: self.document.messages })
    }

    /// `terrane.toml` is read again, since the file holds no credentials. Nothing is surveyed.
    fn roots(&self, start: &Invocation) -> Result<Vec<Root>, Diagnostic> {
        let environment = start.environment;
        self.document.check_started_in(environment)?;
        let settings = Settings::load(environment)?;
        let mut roots = Vec::new();
        for SavedEntry { folder, variant, .. } in &self.document.roots {
            if !environment.locate(folder).is_dir() {
                return Err(Diagnostic::error(format!(
                    "The plan has a root in {}, and there is no such folder",
                    folder.display()
                ))
                .hint("Run the command where `terrane plan -all` ran, in a checkout of the same revision."));
            }
            let mut root =
                Root::new(environment, folder, variant.clone(), &settings.for_root(folder, variant.as_ref())?);
            if !start.variables.is_empty() {
                root.take_flags(environment, start.variables, &Module::load(environment, folder, &Sink::ignoring()));
            }
            roots.push(root);
        }
        Ok(roots)
    }
}

impl SavedPart {
    fn decode(&self, invocation: &Invocation, path: &Path) -> Result<SavedPlan, Reported> {
        SavedPlan::decode(invocation, &Folder::open(invocation), self.plan.get().into(), path)
    }
}

fn check_settings(root: &Root, saved: &SavedEntry) -> Result<(), Diagnostic> {
    if root.settings_digest == saved.settings_digest {
        return Ok(());
    }
    Err(Diagnostic::error("terrane.toml has changed since the plan was made")
        .detail("It gives this root another `env`, which may reach another account.")
        .hint("Plan again."))
}
