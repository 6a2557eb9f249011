//! Fits pieces of text into one comment. What matters least is dropped first, and counted.

use std::collections::BTreeMap;

use terrane_diagnostic::counted;

use super::{fence_length, fenced};

/// GitHub takes this many characters. No way to count them gives more than there are bytes.
pub const MOST_BYTES: usize = 65_536;
/// For the titles of all the topics, and the paragraph on what was dropped.
const FRAME_BYTES: usize = 1_200;
/// In a comment that is too long, no piece may take the room of many.
const PIECE_BYTES: usize = 4_000;

/// In the order in which they are printed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Topic {
    Errors,
    Losses,
    Warnings,
    Roots,
    OtherChanges,
    Notes,
    FurtherPlaces,
    DiffsOfLosses,
    Diffs,
}

/// The order in which topics get room, and how much. A flood of one grave topic leaves some to the others.
const TURNS: [(Topic, usize); 14] = [
    (Topic::Errors, 12_000),
    (Topic::Warnings, 12_000),
    (Topic::Roots, 4_000),
    (Topic::Losses, MOST_BYTES),
    (Topic::Errors, MOST_BYTES),
    (Topic::Warnings, MOST_BYTES),
    (Topic::Notes, 4_000),
    (Topic::DiffsOfLosses, 12_000),
    (Topic::OtherChanges, MOST_BYTES),
    (Topic::Roots, MOST_BYTES),
    (Topic::Notes, MOST_BYTES),
    (Topic::DiffsOfLosses, MOST_BYTES),
    (Topic::Diffs, MOST_BYTES),
    (Topic::FurtherPlaces, MOST_BYTES),
];

impl Topic {
    /// Its title, and the noun for one of its pieces.
    fn words(self) -> (&'static str, &'static str) {
        match self {
            Topic::Errors => ("Errors", "error"),
            Topic::Losses => ("Destroyed or replaced", "destroyed or replaced object"),
            Topic::Warnings => ("Warnings", "warning"),
            Topic::Roots => ("Roots", "root"),
            Topic::OtherChanges => ("Other changes", "other change"),
            Topic::Notes => ("Notes", "note"),
            Topic::FurtherPlaces => ("Further places", "further place"),
            Topic::DiffsOfLosses => ("Diffs of what is destroyed or replaced", "destroy or replace diff"),
            Topic::Diffs => ("Other diffs", "other diff"),
        }
    }

    fn framed(self, title: &str, text: &str) -> String {
        match self {
            Topic::Losses | Topic::OtherChanges => format!("\n#### {title}\n\n{}", fenced("diff", text)),
            Topic::FurtherPlaces | Topic::DiffsOfLosses | Topic::Diffs => {
                format!("\n<details><summary>{title}</summary>\n\n{}\n</details>\n", fenced("text", text))
            }
            _ => format!("\n#### {title}\n\n{}", fenced("text", text)),
        }
    }
}

pub struct Comment {
    opening: String,
    topics: BTreeMap<Topic, Pieces>,
}

/// Those of one topic, of which the first few are kept.
#[derive(Default)]
struct Pieces {
    all: Vec<String>,
    kept: usize,
    kept_bytes: usize,
    fence: usize,
}

impl Comment {
    pub fn new(opening: String) -> Comment {
        Comment { opening, topics: BTreeMap::new() }
    }

    /// Within a topic, what is added first matters most.
    pub fn add(&mut self, topic: Topic, piece: String) {
        self.topics.entry(topic).or_default().all.push(piece);
    }

    pub fn fitted(mut self) -> String {
        let whole = self.text(|pieces| pieces.all.len());
        if whole.len() <= MOST_BYTES {
            return whole;
        }
        self.topics.values_mut().flat_map(|pieces| &mut pieces.all).for_each(shorten);
        let mut room = MOST_BYTES.saturating_sub(self.opening.len() + FRAME_BYTES);
        for (topic, share) in TURNS {
            let Some(pieces) = self.topics.get_mut(&topic) else { continue };
            let is_whole = pieces.keep_within(share, &mut room);
            if !is_whole && share == MOST_BYTES {
                break;
            }
        }
        self.text(|pieces| pieces.kept) + &self.what_was_dropped()
    }

    fn text(&self, shown: impl Fn(&Pieces) -> usize) -> String {
        let mut text = self.opening.clone();
        for (topic, pieces) in self.topics.iter().filter(|(_, pieces)| shown(pieces) > 0) {
            text += &topic.framed(self.words(*topic).0, &pieces.all[..shown(pieces)].concat());
        }
        text
    }

    /// Without losses, there is nothing for the rest to be other than.
    fn words(&self, topic: Topic) -> (&'static str, &'static str) {
        match (topic, self.topics.contains_key(&Topic::Losses)) {
            (Topic::OtherChanges, false) => ("Changes", "change"),
            (Topic::Diffs, false) => ("Diffs", "diff"),
            _ => topic.words(),
        }
    }

    fn what_was_dropped(&self) -> String {
        let mut dropped = Vec::new();
        for (topic, pieces) in self.topics.iter().filter(|(_, pieces)| pieces.kept < pieces.all.len()) {
            let all = counted(pieces.all.len(), self.words(*topic).1);
            dropped.push(format!("{} of {all}", pieces.all.len() - pieces.kept));
        }
        let dropped = if dropped.is_empty() { "the ends of the longest parts".into() } else { dropped.join(", ") };
        format!("\n**Left out to fit a comment: {dropped}.** `terrane show -html` has everything.\n")
    }
}

impl Pieces {
    /// Keeps more of them, while they fit both the topic's `share` and the `room`. Gives whether all are kept.
    fn keep_within(&mut self, share: usize, room: &mut usize) -> bool {
        for piece in &self.all[self.kept..] {
            let fence = self.fence.max(fence_length(piece));
            let cost = piece.len() + 2 * (fence - self.fence);
            if cost > *room || self.kept_bytes + cost > share {
                return false;
            }
            *room -= cost;
            (self.kept, self.kept_bytes, self.fence) = (self.kept + 1, self.kept_bytes + cost, fence);
        }
        true
    }
}

fn shorten(piece: &mut String) {
    if piece.len() > PIECE_BYTES {
        let end = piece.floor_char_boundary(PIECE_BYTES);
        let left_out = counted(piece[end..].lines().count(), "line");
        piece.truncate(end);
        put!(piece, "…\n  # (cut short to fit a comment, by {left_out})\n");
    }
}
