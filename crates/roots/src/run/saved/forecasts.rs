//! `-upstream`: what other roots will output, from their saved plans.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use terrane_diagnostic::{Diagnostic, OrReport, Reported};
use terrane_environment::Environment;
use terrane_operation::{Folder, Forecast, Forecasts, Invocation, SavedPlan};
use terrane_store::StatePlace;

use super::SavedRoots;
use crate::root::way_to;
use crate::run::crew::Crew;
use crate::selection::Selection;
use crate::survey::Repository;

#[derive(Default)]
pub struct SavedForecasts {
    by_place: HashMap<StatePlace, Forecast>,
    was_read: AtomicBool,
}

impl SavedForecasts {
    /// For a plain command. The files are opened with the keys of its root.
    pub fn read(invocation: &Invocation, paths: &[PathBuf]) -> Result<SavedForecasts, Reported> {
        SavedForecasts::read_from(invocation.environment, invocation, paths)
    }

    /// The files are opened with the keys of the first root that is selected.
    pub(in crate::run) fn for_selection(
        repository: &Repository,
        selection: &Selection,
        paths: &[PathBuf],
        crew: &Crew,
    ) -> Result<SavedForecasts, Reported> {
        let Some(first) = (0..repository.roots.len()).find(|&root| selection.has(root)) else {
            return Ok(SavedForecasts::default());
        };
        let root = &repository.roots[first].root;
        let (saved, found) =
            crew.in_root(root, |invocation| SavedForecasts::read_from(&repository.start, invocation, paths));
        crew.sink().report_all(found.into_iter().filter(Diagnostic::is_error));
        let saved = saved?;
        let mut writers = saved.by_place.keys().filter_map(|place| repository.writer_of(place));
        if let Some(twice) = writers.find(|&writer| selection.has(writer)) {
            return Err(crew.sink().fail(
                Diagnostic::error(format!("{} is planned here, and also given by -upstream", repository.name(twice)))
                    .hint("Choose the roots to plan with -root, or leave that -upstream out."),
            ));
        }
        Ok(saved)
    }

    fn read_from(start: &Environment, invocation: &Invocation, paths: &[PathBuf]) -> Result<SavedForecasts, Reported> {
        let mut saved = SavedForecasts::default();
        for path in paths {
            for (place, forecast) in forecasts_in(start, invocation, path)? {
                if let Some(other) = saved.by_place.insert(place, forecast) {
                    let twice = Diagnostic::error(format!("-upstream gives two plans for {}", other.root));
                    return Err(invocation.sink.fail(twice.hint("Leave out the one that will not be applied.")));
                }
            }
        }
        Ok(saved)
    }
}

impl Forecasts for SavedForecasts {
    fn at(&self, place: &StatePlace) -> Result<Option<Forecast>, Diagnostic> {
        let forecast = self.by_place.get(place).cloned();
        self.was_read.fetch_or(forecast.is_some(), Ordering::SeqCst);
        Ok(forecast)
    }

    /// A file that is meant for this root, but matches nothing, would leave it with stale outputs.
    fn advice(&self) -> Option<Diagnostic> {
        (!self.by_place.is_empty() && !self.was_read.load(Ordering::SeqCst)).then(|| {
            Diagnostic::advice("No -upstream had any effect")
                .detail("No terraform_remote_state reads a state that one of those plans writes.")
                .hint("`terrane roots` shows what each root reads.")
        })
    }
}

fn forecasts_in(
    start: &Environment,
    invocation: &Invocation,
    path: &Path,
) -> Result<Vec<(StatePlace, Forecast)>, Reported> {
    let sink = invocation.sink;
    let Some(many) = SavedRoots::read(start, path).or_report(sink)? else {
        let saved = SavedPlan::read(
            invocation,
            &Folder::open(invocation),
            &way_to(invocation.environment, &start.root().join(path)),
        )?;
        return Ok(vec![saved.forecast(start, path).or_report(sink)?]);
    };
    let mut forecasts = Vec::new();
    for entry in &many.document.roots {
        let Some(part) = entry.fate.done() else {
            return Err(sink.fail(
                Diagnostic::error(format!("Cannot plan against {}", path.display()))
                    .detail(format!("{} could not be planned, so its outputs are not known.", entry.name()))
                    .hint("Apply what that root waits for, or correct its errors, and plan it again."),
            ));
        };
        let (place, forecast) = part.decode(invocation, path)?.forecast(start, path).or_report(sink)?;
        forecasts.push((place, Forecast { root: entry.name(), ..forecast }));
    }
    Ok(forecasts)
}
