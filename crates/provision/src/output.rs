//! Turns what a command prints into lines, in bounded memory.

use std::collections::VecDeque;
use std::time::Duration;

/// A longer line is passed on in pieces.
const LONGEST_LINE: usize = 64 << 10;
const TAIL_BYTES: usize = 4 << 10;
const TAIL_LINES: usize = 20;
/// After this much silence an unfinished line is shown, since it may be a prompt.
pub const PATIENCE: Duration = Duration::from_millis(100);

/// Shows each line as it arrives, and keeps the last few for an error.
pub struct Lines<'a> {
    show: &'a (dyn Fn(&str) + Sync),
    unfinished: Vec<u8>,
    tail: VecDeque<u8>,
}

impl<'a> Lines<'a> {
    pub fn new(show: &'a (dyn Fn(&str) + Sync)) -> Lines<'a> {
        Lines { show, unfinished: Vec::new(), tail: VecDeque::new() }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.tail.extend(&bytes[bytes.len().saturating_sub(TAIL_BYTES)..]);
        self.tail.drain(..self.tail.len().saturating_sub(TAIL_BYTES));
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            self.unfinished.extend_from_slice(piece);
            if piece.ends_with(b"\n") {
                self.finish();
            } else if self.unfinished.len() >= LONGEST_LINE {
                self.flush();
            }
        }
    }

    /// Shows the unfinished line. It holds back a character whose other bytes are still to come.
    pub fn flush(&mut self) {
        let held_back = self.unfinished.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len());
        self.show_first(self.unfinished.len() - held_back);
    }

    pub fn finish(&mut self) {
        self.show_first(self.unfinished.len());
    }

    fn show_first(&mut self, length: usize) {
        if length > 0 {
            (self.show)(String::from_utf8_lossy(&self.unfinished[..length]).trim_end_matches(['\r', '\n']));
        }
        self.unfinished.drain(..length);
    }

    /// The last few lines.
    pub fn tail(&mut self) -> String {
        let text = String::from_utf8_lossy(self.tail.make_contiguous());
        let lines: Vec<&str> = text.split(['\n', '\r']).filter(|line| !line.trim().is_empty()).collect();
        lines[lines.len().saturating_sub(TAIL_LINES)..].join("\n")
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;

    use super::*;

    fn shown(chunks: impl IntoIterator<Item = impl AsRef<[u8]>>) -> (Vec<String>, String) {
        let seen = Mutex::new(Vec::new());
        let show = |line: &str| seen.lock().unwrap().push(line.to_owned());
        let mut lines = Lines::new(&show);
        for chunk in chunks {
            lines.push(chunk.as_ref());
        }
        lines.finish();
        let tail = lines.tail();
        (seen.into_inner().unwrap(), tail)
    }

    #[test]
    fn lines_are_found_however_they_are_cut_and_the_tail_has_no_blank_ones() {
        let (lines, tail) = shown(["one\r\n\n  tw", "o \r10%\r", "last"]);
        assert_eq!(lines, ["one", "", "  two \r10%\rlast"]);
        assert_eq!(tail, "one\n  two \n10%\nlast");
    }

    #[test]
    fn an_endless_line_comes_in_pieces_of_whole_characters() {
        let text = "€".repeat(100_000);
        let (lines, tail) = shown(text.as_bytes().chunks(1000));
        assert_eq!(lines.concat(), text);
        assert!(lines.iter().all(|line| line.len() < LONGEST_LINE + 1000) && tail.len() < TAIL_BYTES + 8);
    }
}
