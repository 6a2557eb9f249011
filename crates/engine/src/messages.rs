//! Sorts and sifts diagnostics before the caller sees them, so that the order of threads never shows.

use std::sync::Arc;

use parking_lot::Mutex;
use terrane_diagnostic::{Diagnostic, Sink, Span};

/// Collects what `work` reports, and hands it on to `sink` once it is tidy.
///
/// The sink that `work` gets starts empty, so it tells whether this work has had an error.
pub fn report_tidily<T>(sink: &Sink, work: impl FnOnce(&Sink) -> T) -> T {
    let (result, found) = Sink::collect(work);
    sink.report_all(tidy(found));
    result
}

/// Holds diagnostics back, for a walk that is still in use after they have been handed on.
pub struct Backlog {
    pub sink: Sink,
    found: Arc<Mutex<Vec<Diagnostic>>>,
}

impl Backlog {
    pub fn new() -> Backlog {
        let found = Arc::new(Mutex::new(Vec::new()));
        let shared = found.clone();
        Backlog { sink: Sink::to(move |diagnostic| shared.lock().push(diagnostic)), found }
    }

    pub fn take(&self) -> Vec<Diagnostic> {
        std::mem::take(&mut self.found.lock())
    }
}

/// Puts diagnostics in the order of the source, and drops repeats.
///
/// Validation finds a block's warnings without an instance key, and the plan then finds them for each instance.
pub fn tidy(mut found: Vec<Diagnostic>) -> Vec<Diagnostic> {
    found.sort_by_cached_key(|diagnostic| {
        let place = diagnostic.span.as_ref().map(|span| (span.source().name().to_owned(), span.bytes().start));
        (place, diagnostic.summary.clone(), diagnostic.detail.clone(), diagnostic.address.clone())
    });
    found.dedup_by(|later, earlier| repeats(later, earlier));
    found
}

fn repeats(later: &Diagnostic, earlier: &Diagnostic) -> bool {
    later.severity == earlier.severity
        && later.span == earlier.span
        && later.summary == earlier.summary
        && later.detail == earlier.detail
        && (later.address == earlier.address || earlier.address.is_none())
}

/// The places of the errors that building a graph has reported. A walk of that graph stumbles over them again.
pub struct KnownMistakes(Vec<Span>);

impl KnownMistakes {
    /// Notes where the errors of `work` are. All that it reports goes on to `sink`.
    pub fn of<T>(sink: &Sink, work: impl FnOnce(&Sink) -> T) -> (T, KnownMistakes) {
        let (result, found) = Sink::collect(work);
        let errors = found.iter().filter(|diagnostic| diagnostic.is_error());
        let places = errors.filter_map(|error| error.span.clone()).collect();
        sink.report_all(found);
        (result, KnownMistakes(places))
    }

    /// What a walk has found, less its stumbles over these mistakes.
    pub fn sift(&self, mut found: Vec<Diagnostic>) -> Vec<Diagnostic> {
        found.retain(|diagnostic| !self.cover(diagnostic));
        found
    }

    fn cover(&self, diagnostic: &Diagnostic) -> bool {
        let Some(span) = &diagnostic.span else { return false };
        self.0.iter().any(|known| overlap(span, known))
    }
}

fn overlap(a: &Span, b: &Span) -> bool {
    a.source().name() == b.source().name() && a.bytes().start < b.bytes().end && b.bytes().start < a.bytes().end
}

/// Gives a place to a diagnostic that has none, if there is a place to give.
pub fn placed(diagnostic: Diagnostic, place: Option<&Span>) -> Diagnostic {
    match place {
        Some(place) => diagnostic.or_at(place),
        None => diagnostic,
    }
}
