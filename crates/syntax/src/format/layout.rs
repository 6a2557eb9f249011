//! Indentation, and the alignment of equals signs and comments on neighbouring lines.

use unicode_segmentation::UnicodeSegmentation;

use super::{Word, spacing};
use crate::native::{Bracket, TokenKind};

/// A heredoc's text and a block comment do not end a line, so one of these may cover several in the file.
struct Line<'w, 'a> {
    words: &'w mut [Word<'a>],
    /// The position of the `=` of a value that ends on this line.
    equals: Option<usize>,
    /// The position of a comment that follows code and ends the line.
    comment: Option<usize>,
}

/// The last word is `End`, which keeps the spaces before it.
pub(super) fn lay_out(mut words: Vec<Word>) -> String {
    let before_end = words.len() - 1;
    let mut lines: Vec<Line> = words[..before_end]
        .split_inclusive_mut(|word| matches!(word.kind, TokenKind::Newline | TokenKind::LineComment))
        .map(Line::new)
        .collect();

    let mut indents = Indents::default();
    for line in &mut lines {
        let level = indents.level_of_line(line.brackets_opened());
        line.words[0].spaces = if line.words[0].kind == TokenKind::Newline { 0 } else { 2 * level };
        line.space_words();
    }
    align(&mut lines, |line| line.equals);
    align(&mut lines, |line| line.comment);

    let mut text = String::with_capacity(words.iter().map(|word| word.spaces + word.text.len()).sum());
    for word in &words {
        text.extend(std::iter::repeat_n(' ', word.spaces));
        text.push_str(&word.text);
    }
    text
}

impl<'w, 'a> Line<'w, 'a> {
    fn new(words: &'w mut [Word<'a>]) -> Line<'w, 'a> {
        let last = words.len() - 1;
        let comment =
            (last > 0 && matches!(words[last].kind, TokenKind::LineComment | TokenKind::BlockComment)).then_some(last);
        let equals = (1..words.len()).find(|at| words[*at].kind == TokenKind::Equals);
        Line { equals: equals.filter(|at| balance(&words[*at..]) == 0), comment, words }
    }

    /// What follows the opening of a heredoc does not count.
    fn brackets_opened(&self) -> isize {
        let code = &self.words[..self.equals.unwrap_or(self.words.len())];
        balance(code.split(|word| word.kind == TokenKind::Open(Bracket::Heredoc)).next().unwrap_or_default())
    }

    fn space_words(&mut self) {
        for at in 1..self.words.len() {
            let before = at.checked_sub(2).map(|before| self.words[before].kind);
            self.words[at].spaces = usize::from(spacing::is_spaced(before, &self.words[at - 1], &self.words[at]));
        }
    }
}

fn balance(words: &[Word]) -> isize {
    let change = |word: &Word| match word.kind {
        TokenKind::Open(Bracket::Quote | Bracket::Heredoc) | TokenKind::Close(Bracket::Quote | Bracket::Heredoc) => 0,
        TokenKind::Open(_) => 1,
        TokenKind::Close(_) => -1,
        _ => 0,
    };
    words.iter().map(change).sum()
}

/// A line indents those after it by one level, however many brackets it leaves open.
#[derive(Default)]
struct Indents {
    /// For each bracket still open, the level of the lines inside it.
    open: Vec<usize>,
}

impl Indents {
    fn level_of_line(&mut self, brackets_opened: isize) -> usize {
        self.open.truncate(self.open.len().saturating_add_signed(brackets_opened.min(0)));
        let level = self.open.last().copied().unwrap_or(0);
        self.open.extend(std::iter::repeat_n(level + 1, brackets_opened.max(0) as usize));
        level
    }
}

/// Lines up the word at `position` in each run of lines that have one.
fn align(lines: &mut [Line], position: fn(&Line) -> Option<usize>) {
    for run in lines.split_mut(|line| position(line).is_none()) {
        let places: Vec<(usize, usize)> =
            run.iter().filter_map(|line| position(line).map(|at| (at, width(&line.words[..at])))).collect();
        let widest = places.iter().map(|(_, width)| *width).max().unwrap_or(0);
        for (line, (at, width)) in run.iter_mut().zip(places) {
            line.words[at].spaces = widest - width + 1;
        }
    }
}

fn width(words: &[Word]) -> usize {
    let columns =
        |text: &str| if text.is_ascii() && !text.contains('\r') { text.len() } else { text.graphemes(true).count() };
    words.iter().map(|word| word.spaces + columns(&word.text)).sum()
}
