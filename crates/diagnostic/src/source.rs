//! Named texts, and the spans that point into them.

use std::fmt;
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use crate::Diagnostic;

pub const MAX_FILE_BYTES: usize = 256 << 20;

/// The bytes of a file that is within the size limit.
pub fn read_file(path: &Path) -> Result<Vec<u8>, Diagnostic> {
    let name = path.to_string_lossy();
    let unreadable = |error: std::io::Error| {
        Diagnostic::error(format!("Cannot read {name}"))
            .detail(format!("{error}."))
            .hint("Check the path and the file's permissions.")
    };
    if std::fs::metadata(path).map_err(unreadable)?.len() > MAX_FILE_BYTES as u64 {
        return Err(Diagnostic::error(format!("{name} is too large"))
            .at(&Source::new(name.as_ref(), "").span(0..0))
            .detail("The limit for one file is 256 MiB.")
            .hint("Split it into several files."));
    }
    std::fs::read(path).map_err(unreadable)
}

/// A named text: a file, a flag's value or a console line.
pub struct Source {
    name: String,
    text: String,
    damaged: bool,
    line_starts: OnceLock<Vec<usize>>,
    /// Which parts are secret is known only once other files have been read, so it is noted later.
    secrets: Mutex<Vec<Range<usize>>>,
}

impl Source {
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Arc<Source> {
        Source::from_parts(name.into(), text.into(), false)
    }

    /// Decodes UTF-8, or what a byte order mark announces. Bytes that are not text become U+FFFD.
    pub fn decode(name: impl Into<String>, bytes: &[u8]) -> Arc<Source> {
        let (text, _, damaged) = encoding_rs::UTF_8.decode(bytes);
        Source::from_parts(name.into(), text.into_owned(), damaged)
    }

    fn from_parts(name: String, text: String, damaged: bool) -> Arc<Source> {
        Arc::new(Source { name, text, damaged, line_starts: OnceLock::new(), secrets: Mutex::default() })
    }

    /// Reads and decodes a file, which is then named by `path` as given.
    pub fn read(path: &Path) -> Result<Arc<Source>, Diagnostic> {
        Ok(Source::decode(path.to_string_lossy(), &read_file(path)?))
    }

    /// The same text with the same secrets, as it is named from another folder.
    pub fn renamed(&self, name: String) -> Arc<Source> {
        let renamed = Source::from_parts(name, self.text.clone(), self.damaged);
        *renamed.secrets.lock().unwrap_or_else(PoisonError::into_inner) = self.secrets();
        renamed
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Whether decoding replaced bytes that were not text.
    pub fn is_damaged(&self) -> bool {
        self.damaged
    }

    /// The bytes that no message may quote, in order of their starts. They may overlap.
    pub fn secrets(&self) -> Vec<Range<usize>> {
        let mut secrets = self.secrets.lock().unwrap_or_else(PoisonError::into_inner).clone();
        secrets.sort_by_key(|secret| secret.start);
        secrets
    }

    pub fn span(self: &Arc<Self>, bytes: Range<usize>) -> Span {
        Span { source: self.clone(), start: bytes.start as u32, end: bytes.end as u32 }
    }

    pub fn position(&self, byte: usize) -> Position {
        let byte = self.text.floor_char_boundary(byte);
        let line = self.line_starts().partition_point(|start| *start <= byte);
        let column = self.text[self.line_starts()[line - 1]..byte].chars().count() + 1;
        Position { line, column, byte }
    }

    /// The bytes of a line, counted from 1, without its ending.
    pub fn line_range(&self, line: usize) -> Option<Range<usize>> {
        let start = *self.line_starts().get(line.checked_sub(1)?)?;
        Some(start..start + self.text[start..].lines().next().map_or(0, str::len))
    }

    fn line_starts(&self) -> &[usize] {
        self.line_starts
            .get_or_init(|| std::iter::once(0).chain(self.text.match_indices('\n').map(|(at, _)| at + 1)).collect())
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

/// Lines and columns count from 1, bytes from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pub line: usize,
    pub column: usize,
    pub byte: usize,
}

/// A stretch of a source. It holds the source, so a diagnostic can always quote it.
#[derive(Clone)]
pub struct Span {
    source: Arc<Source>,
    start: u32,
    end: u32,
}

impl Span {
    pub fn source(&self) -> &Arc<Source> {
        &self.source
    }

    pub fn bytes(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub fn text(&self) -> &str {
        self.source.text.get(self.bytes()).unwrap_or_default()
    }

    /// Keeps this stretch out of every line that a diagnostic quotes.
    pub fn conceal(&self) {
        self.source.secrets.lock().unwrap_or_else(PoisonError::into_inner).push(self.bytes());
    }

    pub fn start(&self) -> Position {
        self.source.position(self.start as usize)
    }

    pub fn end(&self) -> Position {
        self.source.position(self.end as usize)
    }

    /// From the start of this span to the end of a later one in the same source.
    pub fn to(&self, last: &Span) -> Span {
        Span { source: self.source.clone(), start: self.start, end: last.end.max(self.end) }
    }
}

impl PartialEq for Span {
    fn eq(&self, other: &Span) -> bool {
        (self.start, self.end) == (other.start, other.end) && self.source.name == other.source.name
    }
}

impl Eq for Span {}

/// As in prose: `main.tf line 3`.
impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} line {}", self.source.name, self.start().line)
    }
}

impl fmt::Debug for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Spanned<T> {
    pub value: T,
    pub span: Span,
}

#[cfg(test)]
mod tests {
    use super::Source;

    #[test]
    fn a_byte_order_mark_picks_the_encoding() {
        for bytes in [&b"a\xc3\xa9"[..], b"\xef\xbb\xbfa\xc3\xa9", b"\xff\xfea\0\xe9\0", b"\xfe\xff\0a\0\xe9"] {
            let source = Source::decode("f", bytes);
            assert_eq!((source.text(), source.is_damaged()), ("aé", false), "{bytes:?}");
        }
        assert!(Source::decode("f", b"a\xe9").is_damaged());
    }

    #[test]
    fn positions_count_characters_and_lines_drop_their_ending() {
        let source = Source::new("f", "a\r\né = 1\n");
        let position = source.position(6);
        assert_eq!((position.line, position.column), (2, 3));
        assert_eq!([1, 2, 3, 4].map(|line| source.line_range(line)), [Some(0..1), Some(3..9), Some(10..10), None]);
    }
}
