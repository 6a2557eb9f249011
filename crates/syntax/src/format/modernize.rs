//! Rewrites legacy forms: unquoted labels, quoted types, and a lone interpolation as an argument's value.

use std::ops::Range;

use terrane_diagnostic::Span;
use terrane_value::text;

use super::Word;
use crate::native::{Bracket, Token, TokenKind};
use crate::{Attribute, Block, Body, ExpressionKind};

/// `words` with the legacy forms replaced, unless there are none.
pub(super) fn modernize<'a>(body: &Body, tokens: &[Token], words: &[Word<'a>]) -> Option<Vec<Word<'a>>> {
    let mut finder = Finder { tokens, words, edits: Vec::new() };
    finder.body(body, &[]);
    finder.edits.sort_by_key(|(replaced, _)| replaced.start);

    let mut kept_from = finder.edits.first().map(|_| 0)?;
    let mut result = Vec::with_capacity(words.len());
    for (replaced, replacement) in finder.edits {
        result.extend_from_slice(&words[kept_from..replaced.start]);
        result.extend(replacement);
        kept_from = replaced.end;
    }
    result.extend_from_slice(&words[kept_from..]);
    Some(result)
}

struct Finder<'a, 'w> {
    tokens: &'w [Token],
    words: &'w [Word<'a>],
    edits: Vec<(Range<usize>, Vec<Word<'a>>)>,
}

impl Finder<'_, '_> {
    fn body(&mut self, body: &Body, enclosing: &[&str]) {
        let Some(content) = body.native() else { return };
        for attribute in &content.attributes {
            self.attribute(attribute, enclosing == ["variable"] && &*attribute.name.value == "type");
        }
        for block in &content.blocks {
            self.labels(block);
            self.body(&block.body, &[enclosing, &[&block.type_name.value]].concat());
        }
    }

    fn covered_by(&self, span: &Span) -> Range<usize> {
        let index = |byte: usize| self.tokens.partition_point(|token| (token.start as usize) < byte);
        index(span.bytes().start)..index(span.bytes().end)
    }

    fn attribute(&mut self, attribute: &Attribute, is_type: bool) {
        let range = self.covered_by(attribute.value.span());
        let replacement = match attribute.value.kind() {
            _ if is_type => modern_type(attribute.value.span().text()),
            ExpressionKind::Interpolation(_) => unwrapped(&self.words[range.clone()]),
            _ => None,
        };
        self.edits.extend(replacement.map(|replacement| (range, replacement)));
    }

    /// Comments before a label are dropped, as Terraform drops them.
    fn labels(&mut self, block: &Block) {
        let Some(last) = block.labels.last() else { return };
        let header = self.covered_by(&block.type_name.span.to(&last.span));
        let range = header.start + 1..header.end;
        let mut replacement = Vec::new();
        for label in &block.labels {
            let literal = text::literal(&label.value).to_string();
            let inside = &literal[1..literal.len() - 1];
            replacement.push(Word::new(TokenKind::Open(Bracket::Quote), "\""));
            replacement.extend((!inside.is_empty()).then(|| Word::new(TokenKind::Text, inside.to_owned())));
            replacement.push(Word::new(TokenKind::Close(Bracket::Quote), "\""));
        }
        if !replacement.iter().map(|word| &word.text).eq(self.words[range.clone()].iter().map(|word| &word.text)) {
            self.edits.push((range, replacement));
        }
    }
}

fn modern_type(written: &str) -> Option<Vec<Word<'static>>> {
    let (collection, element) = match written {
        "\"string\"" => return Some(vec![Word::new(TokenKind::Name, "string")]),
        "\"list\"" => ("list", "string"),
        "\"map\"" => ("map", "string"),
        "list" => ("list", "any"),
        "map" => ("map", "any"),
        "set" => ("set", "any"),
        _ => return None,
    };
    Some(
        [vec![Word::new(TokenKind::Name, collection)], in_parentheses(&[Word::new(TokenKind::Name, element)])].concat(),
    )
}

/// What is inside `"${` and `}"`.
fn unwrapped<'a>(string: &[Word<'a>]) -> Option<Vec<Word<'a>>> {
    let [Word { kind: TokenKind::Open(Bracket::Quote), .. }, _, inside @ .., _, _] = string else { return None };
    let is_code = |word: &Word| word.kind != TokenKind::Newline;
    let inside = &inside[inside.iter().position(is_code)?..=inside.iter().rposition(is_code)?];
    let has_parentheses = inside.first()?.kind == TokenKind::Open(Bracket::Round)
        && inside.last()?.kind == TokenKind::Close(Bracket::Round);
    Some(if has_parentheses || inside.iter().all(is_code) { inside.to_vec() } else { in_parentheses(inside) })
}

fn in_parentheses<'a>(inside: &[Word<'a>]) -> Vec<Word<'a>> {
    [&[Word::new(TokenKind::Open(Bracket::Round), "(")], inside, &[Word::new(TokenKind::Close(Bracket::Round), ")")]]
        .concat()
}
