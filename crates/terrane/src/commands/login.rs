//! `terrane login` and `terrane logout`

use clap::Args;
use terrane_diagnostic::{Diagnostic, OrReport, Reported, Sink};
use terrane_hosts::{HCP_TERRAFORM_HOST, HostSettings, Hosts, LoginMethod, TokenPage, failure, host_key, titled};
use terrane_install::CliConfig;
use terrane_net::{Client, Settings, Url};

use crate::app::App;
use crate::exit::Exit;
use crate::flags::InputFlag;

/// Get a token for a host, and save it
///
/// The host may be HCP Terraform, Terraform Enterprise or a private registry. The token goes to the credentials helper
/// if there is one, and else to ~/.terraform.d/credentials.tfrc.json. BROWSER names the command that opens a page.
#[derive(Args)]
#[command(after_help = "terrane login\nterrane login registry.example.com")]
pub struct Login {
    #[command(flatten)]
    input: InputFlag,
    /// The host's name, if not app.terraform.io
    #[arg(default_value = HCP_TERRAFORM_HOST, value_parser = host_name)]
    host: String,
}

/// Forget the token that login has saved for a host
///
/// The host goes on accepting the token until it is revoked there.
#[derive(Args)]
#[command(after_help = "terrane logout\nterrane logout registry.example.com")]
pub struct Logout {
    /// The host's name, if not app.terraform.io
    #[arg(default_value = HCP_TERRAFORM_HOST, value_parser = host_name)]
    host: String,
}

impl Login {
    pub fn run(self, app: &App) -> Result<Exit, Reported> {
        let host = &self.host;
        if !self.input.allowed(&app.environment) {
            let error = Diagnostic::error("Login is an interactive command");
            return Err(app.fail(error.hint("Where nobody can answer, give the token in a TF_TOKEN_ variable.")));
        }
        let token = with_hosts(app, format!("Cannot log in to {host}"), |hosts| self.log_in(app, hosts))?;
        let Some(token) = token else { return Err(app.fail(Diagnostic::error("Login cancelled"))) };
        app.ui.line(format_args!("Success! The token for {host} is saved."));
        if settings_now(app).tokens.get(host).is_some_and(|other| *other != token) {
            app.sink.report(Diagnostic::advice("A TF_TOKEN_ variable comes before the saved token").hint("Unset it."));
        }
        Ok(Exit::Success)
    }

    /// The token that was saved, or `None` if the user has backed out.
    fn log_in(&self, app: &App, hosts: &Hosts) -> Result<Option<String>, Diagnostic> {
        let keeper = hosts.token_keeper(&self.host)?;
        let method = hosts.login_method(&self.host)?;
        app.ui.line(format_args!("Terrane will get a token for {} with your browser.", self.host));
        app.ui.line(format_args!("It will be kept by {keeper}.\n"));
        if !app.ui.confirm("Do you want to proceed?", "Only 'yes' will be accepted to confirm.") {
            return Ok(None);
        }
        let token = match method {
            LoginMethod::OAuth(authorization) => {
                show_page(app, &authorization.address);
                Some(authorization.wait_for_token(hosts)?)
            }
            LoginMethod::TokenPage(page) => self.ask_for_token(app, &page, hosts)?,
        };
        if let Some(token) = &token {
            keeper.store(token)?;
            app.sink.report_all(keeper.advice_if_unread(&app.environment));
        }
        Ok(token)
    }

    fn ask_for_token(&self, app: &App, page: &TokenPage, hosts: &Hosts) -> Result<Option<String>, Diagnostic> {
        // Ctrl-C must give the terminal its echo back.
        app.cancellation();
        show_page(app, &page.address);
        let question = format!("Token for {}:", self.host);
        let Some(answer) = app.ui.ask_secret(&question, "Make one on that page, and paste it here.") else {
            return Ok(None);
        };
        let token = answer.trim();
        if token.is_empty() {
            return Err(failure("No token was given.").hint("Log in again, and paste one."));
        }
        let account = page.account_of(token, hosts)?;
        if let Some(name) = account.name {
            app.ui.line(format_args!("Retrieved token for user {}", name.escape_debug()));
        }
        if !account.limiting_organizations.is_empty() {
            app.sink.report(
                Diagnostic::warning("The token may stop working before it expires")
                    .detail(format!("These limit the age of tokens: {}.", account.limiting_organizations.join(", ")))
                    .hint("Log in again when one of them refuses it."),
            );
        }
        Ok(Some(token.to_owned()))
    }
}

impl Logout {
    pub fn run(self, app: &App) -> Result<Exit, Reported> {
        let host = &self.host;
        if with_hosts(app, format!("Cannot log out of {host}"), |hosts| hosts.token_keeper(host)?.forget())? {
            app.ui.line(format_args!("Success! The token for {host} is no longer saved."));
        } else {
            app.ui.line(format_args!("No credentials for {host} are stored."));
        }
        if settings_now(app).tokens.contains_key(host) {
            app.sink.report(Diagnostic::advice("A TF_TOKEN_ variable still gives a token").hint("Unset it."));
        }
        Ok(Exit::Success)
    }
}

/// `title` is for a failure of `work`.
fn with_hosts<T>(app: &App, title: String, work: impl FnOnce(&Hosts) -> Result<T, Diagnostic>) -> Result<T, Reported> {
    let settings = CliConfig::load(&app.environment, &app.sink).hosts;
    app.checkpoint()?;
    let client = Client::new(&app.environment, Settings::default());
    work(&Hosts::new(&settings, &client)).map_err(titled(title)).or_report(&app.sink)
}

/// As the next command will find them.
fn settings_now(app: &App) -> HostSettings {
    CliConfig::load(&app.environment, &Sink::ignoring()).hosts
}

fn show_page(app: &App, address: &Url) {
    app.ui.line(format_args!("If no browser opens, go to this page:\n    {address}\n"));
    app.ui.flush();
    terrane_os::child::open_in_browser(&app.environment, address.as_str());
}

fn host_name(text: &str) -> Result<String, &'static str> {
    host_key(text).ok_or("it takes a host's name, such as app.terraform.io, with no scheme and no path")
}
