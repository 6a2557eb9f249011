//! Sorts and sifts diagnostics before the caller sees them, so that the order of threads never shows.

use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use terrane_config::Config;
use terrane_diagnostic::{Diagnostic, InModule, Sink, Span};
use terrane_model::{InstanceAddress, ModuleInstance};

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
        let instance = diagnostic.module.as_ref().map(|module| module.instance.clone());
        (place, diagnostic.summary.clone(), diagnostic.detail.clone(), diagnostic.address.clone(), instance)
    });
    // An instance that has said the same twice counts once.
    found.dedup_by(|later, earlier| repeats(later, earlier) && later.module == earlier.module);
    found.dedup_by(|later, earlier| {
        let is_repeat = repeats(later, earlier);
        if is_repeat && let (Some(first), Some(repeat)) = (&mut earlier.module, &later.module) {
            first.others += 1 + repeat.others;
        }
        is_repeat
    });
    found
}

/// Has an error name the module instance in which it arose, and the calls that lead there.
pub fn in_module(mut diagnostic: Diagnostic, config: &Config, instance: &ModuleInstance) -> Diagnostic {
    if !diagnostic.is_error() || instance.is_root() {
        return diagnostic;
    }
    let paths = std::iter::successors(Some(instance.path()), |path| Some(path.parent()?.0));
    let calls = paths.filter_map(|path| Some(config.call(&path)?.span.clone())).collect();
    diagnostic.module = Some(InModule { instance: instance.to_string(), others: 0, calls });
    diagnostic
}

/// The same for mistakes in a module's text, which are found before it has instances. Each names its first call.
pub fn in_their_modules(found: Vec<Diagnostic>, config: &Config) -> Vec<Diagnostic> {
    let mut by_file = FxHashMap::default();
    for node in config.nodes().filter(|_| !found.is_empty()) {
        for source in &node.module.sources {
            by_file.entry(source.name()).or_insert(&node.path);
        }
    }
    let place = |diagnostic: Diagnostic| match diagnostic.span.as_ref().and_then(|it| by_file.get(it.source().name())) {
        Some(path) if diagnostic.module.is_none() => in_module(diagnostic, config, &path.unkeyed_instance()),
        _ => diagnostic,
    };
    found.into_iter().map(place).collect()
}

fn repeats(later: &Diagnostic, earlier: &Diagnostic) -> bool {
    later.severity == earlier.severity
        && later.span == earlier.span
        && later.summary == earlier.summary
        && later.detail == earlier.detail
        && (later.address == earlier.address || earlier.address.is_none() || earlier.address == block_of(later))
}

fn block_of(diagnostic: &Diagnostic) -> Option<String> {
    let instance: InstanceAddress = diagnostic.address.as_ref()?.parse().ok()?;
    Some(instance.block().to_string())
}

/// The places of the errors that building a graph has reported. A walk of that graph stumbles over them again.
pub struct KnownMistakes(FxHashMap<String, Places>);

/// Ranges of bytes in one file, in the order of their starts. Each is stretched to the furthest end so far.
type Places = Vec<Range<usize>>;

impl KnownMistakes {
    /// Notes where the errors of `work` are. All that it reports goes on to `sink`.
    pub fn of<T>(sink: &Sink, work: impl FnOnce(&Sink) -> T) -> (T, KnownMistakes) {
        let (result, found) = Sink::collect(work);
        let errors = found.iter().filter(|diagnostic| diagnostic.is_error());
        let known = KnownMistakes::at(errors.filter_map(|error| error.span.as_ref()).collect());
        sink.report_all(found);
        (result, known)
    }

    fn at(mut spans: Vec<&Span>) -> KnownMistakes {
        spans.sort_by_key(|span| span.bytes().start);
        let mut by_file: FxHashMap<String, Places> = FxHashMap::default();
        for span in spans {
            let places = by_file.entry(span.source().name().to_owned()).or_default();
            let furthest = places.last().map_or(0, |earlier| earlier.end);
            places.push(span.bytes().start..span.bytes().end.max(furthest));
        }
        KnownMistakes(by_file)
    }

    /// What a walk has found, less its stumbles over these mistakes.
    pub fn sift(&self, mut found: Vec<Diagnostic>) -> Vec<Diagnostic> {
        found.retain(|diagnostic| !self.cover(diagnostic));
        found
    }

    fn cover(&self, diagnostic: &Diagnostic) -> bool {
        let Some(span) = &diagnostic.span else { return false };
        let Some(places) = self.0.get(span.source().name()) else { return false };
        let starting_before_its_end = &places[..places.partition_point(|known| known.start < span.bytes().end)];
        starting_before_its_end.last().is_some_and(|known| span.bytes().start < known.end)
    }
}

/// Gives a place to a diagnostic that has none, if there is a place to give.
pub fn placed(diagnostic: Diagnostic, place: Option<&Span>) -> Diagnostic {
    match place {
        Some(place) => diagnostic.or_at(place),
        None => diagnostic,
    }
}
