//! `base64gzip` and `base64gunzip`.
//!
//! Many DEFLATE streams decode to the same text, but only one equals what is already in people's state, and any other
//! would replace their servers. So the compressor is ours, and makes each choice as Go's does at its default level.

mod blocks;
mod huffman;
mod matching;

use std::io::Read;

use terrane_value::limits;

use crate::Library;
use crate::arguments::{string, string_function};
use crate::formats::base64;
use crate::unfit::Unfit;

/// Deflate, no flags, no time, unknown system.
const HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff];

pub fn define(library: &mut Library) {
    library.add(
        "base64gzip",
        "Compresses a string with gzip, and gives the bytes in Base64.",
        string_function(string("str"), |text| Ok(base64::encode(gzip(text.as_bytes())))),
    );
    library.add(
        "base64gunzip",
        "Decodes Base64, and decompresses it with gzip.",
        string_function(string("str"), gunzip),
    );
}

fn gzip(data: &[u8]) -> Vec<u8> {
    let mut writer = blocks::BlockWriter::after(HEADER.to_vec());
    matching::find_blocks(data, &mut |tokens, plain| writer.block(tokens, plain));
    let mut out = writer.finish();
    out.extend(crc32fast::hash(data).to_le_bytes());
    out.extend((data.len() as u32).to_le_bytes());
    out
}

fn gunzip(text: &str) -> Result<String, Unfit> {
    let (compressed, mut plain) = (base64::decode(text)?, Vec::new());
    let mut decoder = flate2::read::MultiGzDecoder::new(&compressed[..]).take(limits::MAX_STRING_BYTES as u64 + 1);
    decoder.read_to_end(&mut plain).map_err(|error| Unfit::new(format!("it is not valid gzip data: {error}")))?;
    limits::check_string_length(plain.len()).map_err(Unfit::new)?;
    base64::decoded_text(plain)
}
