//! Prefix codes of limited length.

/// The length and bits of each symbol's code, ready to be written from the low bit.
pub struct Code {
    pub lengths: Vec<u8>,
    bits: Vec<u16>,
}

impl Code {
    /// The canonical code of RFC 1951, section 3.2.2.
    pub fn from_lengths(lengths: Vec<u8>) -> Self {
        let (mut bits, mut next) = (vec![0; lengths.len()], 0u32);
        for length in 1..=15 {
            for symbol in (0..lengths.len()).filter(|symbol| lengths[*symbol] == length) {
                bits[symbol] = (next.reverse_bits() >> (32 - length)) as u16;
                next += 1;
            }
            next *= 2;
        }
        Self { lengths, bits }
    }

    /// The best code for these counts, by package-merge. Among equal weights a package comes before a symbol.
    pub fn optimal(counts: &[usize], longest: usize) -> Self {
        let mut symbols: Vec<usize> = (0..counts.len()).filter(|symbol| counts[*symbol] > 0).collect();
        symbols.sort_by_key(|symbol| counts[*symbol]);
        let mut lengths = vec![0; counts.len()];
        if let [only] = symbols[..] {
            lengths[only] = 1;
        }

        let mut levels: Vec<Vec<(usize, Item)>> = Vec::new();
        for _ in 0..longest.min(symbols.len().saturating_sub(1)) {
            let pairs = levels.last().map_or(&[][..], |below| below.as_chunks::<2>().0);
            let mut level: Vec<_> = pairs.iter().map(|[left, right]| (left.0 + right.0, Item::Package)).collect();
            level.extend(symbols.iter().map(|symbol| (counts[*symbol], Item::Symbol)));
            level.sort();
            levels.push(level);
        }
        let mut taken = 2 * symbols.len().saturating_sub(1);
        for level in levels.iter().rev() {
            let packages = level[..taken].iter().filter(|(_, item)| *item == Item::Package).count();
            for symbol in &symbols[..taken - packages] {
                lengths[*symbol] += 1;
            }
            taken = 2 * packages;
        }
        Self::from_lengths(lengths)
    }

    pub fn of(&self, symbol: usize) -> (usize, u32) {
        (self.bits[symbol].into(), self.lengths[symbol].into())
    }

    /// How many bits symbols with these counts take.
    pub fn cost(&self, counts: &[usize]) -> usize {
        counts.iter().zip(&self.lengths).map(|(count, length)| count * usize::from(*length)).sum()
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Item {
    Package,
    Symbol,
}
