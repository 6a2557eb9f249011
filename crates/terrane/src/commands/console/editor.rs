//! The console on a terminal. Its history is never stored, since what is typed may be secret.

use rustyline::completion::Completer;
use rustyline::error::ReadlineError;
use rustyline::history::MemHistory;
use rustyline::validate::{ValidationContext, ValidationResult, Validator};
use rustyline::{CompletionType, Config, Context, Editor};
use terrane_config::Module;
use terrane_diagnostic::{Diagnostic, Source};
use terrane_eval::{Scope, evaluate};
use terrane_syntax::{is_identifier, parse_expression};
use terrane_value::Type;

use super::answer::{SOURCE_NAME, answer};
use crate::app::App;

pub fn converse(app: &App, module: &Module, scope: &dyn Scope) -> Result<(), Diagnostic> {
    let unusable = |error: ReadlineError| {
        Diagnostic::error("Cannot use the terminal").detail(format!("{error}.")).hint("Pipe the expressions in.")
    };
    let config = Config::builder().auto_add_history(true).completion_type(CompletionType::List).build();
    let mut editor = Editor::with_history(config, MemHistory::new()).map_err(unusable)?;
    editor.set_helper(Some(Assistant { names: names(module, scope), scope }));
    loop {
        app.ui.flush();
        let input = match editor.readline("> ") {
            Ok(input) if input.trim().is_empty() => continue,
            Ok(input) => input,
            Err(ReadlineError::Eof | ReadlineError::Interrupted) => return Ok(()),
            Err(error) => return Err(unusable(error)),
        };
        match answer(&input, scope) {
            Some(Ok(text)) => app.ui.print(&text),
            Some(Err(errors)) => app.ui.show(&errors),
            None => return Ok(()),
        }
    }
}

fn names(module: &Module, scope: &dyn Scope) -> Vec<String> {
    let mut names: Vec<_> = ["path.module", "path.root", "path.cwd", "terraform.workspace"].map(String::from).into();
    names.extend(module.variables.keys().map(|name| format!("var.{name}")));
    names.extend(module.locals.keys().map(|name| format!("local.{name}")));
    names.extend(module.calls.keys().map(|name| format!("module.{name}")));
    names.extend(module.resources.keys().map(ToString::to_string));
    names.extend(scope.functions().iter().flat_map(|functions| functions.names()).map(|name| format!("{name}(")));
    names
}

struct Assistant<'a> {
    names: Vec<String>,
    scope: &'a dyn Scope,
}

impl Assistant<'_> {
    /// `object.name` for each attribute of the object. The names inside a secret are secret too.
    fn attributes(&self, object: &str) -> Option<Vec<String>> {
        let value = evaluate(&parse_expression(&Source::new(SOURCE_NAME, object)).ok()?, self.scope).ok()?;
        if !value.marks().is_empty() {
            return None;
        }
        let names: Vec<_> = match value.ty() {
            Type::Object(attributes) => attributes.keys().collect(),
            _ => value.entries()?.keys().collect(),
        };
        Some(names.into_iter().filter(|name| is_identifier(name)).map(|name| format!("{object}.{name}")).collect())
    }
}

impl Completer for Assistant<'_> {
    type Candidate = String;

    fn complete(&self, line: &str, cursor: usize, _: &Context<'_>) -> rustyline::Result<(usize, Vec<String>)> {
        let word = last_reference(&line[..cursor]);
        let attributes = word.rsplit_once('.').and_then(|(object, _)| self.attributes(object)).unwrap_or_default();
        let mut found: Vec<_> =
            self.names.iter().cloned().chain(attributes).filter(|name| name.starts_with(word)).collect();
        found.sort();
        found.dedup();
        Ok((cursor - word.len(), found))
    }
}

impl Validator for Assistant<'_> {
    fn validate(&self, context: &mut ValidationContext<'_>) -> rustyline::Result<ValidationResult> {
        Ok(if is_unfinished(context.input()) { ValidationResult::Incomplete } else { ValidationResult::Valid(None) })
    }
}

impl rustyline::hint::Hinter for Assistant<'_> {
    type Hint = String;
}

impl rustyline::highlight::Highlighter for Assistant<'_> {}

impl rustyline::Helper for Assistant<'_> {}

/// The reference that the text ends in, with any complete `[key]` steps.
fn last_reference(text: &str) -> &str {
    let mut depth = 0;
    for (position, character) in text.char_indices().rev() {
        match character {
            ']' => depth += 1,
            '[' if depth > 0 => depth -= 1,
            _ if depth > 0 || character.is_alphanumeric() || "_-.".contains(character) => {}
            _ => return &text[position + character.len_utf8()..],
        }
    }
    text
}

/// An expression with a bracket still open goes on, until an empty line ends it whatever its state.
fn is_unfinished(input: &str) -> bool {
    let count = |brackets: [char; 3]| input.matches(brackets).count();
    let is_open = count(['(', '[', '{']) > count([')', ']', '}']) || input.contains("<<");
    is_open && !input.ends_with('\n') && parse_expression(&Source::new(SOURCE_NAME, format!("{input}\n"))).is_err()
}

#[cfg(test)]
mod tests {
    #[test]
    fn completion_starts_where_the_reference_does() {
        for (text, expected) in
            [("upper(var.na", "var.na"), ("[a.b[\"x y\"].c", "a.b[\"x y\"].c"), ("1 + ", ""), ("x[local.", "local.")]
        {
            assert_eq!(super::last_reference(text), expected, "{text}");
        }
    }

    #[test]
    fn only_an_open_expression_goes_on() {
        for (input, expected) in
            [("[1,", true), ("f({\na = 1}", true), ("<<E\nx", true), ("\"(\"", false), ("1 +", false), ("[1,\n", false)]
        {
            assert_eq!(super::is_unfinished(input), expected, "{input}");
        }
    }
}
