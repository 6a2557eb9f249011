//! Where work reports to, and the proof that it has reported an error.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

use crate::{Diagnostic, Errors};

/// Proof that an error has gone to a [`Sink`]. Only a sink makes one, so no failure is silent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reported(());

/// Takes errors, warnings and advice as they are found, from any thread.
pub struct Sink {
    destination: Destination,
    has_errors: AtomicBool,
}

enum Destination {
    Listener(Box<dyn Fn(Diagnostic) + Send + Sync>),
    List(Mutex<Vec<Diagnostic>>),
    Nowhere,
}

impl Sink {
    /// Hands each diagnostic to `listener` at once.
    pub fn to(listener: impl Fn(Diagnostic) + Send + Sync + 'static) -> Sink {
        Sink::new(Destination::Listener(Box::new(listener)))
    }

    /// For a second look at something whose faults are reported elsewhere, or do not matter.
    pub fn ignoring() -> Sink {
        Sink::new(Destination::Nowhere)
    }

    /// Gives what `work` reports, for a caller that must sort, sift or reword it before anyone sees it.
    pub fn collect<T>(work: impl FnOnce(&Sink) -> T) -> (T, Vec<Diagnostic>) {
        let sink = Sink::new(Destination::List(Mutex::default()));
        let result = work(&sink);
        match sink.destination {
            Destination::List(found) => (result, found.into_inner().unwrap_or_else(PoisonError::into_inner)),
            Destination::Listener(_) | Destination::Nowhere => (result, Vec::new()),
        }
    }

    fn new(destination: Destination) -> Sink {
        Sink { destination, has_errors: AtomicBool::new(false) }
    }

    /// Reports something after which the work goes on, even if it is an error.
    pub fn report(&self, diagnostic: Diagnostic) {
        if diagnostic.is_error() {
            self.has_errors.store(true, Ordering::SeqCst);
        }
        match &self.destination {
            Destination::Listener(listener) => listener(diagnostic),
            Destination::List(found) => found.lock().unwrap_or_else(PoisonError::into_inner).push(diagnostic),
            Destination::Nowhere => {}
        }
    }

    pub fn report_all(&self, diagnostics: impl IntoIterator<Item = Diagnostic>) {
        for diagnostic in diagnostics {
            self.report(diagnostic);
        }
    }

    /// Reports the error that ends the work: `return Err(sink.fail(error))`.
    pub fn fail(&self, error: impl Into<Errors>) -> Reported {
        self.report_all(error.into());
        Reported(())
    }

    pub fn has_errors(&self) -> bool {
        self.has_errors.load(Ordering::SeqCst)
    }

    /// Ends a stage that went on after its errors, to find them all.
    pub fn stop_if_errors(&self) -> Result<(), Reported> {
        if self.has_errors() { Err(Reported(())) } else { Ok(()) }
    }
}

/// Turns the error of a leaf into a reported one: `read(path).or_report(sink)?`.
pub trait OrReport<T> {
    fn or_report(self, sink: &Sink) -> Result<T, Reported>;
}

impl<T, E: Into<Errors>> OrReport<T> for Result<T, E> {
    fn or_report(self, sink: &Sink) -> Result<T, Reported> {
        self.map_err(|error| sink.fail(error))
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    #[test]
    fn a_listener_hears_at_once_and_only_an_error_stops_the_work() {
        let (sender, heard) = mpsc::channel();
        let sink = Sink::to(move |diagnostic| sender.send(diagnostic.summary.clone()).unwrap());
        sink.report(Diagnostic::warning("careful"));
        assert_eq!((heard.try_recv().unwrap().as_str(), sink.stop_if_errors()), ("careful", Ok(())));
        let failed: Result<(), Reported> = Err(Diagnostic::error("wrong")).or_report(&sink);
        assert_eq!((heard.try_recv().unwrap().as_str(), sink.stop_if_errors()), ("wrong", failed));
    }

    #[test]
    fn warnings_alone_are_no_failure() {
        let ((), mut found) = Sink::collect(|sink| sink.report(Diagnostic::warning("careful")));
        assert_eq!(Errors::check(found.clone()), Ok(()));
        found.push(Diagnostic::error("wrong"));
        assert_eq!(Errors::check(found).unwrap_err().len(), 2);
    }
}
