//! The values given for root variables, before conversion, defaults and validation.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use terrane_diagnostic::{Diagnostic, Diagnostics, Source, Span, did_you_mean};
use terrane_eval::evaluate_constant;
use terrane_model::Name;
use terrane_syntax::{Expression, parse_expression, parse_file};
use terrane_value::{Type, Value};

use crate::files::files_in;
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
}

impl Inputs {
    /// The variables that have neither a value nor a default, in name order.
    pub fn missing<'a>(&self, root: &'a Module) -> Vec<&'a Variable> {
        let lacks_value =
            |variable: &&Variable| variable.default.is_none() && !self.values.contains_key(&variable.name);
        root.variables.values().filter(lacks_value).collect()
    }

    /// Takes what was typed at a prompt.
    pub fn answer(&mut self, variable: &Variable, text: &str) -> Result<(), Diagnostics> {
        let value = parse_text(variable, text)?;
        self.values.insert(variable.name.clone(), Input { value, origin: InputOrigin::Prompt, span: None });
        Ok(())
    }
}

#[derive(Clone, Default)]
pub struct GivenValues {
    /// The last value given for each name. Those that it replaced are never read, so their mistakes do not count.
    last: BTreeMap<Name, (Given, InputOrigin)>,
    /// Where each value in a file stands, replaced or not.
    written: Vec<(Name, Span)>,
    /// The files that have mistakes, so that some of their values cannot be told apart.
    broken: Vec<Span>,
}

#[derive(Clone)]
enum Given {
    Text(String),
    Written(Expression),
}

impl GivenValues {
    /// Reads, with later ones winning: the `TF_VAR_` entries of `environment`, the automatic files in `folder`, then
    /// `arguments`.
    pub fn gather(
        folder: &Path,
        environment: impl IntoIterator<Item = (String, String)>,
        arguments: &[InputArgument],
        diagnostics: &mut Diagnostics,
    ) -> GivenValues {
        let mut given = GivenValues::default();
        given.add_environment(environment);
        given.add_automatic_files(folder, diagnostics);
        given.add_arguments(arguments, diagnostics);
        given
    }

    fn add_environment(&mut self, environment: impl IntoIterator<Item = (String, String)>) {
        for (key, text) in environment {
            if let Some(name) = key.strip_prefix("TF_VAR_") {
                self.last.insert(name.into(), (Given::Text(text), InputOrigin::Environment));
            }
        }
    }

    pub fn add_automatic_files(&mut self, folder: &Path, diagnostics: &mut Diagnostics) {
        let is_default = |name: &str| matches!(name, "terraform.tfvars" | "terraform.tfvars.json");
        // A file named just `.auto.tfvars` is common, so only editors' and archivers' hidden files are passed over.
        let is_automatic = |name: &str| {
            (name.ends_with(".auto.tfvars") || name.ends_with(".auto.tfvars.json"))
                && !(name.starts_with(".#") || name.starts_with("._"))
        };
        // Loading the module has already reported a folder that cannot be listed.
        let mut paths =
            files_in(&crate::cleaned(folder), |name| is_default(name) || is_automatic(name)).unwrap_or_default();
        paths.sort_by_key(|path| !path.file_name().is_some_and(|name| is_default(&name.to_string_lossy())));
        paths.iter().for_each(|path| self.add_file(path, InputOrigin::AutomaticFile, diagnostics));
    }

    fn add_file(&mut self, path: &Path, origin: InputOrigin, diagnostics: &mut Diagnostics) {
        let Some(source) = diagnostics.ok(Source::read(path)) else { return };
        let mut mistakes = Diagnostics::new();
        for attribute in parse_file(&source, &mut mistakes).attributes(&mut mistakes) {
            self.written.push((attribute.name.value.clone(), attribute.value.span().clone()));
            self.last.insert(attribute.name.value, (Given::Written(attribute.value), origin));
        }
        if mistakes.has_errors() {
            self.broken.push(source.span(0..source.text().len()));
        }
        diagnostics.extend(mistakes);
    }

    /// A value for a name that is not declared may be a secret of another configuration, or a misspelt one.
    fn conceal_secrets(&self, root: &Module, reported: &mut Diagnostics) {
        for (name, value) in &self.written {
            if root.variables.get(name).is_none_or(Variable::is_secret) {
                value.conceal();
            }
        }
        for file in &self.broken {
            if root.variables.values().any(|variable| variable.is_secret() && file.text().contains(&*variable.name)) {
                conceal_file(file, reported);
            }
        }
    }

    fn add_arguments(&mut self, arguments: &[InputArgument], diagnostics: &mut Diagnostics) {
        for argument in arguments {
            match argument {
                InputArgument::File(path) => self.add_file(path, InputOrigin::NamedFile, diagnostics),
                InputArgument::Assignment(assignment) => match assignment.split_once('=') {
                    Some((name, text)) => {
                        drop(self.last.insert(name.into(), (Given::Text(text.into()), InputOrigin::Flag)))
                    }
                    // The text may be a secret whose name was forgotten, so it is not repeated.
                    None => diagnostics.push(
                        Diagnostic::error("Invalid -var option")
                            .detail("A -var has no equals sign in it.")
                            .hint("Write it as -var NAME=VALUE."),
                    ),
                },
            }
        }
    }

    /// The environment may hold values for other configurations, and so may a shared file, which only warns.
    pub fn report_undeclared(&self, root: &Module, diagnostics: &mut Diagnostics) {
        const NAMED_ONE_BY_ONE: usize = 2;
        let mut in_files = 0;
        for (name, (given, origin)) in self.last.iter().filter(|(name, _)| !root.variables.contains_key(*name)) {
            let (diagnostic, place) = match (given, origin) {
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
            let hint = did_you_mean(name, root.variables.keys());
            let hint =
                hint.unwrap_or_else(|| format!("Declare it with a `variable {name:?} {{}}` block, or remove it."));
            diagnostics.push(
                diagnostic.detail(format!("{place} sets {name:?}, which the root module does not declare.")).hint(hint),
            );
        }
        if in_files > NAMED_ONE_BY_ONE {
            diagnostics.push(
                Diagnostic::warning("Values for undeclared variables")
                    .detail(format!("Variable files set {} more that are not declared.", in_files - NAMED_ONE_BY_ONE))
                    .hint("Values meant for many configurations can go in TF_VAR_ environment variables."),
            );
        }
    }

    pub fn inputs_for(&self, root: &Module, diagnostics: &mut Diagnostics) -> Inputs {
        self.conceal_secrets(root, diagnostics);
        let input = |variable: &Variable| Some((variable.name.clone(), self.input_for(variable, diagnostics)?));
        Inputs { values: root.variables.values().filter_map(input).collect() }
    }

    pub fn input_for(&self, variable: &Variable, diagnostics: &mut Diagnostics) -> Option<Input> {
        let (given, origin) = self.last.get(&variable.name)?;
        let (value, span) = match given {
            Given::Text(text) => (parse_text(variable, text), None),
            Given::Written(expression) => {
                let value = evaluate_constant(expression).map_err(|mistakes| discreet(variable, mistakes));
                (value, Some(expression.span().clone()).filter(|_| !variable.is_secret()))
            }
        };
        // A value that cannot be read was still given: the variable is not reported as missing too.
        let value = diagnostics.ok(value).unwrap_or_else(|| Value::unknown(Type::Dynamic));
        Some(Input { value, origin: *origin, span })
    }

    /// For a name that nothing declares, which a test file may use. Text that is no constant is a string.
    pub fn undeclared(&self, name: &str) -> Option<Result<Value, Diagnostics>> {
        Some(match &self.last.get(name)?.0 {
            Given::Text(text) => Ok(parse_constant(name, text).unwrap_or_else(|_| Value::from(&**text))),
            Given::Written(expression) => evaluate_constant(expression),
        })
    }
}

/// The mistakes that have been reported may quote what was found, so they keep only the place.
fn conceal_file(file: &Span, reported: &mut Diagnostics) {
    file.conceal();
    for mistake in reported.iter_mut() {
        if let Some(span) = mistake.span.as_ref().filter(|span| Arc::ptr_eq(span.source(), file.source())) {
            let column = span.start().column;
            mistake.detail = format!("It is at column {column}. The text is withheld, as the file holds a secret.");
        }
    }
}

fn parse_text(variable: &Variable, text: &str) -> Result<Value, Diagnostics> {
    if !variable.parses_input {
        return Ok(Value::from(text));
    }
    parse_constant(&variable.name, text).map_err(|mistakes| discreet(variable, mistakes))
}

fn parse_constant(name: &str, text: &str) -> Result<Value, Diagnostics> {
    evaluate_constant(&parse_expression(&Source::new(format!("<value for var.{name}>"), text))?)
}

/// For a secret, replaces what would quote it with a message that has only the place.
fn discreet(variable: &Variable, mistakes: Diagnostics) -> Diagnostics {
    let Some(span) = mistakes.iter().find_map(|mistake| mistake.span.as_ref()).filter(|_| variable.is_secret()) else {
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
