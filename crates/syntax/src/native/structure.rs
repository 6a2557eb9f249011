//! Bodies, attributes and blocks.

use std::sync::Arc;

use terrane_diagnostic::{Diagnostic, Sink, Spanned};

use super::lexer::Dialect;
use super::parser::{Parsed, Parser};
use super::token::{Bracket, Token, TokenKind};
use crate::body::without_repeats;
use crate::{Attribute, Block, Body, Content, MAX_MISTAKES, MAX_NESTING, characters};

impl Parser<'_> {
    pub fn file(mut self, sink: &Sink) -> Body {
        let content = self.items(None, 0);
        let body = Body::new(content, self.input.span(0..self.input.text.len()));
        self.mistakes.sort_by_key(|mistake| mistake.span.as_ref().map(|span| span.bytes().start));
        sink.report_all(self.mistakes);
        body
    }

    /// Reads up to the partner of `open`, or to the end of the file.
    fn items(&mut self, open: Option<Token>, depth: usize) -> Content {
        let mut content = Content::default();
        while self.mistakes.len() < MAX_MISTAKES {
            self.skip_newlines();
            match (self.peek().kind, open) {
                (TokenKind::End, None) => break,
                (TokenKind::Close(Bracket::Curly), Some(_)) => {
                    self.advance();
                    break;
                }
                (TokenKind::End, Some(open)) => {
                    self.report_unless_lost(self.unclosed_block(open));
                    break;
                }
                _ => {}
            }
            let start = self.next;
            if let Err(mistake) = self.item(&mut content, depth) {
                self.report_unless_lost(mistake);
                self.skip_item(start, open.is_some());
            }
        }
        let (attributes, repeats) = Sink::collect(|sink| without_repeats(content.attributes, sink));
        content.attributes = attributes;
        self.mistakes.extend(repeats);
        content
    }

    fn report_unless_lost(&mut self, mistake: Diagnostic) {
        if !self.lost {
            self.report(mistake);
        }
    }

    fn unclosed_block(&self, open: Token) -> Diagnostic {
        Diagnostic::error("Unclosed configuration block")
            .at(&self.span(open))
            .detail("The file ends before this block is closed.")
            .hint("Add the closing brace. If it is there, one is missing further in.")
    }

    /// Moves past the item that begins at token `start`, to the end of the line on which its brackets are closed.
    fn skip_item(&mut self, start: usize, in_block: bool) {
        let failed_at = self.next;
        let mut open = Vec::new();
        for (index, token) in self.tokens.iter().enumerate().skip(start) {
            self.next = index;
            match token.kind {
                TokenKind::Open(bracket) => open.push(bracket),
                TokenKind::Close(bracket) if open.last() == Some(&bracket) => drop(open.pop()),
                TokenKind::Close(Bracket::Curly) if open.is_empty() && in_block && index > start => return,
                TokenKind::Close(_) => self.lost |= open.pop().is_some(),
                TokenKind::Invalid => self.lost |= open.last() == Some(&Bracket::Quote),
                TokenKind::Newline if open.is_empty() && index >= failed_at => return,
                _ => {}
            }
        }
        self.lost = true;
    }

    fn item(&mut self, content: &mut Content, depth: usize) -> Parsed<()> {
        let name = self.item_name()?;
        if self.take(TokenKind::Equals).is_some() {
            content.attributes.push(Attribute { name, value: self.expression()? });
        } else {
            content.blocks.push(self.block(name, depth)?);
        }
        self.end_of_item()
    }

    fn item_name(&mut self) -> Parsed<Spanned<Arc<str>>> {
        let token = self.peek();
        match token.kind {
            TokenKind::Name => {
                self.advance();
                Ok(self.name(token))
            }
            TokenKind::Open(Bracket::Quote) if self.dialect == Dialect::Lenient => self.quoted_label(),
            TokenKind::Open(Bracket::Quote) => Err(Diagnostic::error("Invalid argument name")
                .at(&self.span(token))
                .detail("The name of an argument or a block type is not quoted.")
                .hint("Remove the quotes. For a map, put = before its opening brace.")),
            _ => Err(self.expected(
                "an argument or a block",
                "Write NAME = VALUE or TYPE { … }. To spread an expression over lines, put it in parentheses.",
            )),
        }
    }

    fn end_of_item(&mut self) -> Parsed<()> {
        if self.dialect == Dialect::Lenient {
            self.take(TokenKind::Comma);
            return Ok(());
        }
        let hint = match self.peek().kind {
            TokenKind::Newline | TokenKind::End => return Ok(()),
            TokenKind::Comma => "Remove the comma: arguments are separated by line breaks.",
            TokenKind::Close(Bracket::Curly) => "Put the closing brace on a line of its own.",
            _ => "Put each argument and block on a line of its own. Text that is a string needs quotes around it.",
        };
        Err(self.expected("the end of the line", hint))
    }

    fn block(&mut self, type_name: Spanned<Arc<str>>, depth: usize) -> Parsed<Block> {
        let mut labels = Vec::new();
        let open = loop {
            let token = self.peek();
            match token.kind {
                TokenKind::Open(Bracket::Curly) => break self.advance(),
                TokenKind::Open(Bracket::Quote) => labels.push(self.quoted_label()?),
                TokenKind::Name => labels.push(self.item_name()?),
                _ if labels.is_empty() => return Err(neither_argument_nor_block(&type_name)),
                TokenKind::Equals => return Err(self.expected("{", "Remove the equals sign: a block has none.")),
                _ => return Err(self.expected("{", "Open the block on the line of its type and labels.")),
            }
        };
        if depth >= MAX_NESTING {
            return Err(characters::too_deep().at(&self.span(open)).hint("Flatten the blocks."));
        }
        let spans_lines =
            matches!(self.peek().kind, TokenKind::Newline | TokenKind::End | TokenKind::Close(Bracket::Curly));
        let content = if spans_lines || self.dialect == Dialect::Lenient {
            self.items(Some(open), depth + 1)
        } else {
            self.one_line_content(open)?
        };
        Ok(Block { type_name, labels, body: Body::new(content, self.span_from(open)) })
    }

    fn one_line_content(&mut self, open: Token) -> Parsed<Content> {
        const HINT: &str = "A block on one line holds one argument at most. Start a new line after its opening brace.";
        let name = self.item_name()?;
        self.expect(TokenKind::Equals, "=", HINT)?;
        let attribute = Attribute { name, value: self.expression()? };
        self.expect_close(open, Bracket::Curly, "}", HINT)?;
        Ok(Content { attributes: vec![attribute], blocks: Vec::new() })
    }

    fn quoted_label(&mut self) -> Parsed<Spanned<Arc<str>>> {
        let open = self.advance();
        let text = self.take(TokenKind::Text).map(|token| self.unescape(token, true)).unwrap_or_default();
        self.expect(
            TokenKind::Close(Bracket::Quote),
            "the end of the label",
            "A label is plain text, with no ${ or %{.",
        )?;
        Ok(Spanned { value: text.into(), span: self.span_from(open) })
    }
}

fn neither_argument_nor_block(name: &Spanned<Arc<str>>) -> Diagnostic {
    Diagnostic::error("Argument or block definition required")
        .at(&name.span)
        .detail(format!("{:?} is followed by neither = nor {{ on its line.", name.value))
        .hint(format!("Write {0} = VALUE for an argument, or {0} {{ for a block.", name.value))
}
