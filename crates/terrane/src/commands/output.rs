//! `terrane output`

use std::path::PathBuf;

use clap::Args;
use terrane_diagnostic::{Diagnostic, OrReport, Reported, did_you_mean};
use terrane_model::State;
use terrane_operation::read_outputs;
use terrane_render::{json, text};
use terrane_value::{Type, Value, convert};

use crate::app::App;
use crate::exit::Exit;
use crate::flags::{JsonIntoFlag, VariableFlags};
use crate::ui::Format;

/// Show output values from the state
///
/// The list hides sensitive values. Naming one, -json and -raw all show them.
#[derive(Args)]
#[command(after_help = "terrane output
                        terrane output -json | jq .addresses.value
                        ssh \"$(terrane output -raw host)\"")]
pub struct Output {
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    json_into: JsonIntoFlag,
    /// Print a string, number or bool with no quotes and no newline
    #[arg(long)]
    raw: bool,
    /// Read this state file (local backend only)
    #[arg(long, value_name = "FILE")]
    state: Option<PathBuf>,
    #[command(flatten)]
    variables: VariableFlags,
    /// The one output to show
    name: Option<String>,
}

impl Output {
    pub fn run(self, app: &App) -> Result<Exit, Reported> {
        app.ui.set_format(Format::Data);
        if self.raw && (self.json || self.name.is_none()) {
            let error = Diagnostic::error("-raw prints one value, and not as JSON");
            return Err(app.fail(error.hint("Run `terrane output -raw NAME`, or use -json alone.")));
        }
        let state = read_outputs(&app.invocation(&self.variables), self.state.as_deref())?.unwrap_or_default();
        app.checkpoint()?;
        self.json_into.write(app, || self.shown(&state, true).or_report(&app.sink))?;
        if state.outputs.is_empty() && !self.json {
            let warning = Diagnostic::warning("No outputs found").detail("The state holds no output values.");
            app.ui.show(&[warning.hint("Declare an `output` block in the root module, then run `terrane apply`.")]);
            return Ok(Exit::Success);
        }
        app.ui.print(&self.shown(&state, self.json).or_report(&app.sink)?);
        Ok(Exit::Success)
    }

    fn shown(&self, state: &State, as_json: bool) -> Result<String, Diagnostic> {
        match &self.name {
            None if as_json => Ok(json::outputs(&state.outputs)),
            None => Ok(text::outputs(&state.outputs)),
            Some(name) if as_json => Ok(json::value(named(state, name)?)),
            Some(name) if self.raw => raw(named(state, name)?, name),
            Some(name) => Ok(text::value(named(state, name)?)),
        }
    }
}

fn named<'a>(state: &'a State, name: &str) -> Result<&'a Value, Diagnostic> {
    state.outputs.get(name).map(|output| &output.value).ok_or_else(|| {
        Diagnostic::error(format!("Output {name:?} not found"))
            .detail("The state has no such output. One that is null is not stored.")
            .hint(did_you_mean(name, state.outputs.keys()).unwrap_or("If it is new, run `terrane apply`.".into()))
    })
}

fn raw(value: &Value, name: &str) -> Result<String, Diagnostic> {
    let text = convert(value, &Type::String).ok().and_then(|text| text.as_str().map(String::from));
    text.ok_or_else(|| {
        Diagnostic::error("Unsupported value for raw output")
            .detail(format!("Output {name:?} is not a string, a number or a bool."))
            .hint("Use -json.")
    })
}
