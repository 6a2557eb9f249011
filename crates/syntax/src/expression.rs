//! The tree of an expression.
//!
//! Invariant: a tree is only as deep as its source is nested, which the parsers limit. Chains of operators and of
//! accesses are flat lists, so walking or dropping one cannot overflow the stack however long it is.

use std::fmt;
use std::sync::{Arc, OnceLock};

use terrane_diagnostic::{Errors, Span, Spanned};
use terrane_value::Value;

use crate::{Step, Traversal};

/// An expression from a native or a JSON file. A clone is a counter increment.
#[derive(Clone)]
pub struct Expression(Arc<(ExpressionKind, Span)>);

impl Expression {
    pub fn new(kind: ExpressionKind, span: Span) -> Expression {
        Expression(Arc::new((kind, span)))
    }

    /// An expression that stands for a value which was not written in a file.
    pub fn literal(value: Value, span: Span) -> Expression {
        Expression::new(ExpressionKind::Literal(value), span)
    }

    pub fn kind(&self) -> &ExpressionKind {
        &self.0.0
    }

    pub fn span(&self) -> &Span {
        &self.0.1
    }
}

/// The source text, or with `{:#?}` the tree.
impl fmt::Debug for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if f.alternate() { self.kind().fmt(f) } else { f.write_str(self.span().text()) }
    }
}

#[derive(Debug)]
pub enum ExpressionKind {
    /// A number, a bool, null, or a string with no interpolation.
    Literal(Value),
    /// A template, which always gives a string.
    Template(Vec<TemplatePart>),
    /// `"${inner}"`, which gives the inner value unconverted.
    Interpolation(Expression),
    Parenthesized(Expression),
    /// `[…]`, in either syntax.
    Tuple(Vec<Expression>),
    Object(Vec<ObjectItem>),
    /// A name and the constant steps that follow it.
    Traversal(Traversal),
    /// Accesses applied to any other expression, or those after a traversal's constant steps.
    Access(Expression, Vec<Access>),
    Call(Call),
    Unary(UnaryOperator, Expression),
    /// Operators of one precedence, applied from the left.
    Binary(Expression, Vec<(BinaryOperator, Expression)>),
    Conditional(Conditional),
    For(Box<For>),
    JsonString(JsonString),
    /// The keys are `JsonString`s, and may repeat.
    JsonObject(Vec<ObjectItem>),
}

#[derive(Debug)]
pub enum TemplatePart {
    Text(String),
    Value(Expression),
    If { condition: Expression, then: Vec<TemplatePart>, otherwise: Vec<TemplatePart> },
    For { header: Box<LoopHeader>, body: Vec<TemplatePart> },
}

#[derive(Clone, Debug)]
pub struct ObjectItem {
    /// A bare name is already a literal string here.
    pub key: Expression,
    pub value: Expression,
}

#[derive(Debug)]
pub enum Access {
    Step(Step),
    /// `[key]` with a key that has to be evaluated. The span includes the brackets.
    Index(Expression, Span),
    /// `[*]` or `.*`, and the accesses that it applies to each element.
    Splat(Vec<Access>, Span),
}

#[derive(Clone, Debug)]
pub struct Call {
    /// With its namespace, as in `provider::aws::arn_parse`.
    pub name: Spanned<Arc<str>>,
    pub arguments: Vec<Expression>,
    /// Whether the last argument is followed by `...`.
    pub expands_last: bool,
}

#[derive(Debug)]
pub struct Conditional {
    pub condition: Expression,
    pub then: Expression,
    pub otherwise: Expression,
}

/// `for key, value in collection`.
#[derive(Debug)]
pub struct LoopHeader {
    pub key_name: Option<Arc<str>>,
    pub value_name: Arc<str>,
    pub collection: Expression,
}

#[derive(Debug)]
pub struct For {
    pub header: LoopHeader,
    /// Present when the result is an object.
    pub key: Option<Expression>,
    pub value: Expression,
    /// Whether the value is followed by `...`.
    pub groups: bool,
    pub condition: Option<Expression>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOperator {
    Negate,
    Not,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOperator {
    Or,
    And,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

/// A JSON string. Whether it is plain text, a template or native syntax is up to whoever reads it.
#[derive(Debug)]
pub struct JsonString {
    pub text: Arc<str>,
    span: Span,
    template: OnceLock<Result<Expression, Errors>>,
}

impl JsonString {
    pub(crate) fn new(text: Arc<str>, span: Span) -> JsonString {
        JsonString { text, span, template: OnceLock::new() }
    }

    /// The string read as a template. It is parsed once.
    pub fn template(&self) -> Result<&Expression, Errors> {
        let parsed = self.template.get_or_init(|| crate::native::template_in_string(&self.text, &self.span));
        parsed.as_ref().map_err(Errors::clone)
    }

    /// The string read as an expression in native syntax.
    pub(crate) fn expression(&self) -> Option<Expression> {
        crate::native::expression_in_string(&self.text, &self.span).ok()
    }
}
