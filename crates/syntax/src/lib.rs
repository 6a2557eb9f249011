//! HCL text to a tree, native and JSON, and the formatter.
//!
//! Invariant: both syntaxes meet in one `Body` and one `Expression`, so nothing above asks which it was.
//! This crate knows nothing of Terraform's blocks, names or functions.

mod body;
mod characters;
mod expression;
mod format;
mod json;
mod native;
mod readers;
mod stack;
mod traversal;

use std::sync::Arc;

pub use body::{Attribute, Block, Body, BodySchema, Content, Schema};
pub use expression::{
    Access, BinaryOperator, Call, Conditional, Expression, ExpressionKind, For, JsonString, LoopHeader, ObjectItem,
    TemplatePart, UnaryOperator,
};
pub use format::format;
pub use stack::{STACK_BYTES, with_stack_room};
use terrane_diagnostic::{Diagnostic, Errors, Sink, Source};
use terrane_value::{Number, Value};
pub use traversal::{Step, Traversal};

/// How deep expressions, blocks, JSON and templates may nest.
pub const MAX_NESTING: usize = 500;

/// A file with more mistakes than this is not a configuration, and reading it stops.
const MAX_MISTAKES: usize = 50;

/// Parses a file: as JSON if its name ends in `.json`, otherwise as native syntax.
///
/// After a mistake the body holds what could still be read.
pub fn parse_file(source: &Arc<Source>, sink: &Sink) -> Body {
    if source.name().ends_with(".json") { json::file(source, sink) } else { native::file(source, sink) }
}

/// Parses a CLI configuration file, which is JSON if it starts with a brace and otherwise written in the style of
/// HCL 1: names may be quoted, commas may follow items, several items may share a line, and `${` is plain text.
pub fn parse_lenient_file(source: &Arc<Source>, sink: &Sink) -> Body {
    if source.text().trim_start().starts_with('{') {
        json::file(source, sink)
    } else {
        native::lenient_file(source, sink)
    }
}

/// Parses one expression in native syntax, such as a console line or the value of a `-var`.
pub fn parse_expression(source: &Arc<Source>) -> Result<Expression, Errors> {
    native::expression(source)
}

/// Parses a whole text as a template, as `templatefile` does.
pub fn parse_template(source: &Arc<Source>) -> Result<Expression, Errors> {
    native::template(source)
}

/// Parses an address such as `module.a["x"].aws_instance.b[0]`.
pub fn parse_traversal(source: &Arc<Source>) -> Result<Traversal, Errors> {
    Ok(parse_expression(source)?.as_traversal()?)
}

/// Whether `text` can be written as a bare name.
pub fn is_identifier(text: &str) -> bool {
    let mut characters = text.chars();
    characters.next().is_some_and(starts_identifier) && characters.all(continues_identifier)
}

fn starts_identifier(character: char) -> bool {
    character == '_' || unicode_ident::is_xid_start(character)
}

fn continues_identifier(character: char) -> bool {
    character == '-' || unicode_ident::is_xid_continue(character)
}

fn number(text: &str) -> Result<Value, Diagnostic> {
    Number::parse(text).map(Value::number).map_err(|error| {
        Diagnostic::error("Invalid number literal")
            .detail(format!("This cannot be read as a number: {error}."))
            .hint("If it is text, such as a version or an address, put it in double quotes.")
    })
}

/// The value of the first `digits` characters, if they are all hexadecimal digits.
fn hexadecimal(text: &str, digits: usize) -> Option<u32> {
    text.get(..digits)?.chars().try_fold(0, |code, digit| Some(code << 4 | digit.to_digit(16)?))
}
