//! `terrane manual`: the help pages of all commands, as one manual page.

use clap::{Args, Command};
use roff::{Roff, bold, roman};
use terrane_diagnostic::Reported;

use crate::app::App;
use crate::arguments::definition;
use crate::arguments::help::{Page, full_name, shown_commands};
use crate::exit::Exit;

const ENVIRONMENT: [(&str, &str); 13] = [
    ("TF_VAR_name", "A value for an input variable"),
    ("TF_CLI_ARGS, TF_CLI_ARGS_command", "Flags to put before the typed ones"),
    ("TF_CLI_CONFIG_FILE", "The CLI configuration, in place of ~/.terraformrc"),
    ("TF_DATA_DIR", "The data folder, in place of .terraform"),
    ("TF_WORKSPACE", "The workspace, in place of the selected one"),
    ("TF_INPUT", "0 or false: the same as -input=false"),
    ("TF_IN_AUTOMATION", "If set, no command suggests what to type next"),
    ("TF_LOG, TF_LOG_CORE, TF_LOG_PROVIDER", "ERROR, WARN, INFO, DEBUG, TRACE, JSON or OFF"),
    ("TF_LOG_PATH", "A file to append logs to, in place of standard error"),
    ("TF_PLUGIN_CACHE_DIR", "A provider cache that several directories share"),
    ("TF_REATTACH_PROVIDERS", "Providers that are already running, as under a debugger"),
    ("NO_COLOR", "If set, print no colour"),
    ("CLICOLOR_FORCE", "If set, print colour even to a pipe"),
];

const EXIT_STATUSES: [(&str, &str); 5] = [
    ("0", "Success"),
    ("1", "An error, a refused approval or an interrupt"),
    ("2", "plan -detailed-exitcode found changes, or drift found drift. fmt has its own statuses"),
    ("11", "Terrane crashed"),
    ("127", "No command was given"),
];

/// Print the manual page
#[derive(Args)]
#[command(after_help = "terrane manual | man -l -")]
pub struct Manual {}

impl Manual {
    pub fn run(self, app: &App) -> Result<Exit, Reported> {
        let root = definition();
        let mut page = Roff::new();
        page.control("TH", ["TERRANE", "1", "-", concat!("Terrane ", env!("CARGO_PKG_VERSION"))]);
        page.control("SH", ["NAME"]).text([roman(concat!("terrane - ", env!("CARGO_PKG_DESCRIPTION")))]);
        page.control("SH", ["SYNOPSIS"]);
        describe(&mut page, &[], &root);
        for (title, rows) in [("ENVIRONMENT", &ENVIRONMENT[..]), ("EXIT STATUS", &EXIT_STATUSES)] {
            page.control("SH", [title]);
            for (term, meaning) in rows {
                define(&mut page, term, meaning);
            }
        }
        app.ui.print(&page.render());
        Ok(Exit::Success)
    }
}

fn describe(page: &mut Roff, path: &[&str], command: &Command) {
    let Page { usage, description, tables, examples } = Page::of(path, command);
    page.text([bold(usage)]);
    for paragraph in description.split("\n\n") {
        page.control("PP", []).text([roman(paragraph)]);
    }
    for (term, meaning) in tables.iter().flat_map(|(_, rows)| rows) {
        define(page, term, meaning);
    }
    if !examples.is_empty() {
        page.control("PP", []).control("EX", []).text([roman(examples.join("\n"))]).control("EE", []);
    }
    if path.is_empty() {
        page.control("SH", ["COMMANDS"]);
    }
    for inner in shown_commands(command) {
        let path = [path, &[inner.get_name()]].concat();
        page.control("SS", [full_name(&path).as_str()]);
        describe(page, &path, inner);
    }
}

fn define(page: &mut Roff, term: &str, meaning: &str) {
    page.control("TP", []).text([bold(term)]).text([roman(meaning)]);
}
