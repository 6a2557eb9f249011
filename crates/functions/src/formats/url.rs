//! Escaping for the query of a URL.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::base64::decoded_text;
use crate::Library;
use crate::arguments::{string, string_function};
use crate::unfit::Unfit;

/// Spaces are left for a second step, which makes them `+`.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~').remove(b' ');

pub fn define(library: &mut Library) {
    library.add(
        "urlencode",
        "Escapes a string for the query of a URL.",
        string_function(string("str"), |text| Ok(utf8_percent_encode(text, ESCAPED).to_string().replace(' ', "+"))),
    );
    library.add("urldecode", "Undoes the escaping in the query of a URL.", string_function(string("str"), decode));
}

fn decode(text: &str) -> Result<String, Unfit> {
    let starts_with_byte = |after: &str| after.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2;
    if !text.split('%').skip(1).all(starts_with_byte) {
        return Err(Unfit::new("every % must be followed by two hexadecimal digits"));
    }
    decoded_text(percent_decode_str(&text.replace('+', " ")).collect())
}
