//! Whether a space goes between two tokens of one line.

use super::Word;
use crate::BinaryOperator;
use crate::native::{Bracket, TokenKind};

/// `before` is what precedes `left` on the line.
pub(super) fn is_spaced(before: Option<TokenKind>, left: &Word, right: &Word) -> bool {
    use Bracket::{Curly, Heredoc, Quote, Round, Sequence, Square};
    use TokenKind::{Bang, Close, Comma, Dot, DoubleColon, Ellipsis, Name, Newline, Number, Open, Operator, Text};

    match (left.kind, right.kind) {
        // `a.0 .1` must not become `a.0.1`, which holds the one number 0.1.
        (Dot, _) if before == Some(Number) && continues_number(&right.text) => true,
        (_, Newline | Dot | Comma | Ellipsis) | (Dot, _) => false,
        (Name, Open(Round) | DoubleColon) | (DoubleColon, Name) => false,
        (Comma, _) => true,
        (Text | Open(Quote | Heredoc), _) | (_, Text | Close(Quote | Heredoc)) => false,
        (Name, _) if left.text == "in" && before == Some(Name) => true,
        (Name | Number | Close(Round | Square | Curly | Sequence), Open(Square)) | (Bang, _) => false,
        (Operator(BinaryOperator::Subtract), _) => before.is_some_and(|before| !awaits_operand(before)),
        (Open(Curly), Close(Curly)) => false,
        (Open(Curly), _) | (_, Close(Curly)) | (Open(Sequence), Open(Curly)) | (Close(Curly), Close(Sequence)) => true,
        (Close(Sequence), Open(Sequence)) | (Open(_), _) | (_, Close(_)) => false,
        _ => true,
    }
}

/// Whether a minus after this is a sign. After `${`, `=>` or a keyword Terraform takes it for a subtraction.
fn awaits_operand(kind: TokenKind) -> bool {
    matches!(
        kind,
        TokenKind::Open(Bracket::Round | Bracket::Square | Bracket::Curly)
            | TokenKind::Operator(_)
            | TokenKind::Bang
            | TokenKind::Equals
            | TokenKind::Question
            | TokenKind::Colon
            | TokenKind::Comma
    )
}

fn continues_number(text: &str) -> bool {
    matches!(text.as_bytes(), [b'0'..=b'9', ..] | [b'e' | b'E', b'0'..=b'9', ..] | [b'e' | b'E', b'-', b'0'..=b'9', ..])
}
