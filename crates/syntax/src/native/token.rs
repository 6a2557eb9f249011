//! The tokens of the native syntax.

use std::ops::Range;

use crate::BinaryOperator;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Token {
    pub kind: TokenKind,
    pub start: u32,
    pub end: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TokenKind {
    Name,
    Number,
    Operator(BinaryOperator),
    Bang,
    Equals,
    Arrow,
    Question,
    Colon,
    DoubleColon,
    Comma,
    Dot,
    Ellipsis,
    Open(Bracket),
    Close(Bracket),
    /// The literal text of a template, still escaped. It never runs past the end of a line.
    Text,
    Newline,
    /// With its line ending, if it has one.
    LineComment,
    BlockComment,
    /// Something that the lexer has already reported.
    Invalid,
    End,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Bracket {
    Round,
    Square,
    Curly,
    Quote,
    Heredoc,
    /// `${` or `%{`, and `}`, each with any `~`.
    Sequence,
}

impl Token {
    pub fn bytes(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub fn text(self, text: &str) -> &str {
        &text[self.bytes()]
    }
}
