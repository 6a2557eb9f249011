//! The command line: one small file a command.
//!
//! Only this crate prints, prompts and picks exit statuses.

mod app;
mod arguments;
mod commands;
mod crash;
mod flags;
mod loading;
mod logging;
mod ui;

use std::ffi::OsString;
use std::process::ExitCode;

use app::{App, Exit, Outcome};
use arguments::{Invocation, Request};
use terrane_syntax::STACK_BYTES;
use ui::Ui;

fn main() -> ExitCode {
    terrane_os::limits::tune_allocator();
    terrane_os::limits::allow_many_open_files();
    let words: Vec<OsString> = std::env::args_os().skip(1).collect();
    let invocation = arguments::read(words);
    let ui = Ui::new(invocation.presentation);
    crash::report_panics();
    logging::start();

    let work = || {
        let outcome = run(invocation, &ui);
        ui.conclude(outcome)
    };
    let exit = std::thread::scope(|scope| {
        match std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work) {
            Ok(worker) => worker.join().unwrap_or(Exit::Crash),
            Err(error) => ui.conclude(Err(crash::no_thread(&error).into())),
        }
    });
    ui.flush();
    ExitCode::from(if crash::happened() { Exit::Crash } else { exit } as u8)
}

fn run(invocation: Invocation, ui: &Ui) -> Outcome {
    match invocation.request? {
        Request::Help { text, exit } => {
            ui.print(&text);
            Ok(exit)
        }
        Request::Run { command, directory } => {
            let app = App::enter(directory.as_deref(), ui.clone())?;
            let outcome = command.run(&app);
            app.with_stuck_locks(outcome)
        }
    }
}
