//! The values given for root variables, before conversion, defaults and validation.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use terrane_diagnostic::{Diagnostic, Errors, Guesses, OrReport, Sink, Source, Span, did_you_mean};
use terrane_environment::Environment;
use terrane_eval::evaluate_constant;
use terrane_model::Name;
use terrane_syntax::{Expression, parse_expression, parse_file};
use terrane_value::{Type, Value};

use crate::files::{files_in, read_sources};
use crate::{Module, Variable};

/// Holds declared variables only.
#[derive(Clone, Debug, Default)]
pub struct Inputs {
    pub values: BTreeMap<Name, Input>,
}

#[derive(Clone, Debug)]
pub struct Input {
    pub value: Value,
    pub origin: InputOrigin,
    /// The expression in a file. Absent for a secret, which a message would otherwise quote.
    pub span: Option<Span>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InputOrigin {
    Environment,
    /// `terraform.tfvars` or `*.auto.tfvars`.
    AutomaticFile,
    /// `-var-file`
    NamedFile,
    /// One that `terrane.toml` gives to many roots.
    SharedFile,
    /// `-var`
    Flag,
    Prompt,
    SavedPlan,
    TestFile,
}

/// A `-var` or a `-var-file`. Their order matters.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum InputArgument {
    /// `NAME=TEXT`
    Assignment(String),
    File(PathBuf),
    /// A file that is meant for many roots, and so may set what this one does not declare.
    SharedFile(PathBuf),
}

impl Inputs {
    /// The variables that have neither a value nor a default, in name order.
    pub fn missing<'a>(&self, root: &'a Module) -> Vec<&'a Variable> {
        let lacks_value =
            |variable: &&Variable| variable.default.is_none() && !self.values.contains_key(&variable.name);
        root.variables.values().filter(lacks_value).collect()
    }

    /// Takes what was typed at a prompt.
    pub fn answer(&mut self, variable: &Variable, text: &str) -> Result<(), Errors> {
        let value = parse_text(variable, text)?;
        self.values.insert(variable.name.clone(), Input { value, origin: InputOrigin::Prompt, span: None });
        Ok(())
    }
}

#[derive(Clone, Default)]
pub struct GivenValues {
    /// The last value given for each name. Those that it replaced are never read, so their mistakes do not count.
    last: BTreeMap<Name, (Given, InputOrigin)>,
}

#[derive(Clone)]
enum Given {
    Text(String),
    Written(Expression),
}

impl GivenValues {
    /// Reads, with later ones winning: the `TF_VAR_` variables, the automatic files beside `root`, then `arguments`.
    pub fn gather(environment: &Environment, root: &Module, arguments: &[InputArgument], sink: &Sink) -> GivenValues {
        let mut given = GivenValues::default();
        given.add_variables(environment);
        given.add_automatic_files(environment, root, &root.folder, sink);
        given.add_arguments(environment, root, arguments, sink);
        given
    }

    fn add_variables(&mut self, environment: &Environment) {
        for (key, text) in environment.variables() {
            if let Some(name) = key.to_string_lossy().strip_prefix("TF_VAR_") {
                let text = text.to_string_lossy().into_owned();
                self.last.insert(name.into(), (Given::Text(text), InputOrigin::Environment));
            }
        }
    }

    /// `root` says which of the values are secret.
    pub fn add_automatic_files(&mut self, environment: &Environment, root: &Module, folder: &Path, sink: &Sink) {
        let is_default = |name: &str| matches!(name, "terraform.tfvars" | "terraform.tfvars.json");
        // A file named just `.auto.tfvars` is common, so only editors' and archivers' hidden files are passed over.
        let is_automatic = |name: &str| {
            (name.ends_with(".auto.tfvars") || name.ends_with(".auto.tfvars.json"))
                && !(name.starts_with(".#") || name.starts_with("._"))
        };
        // Loading the module has already reported a folder that cannot be listed.
        let mut paths = files_in(environment, &crate::cleaned(folder), |name| is_default(name) || is_automatic(name))
            .unwrap_or_default();
        paths.sort_by_key(|path| !path.file_name().is_some_and(|name| is_default(&name.to_string_lossy())));
        for source in read_sources(environment, &paths, sink) {
            self.add_file(root, &source, InputOrigin::AutomaticFile, sink);
        }
    }

    fn add_file(&mut self, root: &Module, source: &Arc<Source>, origin: InputOrigin, sink: &Sink) {
        let (attributes, mut mistakes) = Sink::collect(|sink| parse_file(source, sink).attributes(sink));
        for attribute in attributes {
            // A value for a name that is not declared may be a secret of another configuration, or a misspelt one.
            if root.variables.get(&attribute.name.value).is_none_or(Variable::is_secret) {
                attribute.value.span().conceal();
            }
            self.last.insert(attribute.name.value, (Given::Written(attribute.value), origin));
        }
        let is_named_secret = |variable: &Variable| variable.is_secret() && source.text().contains(&*variable.name);
        if mistakes.iter().any(Diagnostic::is_error) && root.variables.values().any(is_named_secret) {
            conceal_file(source, &mut mistakes);
        }
        sink.report_all(mistakes);
    }

    fn add_arguments(&mut self, environment: &Environment, root: &Module, arguments: &[InputArgument], sink: &Sink) {
        for argument in arguments {
            match argument {
                InputArgument::File(path) | InputArgument::SharedFile(path) => {
                    let is_shared = matches!(argument, InputArgument::SharedFile(_));
                    let origin = if is_shared { InputOrigin::SharedFile } else { InputOrigin::NamedFile };
                    for source in read_sources(environment, std::slice::from_ref(path), sink) {
                        self.add_file(root, &source, origin, sink);
                    }
                }
                InputArgument::Assignment(assignment) => match assignment.split_once('=') {
                    Some((name, text)) => {
                        drop(self.last.insert(name.into(), (Given::Text(text.into()), InputOrigin::Flag)))
                    }
                    // The text may be a secret whose name was forgotten, so it is not repeated.
                    None => sink.report(
                        Diagnostic::error("Invalid -var option")
                            .detail("A -var has no equals sign in it.")
                            .hint("Write it as -var NAME=VALUE."),
                    ),
                },
            }
        }
    }

    /// The environment may hold values for other configurations, and so may a shared file, which only warns.
    pub fn report_undeclared(&self, root: &Module, sink: &Sink) {
        const NAMED_ONE_BY_ONE: usize = 2;
        let mut in_files = 0;
        let guesses = Guesses::default();
        for (name, (given, origin)) in self.last.iter().filter(|(name, _)| !root.variables.contains_key(*name)) {
            let (diagnostic, place) = match (given, origin) {
                (_, InputOrigin::SharedFile) => continue,
                (Given::Written(expression), _) => {
                    in_files += 1;
                    if in_files > NAMED_ONE_BY_ONE {
                        continue;
                    }
                    (Diagnostic::warning("Value for undeclared variable"), expression.span().to_string())
                }
                (_, InputOrigin::Flag) => (Diagnostic::error("Value for undeclared variable"), "A -var".into()),
                _ => continue,
            };
            let hint = guesses.make(|| did_you_mean(name, root.variables.keys()));
            let hint =
                hint.unwrap_or_else(|| format!("Declare it with a `variable {name:?} {{}}` block, or remove it."));
            sink.report(
                diagnostic.detail(format!("{place} sets {name:?}, which the root module does not declare.")).hint(hint),
            );
        }
        if in_files > NAMED_ONE_BY_ONE {
            sink.report(
                Diagnostic::warning("Values for undeclared variables")
                    .detail(format!("Variable files set {} more that are not declared.", in_files - NAMED_ONE_BY_ONE))
                    .hint("Values meant for many configurations can go in TF_VAR_ environment variables."),
            );
        }
    }

    pub fn inputs_for(&self, root: &Module, sink: &Sink) -> Inputs {
        let input = |variable: &Variable| Some((variable.name.clone(), self.input_for(variable, sink)?));
        Inputs { values: root.variables.values().filter_map(input).collect() }
    }

    pub fn input_for(&self, variable: &Variable, sink: &Sink) -> Option<Input> {
        let (given, origin) = self.last.get(&variable.name)?;
        let (value, span) = match given {
            Given::Text(text) => (parse_text(variable, text), None),
            Given::Written(expression) => {
                let value = evaluate_constant(expression).map_err(|mistakes| discreet(variable, mistakes));
                let span = if variable.is_secret() { None } else { Some(expression.span().clone()) };
                (value, span)
            }
        };
        // A value that cannot be read was still given: the variable is not reported as missing too.
        let value = value.or_report(sink).unwrap_or_else(|_| Value::unknown(Type::Dynamic));
        Some(Input { value, origin: *origin, span })
    }

    /// For a name that nothing declares, which a test file may use. Text that is no constant is a string.
    pub fn undeclared(&self, name: &str) -> Option<Result<Value, Errors>> {
        Some(match &self.last.get(name)?.0 {
            Given::Text(text) => Ok(parse_constant(name, text).unwrap_or_else(|_| Value::from(&**text))),
            Given::Written(expression) => evaluate_constant(expression),
        })
    }
}

/// In a file with mistakes, values cannot be told apart. The mistakes may quote one, so they keep only the place.
fn conceal_file(file: &Arc<Source>, mistakes: &mut [Diagnostic]) {
    file.span(0..file.text().len()).conceal();
    for mistake in mistakes {
        if let Some(span) = &mistake.span {
            let column = span.start().column;
            mistake.detail = format!("It is at column {column}. The text is withheld, as the file holds a secret.");
        }
    }
}

fn parse_text(variable: &Variable, text: &str) -> Result<Value, Errors> {
    if !variable.parses_input {
        return Ok(Value::from(text));
    }
    parse_constant(&variable.name, text).map_err(|mistakes| discreet(variable, mistakes))
}

fn parse_constant(name: &str, text: &str) -> Result<Value, Errors> {
    evaluate_constant(&parse_expression(&Source::new(format!("<value for var.{name}>"), text))?)
}

/// For a secret, replaces what would quote it with a message that has only the place.
fn discreet(variable: &Variable, mistakes: Errors) -> Errors {
    if !variable.is_secret() {
        return mistakes;
    }
    let Some(span) = mistakes.iter().find_map(|mistake| mistake.span.as_ref()) else {
        return mistakes;
    };
    let line_breaks = span.start().line - 1;
    let blank = Source::new(span.source().name(), "\n".repeat(line_breaks));
    Diagnostic::error(format!("Invalid value for var.{}", variable.name))
        .at(&blank.span(line_breaks..line_breaks))
        .detail("It is not a constant expression. The text is withheld, as the variable is sensitive or ephemeral.")
        .hint("Check its brackets, and put strings in double quotes.")
        .into()
}
