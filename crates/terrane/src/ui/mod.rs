//! Everything that a command prints or asks.
//!
//! Errors and Terrane's own advice go to standard error. Warnings that Terraform gives too go to standard output, as
//! Terraform's do, unless that is kept for data. In an event stream all three are events.
//!
//! What a sink hears is held until the command comes to a pause. Warnings of one kind are folded into one, and
//! Terraform's go last, so they cannot be shown one by one.

mod installing;
mod json_file;
mod live;
mod planning;
mod progress;
mod prompt;
mod roots;
mod streams;
mod throttling;

use std::fmt::Display;
use std::io::{self, IsTerminal};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

pub use json_file::JsonFile;
use parking_lot::Mutex;
pub use progress::Progress;
pub use roots::RootsProgress;
use streams::Streams;
use terrane_diagnostic::{Diagnostic, Reported, Severity, Sink};
use terrane_environment::Environment;
use terrane_model::Message;
use terrane_os::terminal::takes_colour;
use terrane_render::text::{self, Report, Reporter};
use terrane_render::{Style, stream};

use crate::exit::Exit;

#[derive(Clone, Copy, Debug, Default)]
pub struct Presentation {
    pub no_color: bool,
    pub compact_warnings: bool,
}

/// What standard output carries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Human,
    /// One JSON document, a raw value or a file's text, which no warning may spoil.
    Data,
    /// JSON events, one a line.
    Events,
}

/// Cheap to clone, and safe to use from any thread.
#[derive(Clone)]
pub struct Ui(Arc<Shared>);

struct Shared {
    streams: Arc<Streams>,
    style: Style,
    reporter: Mutex<Reporter>,
    held: Mutex<Vec<Diagnostic>>,
    format: Mutex<Format>,
    /// It gets the events while standard output gets text.
    event_file: OnceLock<JsonFile>,
    output_is_terminal: bool,
    in_automation: bool,
    interrupted: AtomicBool,
}

impl Ui {
    pub fn new(presentation: Presentation, environment: &Environment) -> Ui {
        let output_is_terminal = io::stdout().is_terminal();
        let style = style(presentation, environment);
        // A person may be watching one stream while a file gets the other.
        let for_diagnostics = Style {
            color: colours(presentation, environment, takes_colour(io::stdout()) && takes_colour(io::stderr())),
            ..style
        };
        Ui(Arc::new(Shared {
            streams: Streams::start(),
            style,
            reporter: Mutex::new(Reporter::new(for_diagnostics, presentation.compact_warnings)),
            held: Mutex::default(),
            format: Mutex::new(Format::Human),
            event_file: OnceLock::new(),
            output_is_terminal,
            in_automation: environment.setting("TF_IN_AUTOMATION").is_some(),
            interrupted: AtomicBool::new(false),
        }))
    }

    /// Call it before anything can fail.
    pub fn set_format(&self, format: Format) {
        *self.0.format.lock() = format;
    }

    /// From here on everything is an event, beginning with the version.
    pub fn start_events(&self) {
        self.set_format(Format::Events);
        self.print(&stream::version());
    }

    pub fn copy_events_to(&self, file: JsonFile) {
        self.0.event_file.get_or_init(|| file).write(&stream::version());
    }

    pub fn wants_events(&self) -> bool {
        self.is_stream() || self.0.event_file.get().is_some()
    }

    /// Sends events wherever they are wanted, and makes them only if they are.
    pub fn events(&self, events: impl FnOnce() -> String) {
        match self.0.event_file.get() {
            Some(file) => file.write(&events()),
            None if self.is_stream() => self.print(&events()),
            None => {}
        }
    }

    /// Prints text for people, unless events have taken its place.
    pub fn text(&self, text: impl FnOnce() -> String) {
        if !self.is_stream() {
            self.print(&text());
        }
    }

    pub fn is_stream(&self) -> bool {
        self.format() == Format::Events
    }

    pub fn format(&self) -> Format {
        *self.0.format.lock()
    }

    pub fn is_terminal(&self) -> bool {
        self.0.output_is_terminal
    }

    /// Whether standard output is a terminal that can be redrawn, with a person at it.
    fn is_watched(&self) -> bool {
        self.is_terminal() && self.style().color && !self.0.in_automation
    }

    /// For standard output.
    pub fn style(&self) -> Style {
        self.0.style
    }

    pub fn print(&self, text: &str) {
        self.0.streams.write_output(text.as_bytes());
    }

    pub fn line(&self, text: impl Display) {
        self.print(&format!("{text}\n"));
    }

    /// Prose of Terrane's own, on standard error.
    pub fn note(&self, text: impl Display) {
        self.0.streams.write_error(&format!("{text}\n"));
    }

    /// What a command is waiting for or doing, as a line or an event.
    pub fn status(&self, text: &str) {
        self.events(|| stream::log(text));
        match self.format() {
            Format::Human => self.line(text),
            Format::Data => self.note(text),
            Format::Events => {}
        }
    }

    pub fn announce_round_after(&self, applied: usize) {
        self.show_held();
        self.text(|| "\n".into());
        self.status(&format!("Round {applied} is applied. Planning round {}.", applied + 1));
    }

    /// What to type next, unless a program is doing the typing.
    pub fn suggest(&self, text: &str) {
        if self.format() == Format::Human && !self.0.in_automation {
            self.line(format_args!("\n{text}"));
        }
    }

    pub fn sink(&self) -> Sink {
        let ui = self.clone();
        Sink::to(move |diagnostic| ui.0.held.lock().push(diagnostic))
    }

    /// What has not been shown yet, in the words that a saved plan keeps.
    pub fn held_messages(&self) -> Vec<Message> {
        text::messages(&self.0.held.lock())
    }

    /// What has not been shown yet, for a document that holds it.
    pub fn held(&self) -> Vec<Diagnostic> {
        self.0.held.lock().clone()
    }

    /// A document has shown the rest.
    pub fn keep_only_advice(&self) {
        self.0.held.lock().retain(|diagnostic| diagnostic.severity.is_advice());
    }

    pub fn show_held(&self) {
        let held = std::mem::take(&mut *self.0.held.lock());
        self.show(&held);
    }

    /// Terraform's own warnings stay, since it prints those last.
    pub fn show_held_advice(&self) {
        let is_advice = |diagnostic: &mut Diagnostic| diagnostic.severity.is_advice();
        let advice: Vec<_> = self.0.held.lock().extract_if(.., is_advice).collect();
        self.show(&advice);
    }

    /// Shows these at once and together. An error among them does not fail the command.
    pub fn show(&self, diagnostics: &[Diagnostic]) {
        for diagnostic in diagnostics {
            let level = match diagnostic.severity {
                Severity::Error => log::Level::Error,
                Severity::Warning | Severity::Advice => log::Level::Warn,
                Severity::Note => log::Level::Info,
            };
            log::log!(level, "{}", diagnostic.summary);
        }
        self.events(|| stream::diagnostics(diagnostics));
        self.show_as_text(diagnostics);
    }

    pub fn show_as_text(&self, diagnostics: &[Diagnostic]) {
        if self.is_stream() {
            return;
        }
        let Report { stdout, stderr } = self.0.reporter.lock().report(diagnostics);
        match self.format() {
            Format::Human => self.print(&stdout),
            _ => self.0.streams.write_error(&stdout),
        }
        self.0.streams.write_error(&stderr);
    }

    pub fn flush(&self) {
        self.0.streams.flush();
    }

    /// Ends any question that is waiting, and says what happens next. `cancel` comes first, as printing may block.
    pub fn interrupted(&self, cancel: impl FnOnce()) {
        self.0.interrupted.store(true, Ordering::SeqCst);
        cancel();
        self.status("Interrupt received. Winding down; interrupt again to stop at once.");
    }

    /// Shows what is left to show, and gives the status that the process ends with.
    pub fn conclude(&self, result: Result<Exit, Reported>) -> Exit {
        self.show_held();
        if let Some(Err(error)) = self.0.event_file.get().map(JsonFile::check) {
            self.show(&[error]);
            return Exit::Failure;
        }
        self.flush();
        let Some(error) = self.0.streams.failure() else { return result.unwrap_or(Exit::Failure) };
        self.set_format(Format::Data);
        self.show(&[Diagnostic::error("Cannot write to standard output")
            .detail(format!("{error}. The command did its work, but some of what it printed is lost."))]);
        Exit::Failure
    }
}

fn style(presentation: Presentation, environment: &Environment) -> Style {
    let mut width = Style::PLAIN.width;
    if let Some((columns, _)) = terminal_size::terminal_size_of(io::stdout()) {
        width = usize::from(columns.0);
    }
    Style { color: colours(presentation, environment, takes_colour(io::stdout())), width }
}

fn colours(presentation: Presentation, environment: &Environment, would_show: bool) -> bool {
    let is_forced = environment.setting("CLICOLOR_FORCE").is_some_and(|value| value != "0");
    let is_able = would_show && environment.setting("TERM").as_deref() != Some("dumb");
    !presentation.no_color && environment.setting("NO_COLOR").is_none() && (is_able || is_forced)
}
