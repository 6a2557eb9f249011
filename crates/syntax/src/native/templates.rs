//! Quoted strings, heredocs and template files.
//!
//! A template is first read as a flat list of pieces, because `~` and `<<-` act on neighbours whatever directives
//! lie between them. The directives are matched up afterwards.

use terrane_diagnostic::{Diagnostic, Span, did_you_mean};
use terrane_value::Value;

use super::lexer::Dialect;
use super::parser::{Newlines, Parsed, Parser};
use super::token::{Bracket, Token, TokenKind};
use crate::{Expression, ExpressionKind, LoopHeader, TemplatePart};

enum Piece {
    Text(String),
    Value(Expression),
    If(Expression),
    For(Box<LoopHeader>),
    /// `else`, `endif` or `endfor`
    Boundary(&'static str, Span),
}

impl Parser<'_> {
    pub fn lone_template(&mut self) -> Parsed<Expression> {
        let pieces = self.pieces(None)?;
        let end = self.advance();
        let kind = assemble(pieces, &self.span(end))?;
        Ok(Expression::new(kind, self.input.span(0..self.input.text.len())))
    }

    pub fn string(&mut self, bracket: Bracket) -> Parsed<Expression> {
        let open = self.advance();
        let mut pieces = self.pieces(Some(bracket))?;
        let close = self.take(TokenKind::Close(bracket)).ok_or_else(|| self.unterminated(open))?;
        if self.text(open).starts_with("<<-") {
            remove_common_indent(&mut pieces);
        }
        Ok(Expression::new(assemble(pieces, &self.span(close))?, self.span_from(open)))
    }

    fn unterminated(&mut self, open: Token) -> Diagnostic {
        let token = self.peek();
        let hint = match self.text(open).trim_end().trim_start_matches(['<', '-']) {
            "\"" => "Add the closing quote.".to_owned(),
            marker => format!("End it with a line that holds only {marker}."),
        };
        Diagnostic::error("Unterminated template string")
            .at(&self.span(token))
            .detail(format!("The string that starts on line {} never ends.", self.span(open).start().line))
            .hint(hint)
    }

    fn pieces(&mut self, bracket: Option<Bracket>) -> Parsed<Vec<Piece>> {
        let outer_depth = self.depth;
        let pieces = self.with_newlines(Newlines::Ignored, |parser| {
            let mut pieces = Vec::with_capacity(1);
            while let Some(piece) = parser.piece(bracket == Some(Bracket::Quote))? {
                match piece {
                    Piece::If(_) | Piece::For(_) => parser.depth += 1,
                    Piece::Boundary("endif" | "endfor", _) if parser.depth > outer_depth => parser.depth -= 1,
                    _ => {}
                }
                pieces.push(piece);
            }
            Ok(pieces)
        });
        self.depth = outer_depth;
        pieces
    }

    fn piece(&mut self, quoted: bool) -> Parsed<Option<Piece>> {
        if let Some(token) = self.take(TokenKind::Text) {
            return Ok(Some(Piece::Text(self.stripped_text(token, quoted))));
        }
        let Some(open) = self.take(TokenKind::Open(Bracket::Sequence)) else { return Ok(None) };
        let piece = if self.text(open).starts_with('$') { Piece::Value(self.expression()?) } else { self.directive()? };
        let hint = "Close the sequence with }. To keep ${ or %{ as text, write $${ or %%{.";
        if quoted && self.peek().kind == TokenKind::Open(Bracket::Quote) {
            return Err(self.expected("} before the end of the string", hint).at(&self.span(open)));
        }
        self.expect_close(open, Bracket::Sequence, "}", hint)?;
        Ok(Some(piece))
    }

    /// The text token just taken, less the whitespace that a `~` on either side removes.
    fn stripped_text(&mut self, token: Token, quoted: bool) -> String {
        let strips = |index: usize, kind| {
            self.tokens.get(index).is_some_and(|it| it.kind == kind && self.text(*it).contains('~'))
        };
        let strips_start = strips(self.next.wrapping_sub(2), TokenKind::Close(Bracket::Sequence));
        let strips_end = strips(self.next, TokenKind::Open(Bracket::Sequence));
        let mut text = self.unescape(token, quoted);
        if strips_end {
            text.truncate(text.trim_end().len());
        }
        if strips_start {
            text.drain(..text.len() - text.trim_start().len());
        }
        text
    }

    fn directive(&mut self) -> Parsed<Piece> {
        const BOUNDARIES: [&str; 3] = ["else", "endif", "endfor"];
        let token = self.peek();
        if self.take_keyword("if") {
            Ok(Piece::If(self.expression()?))
        } else if self.take_keyword("for") {
            Ok(Piece::For(Box::new(self.loop_header("Write %{ for x in LIST }.")?)))
        } else if let Some(keyword) = BOUNDARIES.into_iter().find(|keyword| self.take_keyword(keyword)) {
            Ok(Piece::Boundary(keyword, self.span(token)))
        } else {
            let hint = did_you_mean(self.text(token), ["if", "for"].into_iter().chain(BOUNDARIES));
            let hint = hint.as_deref().unwrap_or("To keep %{ as text, write %%{.");
            Err(self.expected("if, else, endif, for or endfor", hint))
        }
    }

    /// A bad escape is reported and left out, so that the rest of the string is still checked.
    pub fn unescape(&mut self, token: Token, quoted: bool) -> String {
        let mut rest = self.text(token);
        let mut text = String::with_capacity(rest.len());
        while let Some(plain) = rest.bytes().position(|byte| matches!(byte, b'\\' | b'$' | b'%')) {
            text.push_str(&rest[..plain]);
            rest = &rest[plain..];
            let length = match rest.as_bytes() {
                [b'$', b'$', b'{', ..] | [b'%', b'%', b'{', ..] if self.dialect != Dialect::Lenient => {
                    text.push_str(&rest[1..3]);
                    3
                }
                [b'\\', ..] if quoted => match escape(rest) {
                    Ok((character, length)) => {
                        text.push(character);
                        length
                    }
                    Err(mistake) => {
                        let at = token.end as usize - rest.len();
                        self.report(mistake.at(&self.input.span(at..at + rest.ceil_char_boundary(2))));
                        return text;
                    }
                },
                _ => {
                    text.push_str(&rest[..1]);
                    1
                }
            };
            rest = &rest[length..];
        }
        text + rest
    }
}

/// The character that the escape at the start of `text` stands for, and the escape's length.
fn escape(text: &str) -> Parsed<(char, usize)> {
    let invalid = |detail: &str, hint: &str| Diagnostic::error("Invalid escape sequence").detail(detail).hint(hint);
    let digits = match text.as_bytes().get(1) {
        Some(b'n') => return Ok(('\n', 2)),
        Some(b'r') => return Ok(('\r', 2)),
        Some(b't') => return Ok(('\t', 2)),
        Some(b'"') => return Ok(('"', 2)),
        Some(b'\\') => return Ok(('\\', 2)),
        Some(b'u') => 4,
        Some(b'U') => 8,
        _ => {
            let detail = r#"The escapes are \n, \r, \t, \", \\, \uNNNN and \UNNNNNNNN."#;
            return Err(invalid(detail, r"For a backslash, as in a path or a regular expression, write \\."));
        }
    };
    let code = crate::hexadecimal(&text[2..], digits).ok_or_else(|| {
        invalid(r"\u takes four hexadecimal digits, and \U takes eight.", r"For a backslash, write \\.")
    })?;
    let character = char::from_u32(code).ok_or_else(|| {
        invalid(
            &format!("U+{code:04X} is not a character."),
            r"In place of a surrogate pair, write \U and eight digits.",
        )
    })?;
    Ok((character, 2 + digits))
}

/// What `<<-` does. Blank lines neither count nor change, and a line that starts with a sequence has no indent.
fn remove_common_indent(pieces: &mut [Piece]) {
    let mut lines = Vec::new();
    let mut at_line_start = true;
    for piece in pieces {
        let Piece::Text(text) = piece else {
            if at_line_start {
                return;
            }
            continue;
        };
        let ends_line = text.ends_with('\n');
        if at_line_start && !(ends_line && text.trim_start().is_empty()) {
            lines.push(text);
        }
        at_line_start = ends_line;
    }
    let indent = lines.iter().map(|line| line.chars().take_while(|it| it.is_whitespace()).count()).min().unwrap_or(0);
    for line in lines {
        line.drain(..line.chars().take(indent).map(char::len_utf8).sum::<usize>());
    }
}

fn assemble(pieces: Vec<Piece>, end: &Span) -> Parsed<ExpressionKind> {
    match pieces.as_slice() {
        [Piece::Value(inner)] => return Ok(ExpressionKind::Interpolation(inner.clone())),
        [Piece::Text(text)] => return Ok(ExpressionKind::Literal(Value::string(text.as_str()))),
        _ => {}
    }
    let (parts, _) = parts_until(&mut pieces.into_iter(), &[], end)?;
    Ok(match parts.as_slice() {
        [] => ExpressionKind::Literal(Value::string("")),
        [TemplatePart::Text(text)] => ExpressionKind::Literal(Value::string(text.as_str())),
        _ => ExpressionKind::Template(parts),
    })
}

/// Gathers parts up to one of `boundaries`, which is returned too. With no boundaries, gathers all.
fn parts_until(
    pieces: &mut impl Iterator<Item = Piece>,
    boundaries: &[&str],
    end: &Span,
) -> Parsed<(Vec<TemplatePart>, Option<&'static str>)> {
    let mut parts = Vec::new();
    while let Some(piece) = pieces.next() {
        match (piece, parts.last_mut()) {
            (Piece::Text(more), Some(TemplatePart::Text(text))) => text.push_str(&more),
            (Piece::Text(text), _) => parts.push(TemplatePart::Text(text)),
            (Piece::Value(expression), _) => parts.push(TemplatePart::Value(expression)),
            (Piece::If(condition), _) => {
                let (then, boundary) = parts_until(pieces, &["endif", "else"], end)?;
                let otherwise =
                    if boundary == Some("else") { parts_until(pieces, &["endif"], end)?.0 } else { Vec::new() };
                parts.push(TemplatePart::If { condition, then, otherwise });
            }
            (Piece::For(header), _) => {
                parts.push(TemplatePart::For { header, body: parts_until(pieces, &["endfor"], end)?.0 });
            }
            (Piece::Boundary(keyword, _), _) if boundaries.contains(&keyword) => return Ok((parts, Some(keyword))),
            (Piece::Boundary(keyword, span), _) => {
                return Err(Diagnostic::error(format!("Unexpected {keyword} directive"))
                    .at(&span)
                    .detail("It does not belong to the innermost open directive.")
                    .hint(boundaries.first().map_or("Remove it.".into(), |it| format!("Write %{{ {it} }} first."))));
            }
        }
    }
    match boundaries.first() {
        None => Ok((parts, None)),
        Some(missing) => Err(Diagnostic::error("Unexpected end of template")
            .at(end)
            .detail(format!("The {} directive is never closed.", missing.trim_start_matches("end")))
            .hint(format!("Add %{{ {missing} }}."))),
    }
}
