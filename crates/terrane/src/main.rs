//! The command line: one small file a command.
//!
//! Only this crate reads the process's surroundings, prints, prompts and picks exit statuses.

mod app;
mod arguments;
mod commands;
mod crash;
mod exit;
mod flags;
mod logging;
mod ui;

use std::process::ExitCode;

use terrane_diagnostic::{Diagnostic, OrReport, Reported};
use terrane_os::allocator::Allocator;
use terrane_os::conventions::environment_of_process;
use terrane_syntax::STACK_BYTES;

use crate::app::App;
use crate::arguments::{CommandLine, Request};
use crate::crash::PanicWatch;
use crate::exit::Exit;
use crate::ui::Ui;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

fn main() -> ExitCode {
    terrane_os::allocator::tune();
    terrane_os::limits::allow_many_open_files();
    terrane_os::process::bind_descendants();
    // Help needs no working directory. A command that does reports one that is gone.
    #[expect(clippy::disallowed_methods, reason = "variables shape the arguments and the output before any run does")]
    let environment = environment_of_process(&std::env::current_dir().unwrap_or_default());
    let CommandLine { presentation, request } = arguments::read(std::env::args_os().skip(1).collect(), &environment);
    let ui = Ui::new(presentation, &environment);
    let panics = PanicWatch::start();
    logging::start(&environment);

    // The main thread's stack is too small for deeply nested expressions.
    let work = || ui.conclude(run(request, &ui));
    let exit = std::thread::scope(|scope| {
        match std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work) {
            Ok(worker) => worker.join().unwrap_or(Exit::Crash),
            Err(error) => ui.conclude(Err(ui.sink().fail(crash::no_thread(&error)))),
        }
    });
    ui.flush();
    let exit = if panics.saw_one() { Exit::Crash } else { exit };
    ExitCode::from(exit as u8)
}

fn run(request: Result<Request, Diagnostic>, ui: &Ui) -> Result<Exit, Reported> {
    let sink = &ui.sink();
    match request.or_report(sink)? {
        Request::Help { text, exit } => {
            ui.print(&text);
            Ok(exit)
        }
        Request::Run { command, directory } => {
            let app = App::enter(directory.as_deref(), ui).or_report(sink)?;
            let exit = command.run(&app);
            app.check_no_lock_is_stuck()?;
            exit
        }
    }
}
