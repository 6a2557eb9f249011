//! Operators, calls, collections and `for`.

use terrane_diagnostic::{Diagnostic, Spanned};
use terrane_value::{Type, Value};

use super::lexer::Dialect;
use super::parser::{Newlines, Parsed, Parser};
use super::token::{Bracket, Token, TokenKind};
use crate::{
    BinaryOperator, Call, Conditional, Expression, ExpressionKind, For, LoopHeader, ObjectItem, UnaryOperator,
};

const FOR_FORMS: &str = "Write [for x in LIST : VALUE] or {for k, v in MAP : KEY => VALUE}.";

impl Parser<'_> {
    pub fn lone_expression(&mut self) -> Parsed<Expression> {
        self.newlines = Newlines::Ignored;
        let expression = self.expression()?;
        self.expect(TokenKind::End, "the end of the expression", "Remove the rest, or put quotes around a string.")?;
        Ok(expression)
    }

    pub fn expression(&mut self) -> Parsed<Expression> {
        self.nested(|parser| {
            let condition = parser.operations(0)?;
            if parser.take(TokenKind::Question).is_some() { parser.conditional(condition) } else { Ok(condition) }
        })
    }

    fn conditional(&mut self, condition: Expression) -> Parsed<Expression> {
        let then = self.expression()?;
        self.expect(TokenKind::Colon, ":", "Write CONDITION ? A : B, in parentheses if it takes several lines.")?;
        let otherwise = self.expression()?;
        let span = condition.span().to(otherwise.span());
        Ok(Expression::new(ExpressionKind::Conditional(Conditional { condition, then, otherwise }), span))
    }

    /// Reads operands joined by operators whose precedence is `lowest` or higher.
    fn operations(&mut self, lowest: u8) -> Parsed<Expression> {
        let mut first = self.operand()?;
        while let Some(level) = self.operator().map(precedence).filter(|level| *level >= lowest) {
            let mut rest = Vec::with_capacity(1);
            while let Some(operator) = self.operator().filter(|operator| precedence(*operator) == level) {
                self.advance();
                rest.push((operator, self.operations(level + 1)?));
            }
            let span = first.span().to(rest.last().map_or(first.span(), |(_, last)| last.span()));
            first = Expression::new(ExpressionKind::Binary(first, rest), span);
        }
        Ok(first)
    }

    fn operator(&mut self) -> Option<BinaryOperator> {
        match self.peek().kind {
            TokenKind::Operator(operator) => Some(operator),
            _ => None,
        }
    }

    fn operand(&mut self) -> Parsed<Expression> {
        let first = self.peek();
        let term = match first.kind {
            TokenKind::Bang => return self.unary(UnaryOperator::Not),
            TokenKind::Operator(BinaryOperator::Subtract) => return self.unary(UnaryOperator::Negate),
            TokenKind::Name => self.named()?,
            TokenKind::Number => Expression::literal(self.number()?, self.span(first)),
            TokenKind::Open(bracket @ (Bracket::Quote | Bracket::Heredoc)) => self.string(bracket)?,
            TokenKind::Open(bracket @ (Bracket::Round | Bracket::Square | Bracket::Curly)) => {
                self.advance();
                let kind = self.with_newlines(Newlines::Ignored, |parser| parser.bracketed(first, bracket))?;
                Expression::new(kind, self.span_from(first))
            }
            _ => return Err(self.expected("an expression", "Write a value, a reference or a function call here.")),
        };
        let accesses = self.accesses()?;
        Ok(if accesses.is_empty() {
            term
        } else {
            Expression::new(ExpressionKind::Access(term, accesses), self.span_from(first))
        })
    }

    fn unary(&mut self, operator: UnaryOperator) -> Parsed<Expression> {
        let first = self.advance();
        let operand = self.nested(Parser::operand)?;
        Ok(Expression::new(ExpressionKind::Unary(operator, operand), self.span_from(first)))
    }

    pub fn number(&mut self) -> Parsed<Value> {
        let token = self.advance();
        crate::number(self.text(token)).map_err(|mistake| mistake.at(&self.span(token)))
    }

    fn named(&mut self) -> Parsed<Expression> {
        let first = self.advance();
        if matches!(self.peek().kind, TokenKind::Open(Bracket::Round) | TokenKind::DoubleColon) {
            return self.call(first);
        }
        let value = match self.text(first) {
            "true" => Value::bool(true),
            "false" => Value::bool(false),
            "null" => Value::null(Type::Dynamic),
            _ => return self.traversal(first),
        };
        Ok(Expression::literal(value, self.span(first)))
    }

    fn call(&mut self, first: Token) -> Parsed<Expression> {
        const HINT: &str = "A provider's function is called as provider::NAME::FUNCTION(…).";
        let mut name = self.text(first).to_owned();
        while self.take(TokenKind::DoubleColon).is_some() {
            let part = self.expect(TokenKind::Name, "a function name", HINT)?;
            name.extend(["::", self.text(part)]);
        }
        let name = Spanned { value: name.into(), span: self.span_from(first) };
        let open = self.expect(TokenKind::Open(Bracket::Round), "(", HINT)?;
        let call = self.with_newlines(Newlines::Ignored, |parser| {
            let arguments = parser.comma_separated(Bracket::Round)?;
            let expands_last = parser.take(TokenKind::Ellipsis).is_some();
            let hint = if expands_last {
                "Only the last argument can be expanded."
            } else {
                "Separate arguments with commas."
            };
            parser.expect_close(open, Bracket::Round, if expands_last { ")" } else { "a comma or )" }, hint)?;
            Ok(Call { name, arguments, expands_last })
        })?;
        Ok(Expression::new(ExpressionKind::Call(call), self.span_from(first)))
    }

    fn comma_separated(&mut self, bracket: Bracket) -> Parsed<Vec<Expression>> {
        let mut elements = Vec::new();
        while self.peek().kind != TokenKind::Close(bracket) {
            elements.push(self.expression()?);
            if self.take(TokenKind::Comma).is_none() {
                break;
            }
        }
        Ok(elements)
    }

    fn bracketed(&mut self, open: Token, bracket: Bracket) -> Parsed<ExpressionKind> {
        if bracket == Bracket::Round {
            let inner = self.expression()?;
            self.expect(TokenKind::Close(bracket), ")", "Close the parenthesis. For a list, use square brackets.")?;
            Ok(ExpressionKind::Parenthesized(inner))
        } else if self.take_keyword("for") {
            self.for_expression(bracket)
        } else if bracket == Bracket::Square {
            let elements = self.comma_separated(bracket)?;
            self.expect_close(open, bracket, "a comma or ]", "Separate the elements of a list with commas.")?;
            Ok(ExpressionKind::Tuple(elements))
        } else {
            self.with_newlines(Newlines::Separate, |parser| parser.object(open))
        }
    }

    fn object(&mut self, open: Token) -> Parsed<ExpressionKind> {
        let mut items = Vec::new();
        loop {
            self.skip_newlines();
            if self.take(TokenKind::Close(Bracket::Curly)).is_some() {
                return Ok(ExpressionKind::Object(items));
            }
            let key = self.object_key()?;
            if self.take(TokenKind::Equals).or_else(|| self.take(TokenKind::Colon)).is_none() {
                return Err(self.expected_within(open, "=", "Write each item of an object as KEY = VALUE."));
            }
            items.push(ObjectItem { key, value: self.expression()? });
            let separated = self.take(TokenKind::Comma).is_some()
                || matches!(self.peek().kind, TokenKind::Newline | TokenKind::Close(Bracket::Curly));
            if !separated && self.dialect != Dialect::Lenient {
                let hint = "Separate the items of an object with commas or line breaks.";
                return Err(self.expected_within(open, "a comma, a line break or }", hint));
            }
        }
    }

    fn object_key(&mut self) -> Parsed<Expression> {
        let first = self.peek();
        if first.kind == TokenKind::Name
            && matches!(self.tokens[self.next + 1].kind, TokenKind::Equals | TokenKind::Colon)
        {
            self.advance();
            return Ok(Expression::literal(Value::string(self.text(first)), self.span(first)));
        }
        self.expression()
    }

    /// Reads what follows the keyword `for`, up to the end of the collection.
    pub fn loop_header(&mut self, hint: &str) -> Parsed<LoopHeader> {
        let variable = |parser: &mut Self| {
            parser.expect(TokenKind::Name, "a variable name after \"for\"", hint).map(|name| parser.text(name).into())
        };
        let first = variable(self)?;
        let (key_name, value_name) =
            if self.take(TokenKind::Comma).is_some() { (Some(first), variable(self)?) } else { (None, first) };
        if !self.take_keyword("in") {
            return Err(self.expected("\"in\"", hint));
        }
        Ok(LoopHeader { key_name, value_name, collection: self.expression()? })
    }

    fn for_expression(&mut self, bracket: Bracket) -> Parsed<ExpressionKind> {
        let header = self.loop_header(FOR_FORMS)?;
        self.expect(TokenKind::Colon, ":", FOR_FORMS)?;
        let first = self.expression()?;
        let (key, value) =
            if self.take(TokenKind::Arrow).is_some() { (Some(first), self.expression()?) } else { (None, first) };
        let ellipsis = self.take(TokenKind::Ellipsis).map(|token| self.span(token));
        let condition = if self.take_keyword("if") { Some(self.expression()?) } else { None };
        self.expect(TokenKind::Close(bracket), "the end of the \"for\" expression", FOR_FORMS)?;

        let (span, detail) = match (bracket, &key, &ellipsis) {
            (Bracket::Curly, None, _) => (value.span(), "In braces it builds an object, so each value needs a key."),
            (Bracket::Square, Some(key), _) => (key.span(), "In square brackets it builds a list, which has no keys."),
            (Bracket::Square, _, Some(span)) => (span, "In square brackets it builds a list, which cannot group."),
            _ => {
                return Ok(ExpressionKind::For(Box::new(For {
                    header,
                    key,
                    value,
                    groups: ellipsis.is_some(),
                    condition,
                })));
            }
        };
        Err(Diagnostic::error("Invalid 'for' expression").at(span).detail(detail).hint(FOR_FORMS))
    }
}

fn precedence(operator: BinaryOperator) -> u8 {
    use BinaryOperator::*;
    match operator {
        Or => 0,
        And => 1,
        Equal | NotEqual => 2,
        Less | LessOrEqual | Greater | GreaterOrEqual => 3,
        Add | Subtract => 4,
        Multiply | Divide | Remainder => 5,
    }
}
