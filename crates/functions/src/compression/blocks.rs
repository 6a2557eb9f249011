//! Writing DEFLATE blocks (RFC 1951), each in whichever of the three forms is smallest.

use super::huffman::Code;
use super::matching::Token;

const END_OF_BLOCK: usize = 256;
const LENGTH_CODE_ORDER: [usize; 19] = [16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15];

/// A symbol, and the extra bits that follow its code.
#[derive(Clone, Copy)]
struct Symbol {
    number: usize,
    extra: (usize, u32),
}

impl Symbol {
    fn plain(number: usize) -> Self {
        Self { number, extra: (0, 0) }
    }

    /// Lengths and distances are both coded as a float is: by magnitude and a few leading bits, then the rest.
    fn ranged(value: usize, leading_bits: u32) -> Self {
        let width = value.checked_ilog2().unwrap_or(0).saturating_sub(leading_bits);
        Self { number: ((width as usize) << leading_bits) + (value >> width), extra: (value % (1 << width), width) }
    }

    /// The literal or length, and the distance if there is one.
    fn of(token: &Token) -> (Self, Option<Self>) {
        match *token {
            Token::Literal(byte) => (Self::plain(byte.into()), None),
            Token::Repeat { length, distance } => {
                let length = if length == 258 { Self::plain(28) } else { Self::ranged(length - 3, 2) };
                (Self { number: END_OF_BLOCK + 1 + length.number, ..length }, Some(Self::ranged(distance - 1, 1)))
            }
        }
    }
}

/// How often each symbol occurs, up to the last that does, and the total of their extra bits.
fn tally(symbols: impl Iterator<Item = Symbol>) -> (Vec<usize>, usize) {
    let (mut counts, mut extra_bits) = (Vec::new(), 0);
    for symbol in symbols {
        counts.resize(counts.len().max(symbol.number + 1), 0);
        counts[symbol.number] += 1;
        extra_bits += symbol.extra.1 as usize;
    }
    (counts, extra_bits)
}

fn fixed_codes() -> [Code; 2] {
    let literal_length = |symbol| match symbol {
        144..=255 => 9,
        256..=279 => 7,
        _ => 8,
    };
    [Code::from_lengths((0..288).map(literal_length).collect()), Code::from_lengths(vec![5; 30])]
}

/// The part of a dynamic block that describes its two codes.
struct Description {
    runs: Vec<Symbol>,
    code: Code,
    /// The lengths of `code`, in the order that they are sent.
    sent_lengths: Vec<u8>,
    size: usize,
}

impl Description {
    fn of([literals, distances]: &[Code; 2]) -> Self {
        let mut runs = Vec::new();
        for run in [&literals.lengths[..], &distances.lengths[..]].concat().chunk_by(|a, b| a == b) {
            push_run(&mut runs, run[0].into(), run.len());
        }
        let (counts, extra_bits) = tally(runs.iter().copied());
        let code = Code::optimal(&counts, 7);
        let mut sent_lengths = LENGTH_CODE_ORDER.map(|symbol| code.lengths.get(symbol).copied().unwrap_or(0)).to_vec();
        while sent_lengths.len() > 4 && sent_lengths.pop_if(|length| *length == 0).is_some() {}
        let size = 5 + 5 + 4 + 3 * sent_lengths.len() + code.cost(&counts) + extra_bits;
        Self { runs, code, sent_lengths, size }
    }
}

fn push_run(runs: &mut Vec<Symbol>, length: usize, mut count: usize) {
    let repeats: &[_] = if length == 0 { &[(18, 11, 138, 7), (17, 3, 10, 3)] } else { &[(16, 3, 6, 2)] };
    if length != 0 {
        runs.push(Symbol::plain(length));
        count -= 1;
    }
    for &(number, fewest, most, width) in repeats {
        while count >= fewest {
            runs.push(Symbol { number, extra: (count.min(most) - fewest, width) });
            count -= count.min(most);
        }
    }
    runs.extend(std::iter::repeat_n(Symbol::plain(length), count));
}

pub struct BlockWriter {
    out: Vec<u8>,
    pending: usize,
    pending_width: u32,
}

impl BlockWriter {
    pub fn after(out: Vec<u8>) -> Self {
        Self { out, pending: 0, pending_width: 0 }
    }

    /// Terraform flushes and then closes, and each leaves an empty stored block.
    pub fn finish(mut self) -> Vec<u8> {
        self.stored(0b000, &[]);
        self.stored(0b001, &[]);
        self.out
    }

    pub fn block(&mut self, tokens: &[Token], plain: Option<&[u8]>) {
        let symbols: Vec<_> = tokens.iter().map(Symbol::of).chain([(Symbol::plain(END_OF_BLOCK), None)]).collect();
        let (literal_counts, length_bits) = tally(symbols.iter().map(|(literal, _)| *literal));
        let (mut distance_counts, distance_bits) = tally(symbols.iter().filter_map(|(_, distance)| *distance));
        if distance_counts.is_empty() {
            distance_counts.push(1);
        }
        let size = |[literals, distances]: &[Code; 2]| {
            3 + literals.cost(&literal_counts) + distances.cost(&distance_counts) + length_bits + distance_bits
        };
        let (fixed, own) = (fixed_codes(), [Code::optimal(&literal_counts, 15), Code::optimal(&distance_counts, 15)]);
        let description = Description::of(&own);
        let (fixed_size, own_size) = (size(&fixed), size(&own) + description.size);

        match plain.filter(|plain| plain.len() <= u16::MAX.into()) {
            Some(plain) if (plain.len() + 5) * 8 < fixed_size.min(own_size) => self.stored(0b000, plain),
            _ if own_size < fixed_size => {
                self.bits((0b100, 3));
                self.describe(&own, &description);
                self.symbols(&own, &symbols);
            }
            _ => {
                self.bits((0b010, 3));
                self.symbols(&fixed, &symbols);
            }
        }
    }

    fn bits(&mut self, (value, width): (usize, u32)) {
        self.pending |= value << self.pending_width;
        self.pending_width += width;
        while self.pending_width >= 8 {
            self.out.push(self.pending as u8);
            self.pending >>= 8;
            self.pending_width -= 8;
        }
    }

    fn symbol(&mut self, code: &Code, symbol: Symbol) {
        self.bits(code.of(symbol.number));
        self.bits(symbol.extra);
    }

    fn symbols(&mut self, [literals, distances]: &[Code; 2], symbols: &[(Symbol, Option<Symbol>)]) {
        for (literal, distance) in symbols {
            self.symbol(literals, *literal);
            if let Some(distance) = &distance {
                self.symbol(distances, *distance);
            }
        }
    }

    fn describe(&mut self, [literals, distances]: &[Code; 2], description: &Description) {
        self.bits((literals.lengths.len() - 257, 5));
        self.bits((distances.lengths.len() - 1, 5));
        self.bits((description.sent_lengths.len() - 4, 4));
        for length in &description.sent_lengths {
            self.bits(((*length).into(), 3));
        }
        for run in &description.runs {
            self.symbol(&description.code, *run);
        }
    }

    fn stored(&mut self, header: usize, plain: &[u8]) {
        self.bits((header, 3));
        self.bits((0, (8 - self.pending_width) % 8));
        self.bits((plain.len(), 16));
        self.bits((plain.len() ^ 0xffff, 16));
        self.out.extend(plain);
    }
}
