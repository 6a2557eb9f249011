//! Base64, of text and of bytes.

use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};

use crate::Library;
use crate::arguments::{string, string_function};
use crate::unfit::Unfit;

const ENGINE: GeneralPurpose =
    GeneralPurpose::new(&STANDARD, GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true));

pub fn define(library: &mut Library) {
    library.add("base64encode", "Encodes a string in Base64.", string_function(string("str"), |text| Ok(encode(text))));
    library.add(
        "base64decode",
        "Decodes Base64 that holds UTF-8 text.",
        string_function(string("str"), |text| decoded_text(decode(text)?)),
    );
}

pub fn encode(bytes: impl AsRef<[u8]>) -> String {
    ENGINE.encode(bytes)
}

/// Line breaks may stand anywhere.
pub fn decode(text: &str) -> Result<Vec<u8>, Unfit> {
    ENGINE.decode(text.replace(['\r', '\n'], "")).map_err(|_| Unfit::new("it is not valid, padded Base64"))
}

pub fn decoded_text(bytes: Vec<u8>) -> Result<String, Unfit> {
    String::from_utf8(bytes).map_err(|_| Unfit::new("the decoded bytes are not UTF-8 text, so no string can hold them"))
}
