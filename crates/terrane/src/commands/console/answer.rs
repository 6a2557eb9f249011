//! What the console makes of one input.

use terrane_diagnostic::{Diagnostic, Errors, Source};
use terrane_eval::{Scope, evaluate};
use terrane_render::text;
use terrane_syntax::parse_expression;
use terrane_value::Marks;

pub const SOURCE_NAME: &str = "<console-input>";
const HELP: &str = "Type an expression to see its value, or type(EXPRESSION) to see its type.\n\
                    Tab completes names, and an open bracket carries on to the next line.\n\
                    To leave, type exit or press Ctrl-D.\n";

/// `None` for `exit`.
pub fn answer(input: &str, scope: &dyn Scope) -> Option<Result<String, Errors>> {
    match input.trim() {
        "exit" => None,
        "" => Some(Ok("\n".into())),
        "help" => Some(Ok(HELP.into())),
        _ => Some(describe(input, scope)),
    }
}

fn describe(input: &str, scope: &dyn Scope) -> Result<String, Errors> {
    let expression = parse_expression(&Source::new(SOURCE_NAME, input))?;
    let value = evaluate(&expression, scope)?;
    if value.deep_marks().contains(Marks::TYPE) && !value.marks().contains(Marks::TYPE) {
        let error = Diagnostic::error("Invalid use of type function").at(expression.span());
        return Err(error.hint("A type is not a value: make the call the whole expression.").into());
    }
    Ok(text::value(&value))
}
