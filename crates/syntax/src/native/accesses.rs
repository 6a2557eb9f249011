//! Attributes, indexes and splats.

use terrane_diagnostic::Diagnostic;

use super::parser::{Newlines, Parsed, Parser};
use super::token::{Bracket, Token, TokenKind};
use crate::{Access, BinaryOperator, Expression, ExpressionKind, Step, Traversal};

const STAR: TokenKind = TokenKind::Operator(BinaryOperator::Multiply);

impl Parser<'_> {
    /// Reads every access after the name `root`. The constant ones at the start belong to the traversal.
    pub fn traversal(&mut self, root: Token) -> Parsed<Expression> {
        let mut accesses = self.accesses()?.into_iter().peekable();
        let mut steps = Vec::with_capacity(accesses.len());
        while let Some(Access::Step(step)) = accesses.next_if(|access| matches!(access, Access::Step(_))) {
            steps.push(step);
        }
        let traversal = Traversal { root: self.name(root), steps: steps.into() };
        let span = traversal.span();
        let base = Expression::new(ExpressionKind::Traversal(traversal), span);
        Ok(match accesses.peek() {
            None => base,
            Some(_) => Expression::new(ExpressionKind::Access(base, accesses.collect()), self.span_from(root)),
        })
    }

    pub fn accesses(&mut self) -> Parsed<Vec<Access>> {
        let mut accesses = Vec::new();
        loop {
            if let Some(dot) = self.take(TokenKind::Dot) {
                let is_splat = self.take(STAR).is_some();
                accesses.push(if is_splat { self.attribute_splat(dot)? } else { Access::Step(self.dotted_step(dot)?) });
            } else if let Some(open) = self.take(TokenKind::Open(Bracket::Square)) {
                let is_splat = self.take(STAR).is_some();
                accesses.push(if is_splat { self.full_splat(open)? } else { self.index(open)? });
            } else {
                return Ok(accesses);
            }
        }
    }

    fn dotted_step(&mut self, dot: Token) -> Parsed<Step> {
        let token = self.peek();
        if token.kind != TokenKind::Number {
            let hint =
                if token.kind == STAR { "Write [*] to nest splats." } else { "Write .NAME, or [KEY] for a key." };
            let name = self.expect(TokenKind::Name, "an attribute name after the dot", hint)?;
            return Ok(Step::Attribute(self.text(name).into(), self.span_from(dot)));
        }
        if let Some((first, second)) = self.text(token).split_once('.') {
            return Err(Diagnostic::error("Invalid legacy index syntax")
                .at(&self.span(token))
                .detail("Two indexes in a row cannot be written with dots.")
                .hint(format!("Write [{first}][{second}].")));
        }
        Ok(Step::Index(self.number()?, self.span_from(dot)))
    }

    /// `.*` reaches only as far as the dots after it.
    fn attribute_splat(&mut self, first: Token) -> Parsed<Access> {
        let span = self.span_from(first);
        let mut each = Vec::new();
        while let Some(dot) = self.take(TokenKind::Dot) {
            each.push(Access::Step(self.dotted_step(dot)?));
        }
        Ok(Access::Splat(each, span))
    }

    fn full_splat(&mut self, open: Token) -> Parsed<Access> {
        self.expect(TokenKind::Close(Bracket::Square), "]", "A splat is written [*].")?;
        let span = self.span_from(open);
        Ok(Access::Splat(self.nested(Parser::accesses)?, span))
    }

    fn index(&mut self, open: Token) -> Parsed<Access> {
        let key = self.with_newlines(Newlines::Ignored, |parser| {
            let key = parser.expression()?;
            parser.expect(TokenKind::Close(Bracket::Square), "]", "An index is one key. For a range, call slice().")?;
            Ok(key)
        })?;
        let span = self.span_from(open);
        Ok(match key.kind() {
            ExpressionKind::Literal(value) => Access::Step(Step::Index(value.clone(), span)),
            _ => Access::Index(key, span),
        })
    }
}
