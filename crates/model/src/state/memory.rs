//! What the last apply was given, as a set of short digests without names. It can only confirm a guess.
//!
//! Its text is `1:SALT:whole:GAPS`, or `partial`. The digests are scaled down to [`ROOM_FOR_EACH`] places for each of
//! them, and `GAPS` are the distances between neighbours, in three letters of base64 each.

use std::sync::Arc;

/// So a digest that is not in the set is taken for one that is once in 65,536 times, whatever the set's size.
const ROOM_FOR_EACH: u64 = 1 << 16;
const LETTERS: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
/// The largest gap that three letters hold. It adds to the next one.
const LONG_GAP: u64 = (1 << 18) - 1;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Memory {
    pub salt: Arc<str>,
    /// The apply was targeted or failed, so a digest may be missing although nothing has changed.
    pub is_partial: bool,
    /// Sorted.
    places: Arc<[u64]>,
}

impl Memory {
    pub fn new(salt: Arc<str>, is_partial: bool, mut digests: Vec<u64>) -> Memory {
        digests.sort_unstable();
        digests.dedup();
        let places = digests.iter().map(|digest| place_of(*digest, digests.len())).collect();
        Memory { salt, is_partial, places }
    }

    pub fn holds(&self, digest: u64) -> bool {
        self.places.binary_search(&place_of(digest, self.places.len())).is_ok()
    }

    pub(super) fn to_text(&self) -> String {
        let mut text = format!("1:{}:{}:", self.salt, if self.is_partial { "partial" } else { "whole" });
        let mut write = |gap: u64| text.extend([12, 6, 0].map(|shift| LETTERS[(gap >> shift) as usize % 64] as char));
        let mut last = 0;
        for &place in self.places.iter() {
            let mut gap = place - last;
            while gap >= LONG_GAP {
                write(LONG_GAP);
                gap -= LONG_GAP;
            }
            write(gap);
            last = place;
        }
        text
    }

    /// `None` if it is damaged, or of another version.
    pub(super) fn from_text(text: &str) -> Option<Memory> {
        let ["1", salt, extent @ ("whole" | "partial"), gaps] = text.split(':').collect::<Vec<_>>()[..] else {
            return None;
        };
        let (gaps, []) = gaps.as_bytes().as_chunks::<3>() else { return None };
        let mut places = Vec::new();
        let mut place = 0;
        for letters in gaps {
            let mut gap = 0;
            for letter in letters {
                gap = gap * 64 + LETTERS.iter().position(|known| known == letter)? as u64;
            }
            place += gap;
            if gap != LONG_GAP {
                places.push(place);
            }
        }
        Some(Memory { salt: salt.into(), is_partial: extent == "partial", places: places.into() })
    }
}

fn place_of(digest: u64, count: usize) -> u64 {
    ((u128::from(digest) * u128::from(count as u64 * ROOM_FOR_EACH)) >> 64) as u64
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Spreads numbers as a hash would.
    fn digest(number: u64) -> u64 {
        let mixed = (number ^ 0x5bd1_e995).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (mixed ^ (mixed >> 31)).wrapping_mul(0xbf58_476d_1ce4_e5b9)
    }

    #[test]
    fn a_memory_holds_its_digests_and_few_others_at_any_size() {
        for count in [0, 1, 2, 50, 5_000] {
            let text = Memory::new("salt".into(), count == 2, (0..count).map(digest).collect()).to_text();
            let memory = Memory::from_text(&text).unwrap();
            assert_eq!((memory.to_text(), memory.is_partial), (text.clone(), count == 2));
            assert!((0..count).all(|number| memory.holds(digest(number))));
            let mistaken = (count..count + 100_000).filter(|number| memory.holds(digest(*number))).count();
            assert!(mistaken < 10, "{mistaken} of {count}");
            assert!(text.len() as f64 <= 20.0 + 3.2 * count as f64, "{} for {count}", text.len());
        }
    }

    #[test]
    fn a_damaged_or_later_memory_is_none() {
        for text in ["", "2:s:whole:AAA", "1:s:some:AAA", "1:s:whole:AA", "1:s:whole:A*A", "1:s:whole:AAA:"] {
            assert_eq!(Memory::from_text(text), None, "{text}");
        }
    }
}
