//! The cursor over tokens that the grammar's rules share.

use std::sync::Arc;

use terrane_diagnostic::{Diagnostic, Errors, Span, Spanned};

use super::input::Input;
use super::lexer::{Dialect, tokenize};
use super::token::{Bracket, Token, TokenKind};
use crate::{Expression, MAX_NESTING, characters};

pub(super) type Parsed<T> = Result<T, Diagnostic>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Newlines {
    Separate,
    Ignored,
}

pub(super) struct Parser<'a> {
    pub input: Input<'a>,
    pub dialect: Dialect,
    /// Without comments.
    pub tokens: Vec<Token>,
    pub next: usize,
    pub newlines: Newlines,
    pub depth: usize,
    pub mistakes: Vec<Diagnostic>,
    /// Whether quotes or brackets are out of step, so that further mistakes would only be echoes.
    pub lost: bool,
}

impl<'a> Parser<'a> {
    pub fn new(input: Input<'a>, dialect: Dialect) -> Parser<'a> {
        let (mut tokens, mistakes) = tokenize(&input, dialect);
        tokens.retain_mut(|token| {
            if token.kind == TokenKind::LineComment {
                token.kind = TokenKind::Newline;
            }
            token.kind != TokenKind::BlockComment
        });
        let newlines = if dialect == Dialect::Lenient { Newlines::Ignored } else { Newlines::Separate };
        Parser { input, dialect, tokens, next: 0, newlines, depth: 0, mistakes, lost: false }
    }

    pub fn finish(mut self, rule: fn(&mut Self) -> Parsed<Expression>) -> Result<Expression, Errors> {
        let parsed = rule(&mut self);
        if let Err(mistake) = &parsed {
            self.report(mistake.clone());
        }
        Errors::check(self.mistakes)?;
        Ok(parsed?)
    }

    /// Keeps a mistake, unless its line already has one.
    pub fn report(&mut self, mistake: Diagnostic) {
        let line = |mistake: &Diagnostic| mistake.span.as_ref().map(|span| span.start().line);
        let own_line = line(&mistake);
        if self.mistakes.iter().all(|earlier| line(earlier) != own_line) {
            self.mistakes.push(mistake);
        }
    }

    pub fn peek(&mut self) -> Token {
        if self.newlines == Newlines::Ignored {
            self.skip_newlines();
        }
        self.tokens[self.next]
    }

    pub fn skip_newlines(&mut self) {
        while self.tokens[self.next].kind == TokenKind::Newline {
            self.next += 1;
        }
    }

    pub fn advance(&mut self) -> Token {
        let token = self.peek();
        self.next += usize::from(token.kind != TokenKind::End);
        token
    }

    pub fn take(&mut self, kind: TokenKind) -> Option<Token> {
        (self.peek().kind == kind).then(|| self.advance())
    }

    pub fn take_keyword(&mut self, keyword: &str) -> bool {
        let token = self.peek();
        let found = token.kind == TokenKind::Name && self.text(token) == keyword;
        self.next += usize::from(found);
        found
    }

    pub fn expect(&mut self, kind: TokenKind, expected: &str, hint: &str) -> Parsed<Token> {
        self.take(kind).ok_or_else(|| self.expected(expected, hint))
    }

    /// Takes the partner of `open`. At the end of the file, the opening is what is reported.
    pub fn expect_close(&mut self, open: Token, bracket: Bracket, expected: &str, hint: &str) -> Parsed<Token> {
        self.take(TokenKind::Close(bracket)).ok_or_else(|| self.expected_within(open, expected, hint))
    }

    pub fn expected(&mut self, expected: &str, hint: &str) -> Diagnostic {
        let token = self.peek();
        let found = match token.kind {
            TokenKind::End => "the end of the text".to_owned(),
            TokenKind::Newline => "the end of the line".to_owned(),
            TokenKind::Open(Bracket::Quote | Bracket::Heredoc) => "a string".to_owned(),
            _ => format!("{:?}", self.text(token).chars().take(40).collect::<String>()),
        };
        Diagnostic::error(format!("Expected {expected}"))
            .at(&self.span(token))
            .detail(format!("Found {found} instead."))
            .hint(hint)
    }

    pub fn expected_within(&mut self, open: Token, expected: &str, hint: &str) -> Diagnostic {
        if self.peek().kind != TokenKind::End {
            return self.expected(expected, hint);
        }
        Diagnostic::error(format!("Unclosed {:?}", self.text(open)))
            .at(&self.span(open))
            .detail("The text ends before this is closed.")
            .hint("Add the closing bracket. If it is there, one is missing further in.")
    }

    pub fn text(&self, token: Token) -> &'a str {
        token.text(self.input.text)
    }

    pub fn span(&self, token: Token) -> Span {
        self.input.span(token.bytes())
    }

    /// From the start of `first` to the end of the last token taken.
    pub fn span_from(&self, first: Token) -> Span {
        let last = self.tokens[..self.next].iter().rfind(|token| token.kind != TokenKind::Newline).unwrap_or(&first);
        self.input.span(first.start as usize..last.end.max(first.end) as usize)
    }

    pub fn name(&self, token: Token) -> Spanned<Arc<str>> {
        Spanned { value: self.text(token).into(), span: self.span(token) }
    }

    pub fn with_newlines<T>(&mut self, newlines: Newlines, rule: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let outer = std::mem::replace(&mut self.newlines, newlines);
        let result = rule(self);
        self.newlines = outer;
        result
    }

    pub fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth > MAX_NESTING {
            let token = self.peek();
            return Err(characters::too_deep().at(&self.span(token)));
        }
        self.depth += 1;
        let result = rule(self);
        self.depth -= 1;
        result
    }
}
