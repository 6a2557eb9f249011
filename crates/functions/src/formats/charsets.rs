//! Text in encodings other than UTF-8, by IANA name.
//!
//! `encoding_rs` follows the web's rules, where "latin1" means Windows-1252 and nothing is written as UTF-16, so those
//! are handled here, and its loose labels are never consulted for a name that the user gave.

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};
use terrane_eval::{Call, CallError};
use terrane_value::Type;

use super::base64;
use crate::Library;
use crate::arguments::{Arguments, CallResult, function, string};

/// Each line holds the names of one encoding. The first is also its name on the web, unless `Charset::named` says more.
const NAMES: &str = "\
utf-8
utf-16
utf-16be
utf-16le
us-ascii us iso646-us iso-ir-6 ansi_x3.4-1968 ansi_x3.4-1986 iso_646.irv:1991 ibm367 cp367 csascii
iso-8859-1 iso_8859-1 iso_8859-1:1987 iso-ir-100 latin1 l1 ibm819 cp819 csisolatin1
iso-8859-2 iso_8859-2 iso_8859-2:1987 iso-ir-101 latin2 l2 csisolatin2
iso-8859-3 iso_8859-3 iso_8859-3:1988 iso-ir-109 latin3 l3 csisolatin3
iso-8859-4 iso_8859-4 iso_8859-4:1988 iso-ir-110 latin4 l4 csisolatin4
iso-8859-5 iso_8859-5 iso_8859-5:1988 iso-ir-144 cyrillic csisolatincyrillic
iso-8859-6 iso_8859-6 iso_8859-6:1987 iso-ir-127 arabic ecma-114 asmo-708 csisolatinarabic
iso-8859-7 iso_8859-7 iso_8859-7:1987 iso-ir-126 greek greek8 ecma-118 elot_928 csisolatingreek
iso-8859-8 iso_8859-8 iso_8859-8:1988 iso-ir-138 hebrew csisolatinhebrew
iso-8859-9 iso_8859-9 iso_8859-9:1989 iso-ir-148 latin5 l5 csisolatin5
iso-8859-10 iso_8859-10:1992 iso-ir-157 latin6 l6 csisolatin6
iso-8859-13
iso-8859-14 iso_8859-14 iso_8859-14:1998 iso-ir-199 latin8 l8 iso-celtic
iso-8859-15 iso_8859-15 latin-9
iso-8859-16 iso_8859-16 iso_8859-16:2001 iso-ir-226 latin10 l10
windows-874
windows-1250
windows-1251
windows-1252
windows-1253
windows-1254
windows-1255
windows-1256
windows-1257
windows-1258
ibm866 cp866 866
koi8-r
koi8-u
macintosh mac
shift_jis ms_kanji
euc-jp
iso-2022-jp
euc-kr
gbk cp936 ms936 windows-936
gb18030
big5";

pub fn define(library: &mut Library) {
    library.add(
        "textencodebase64",
        "Writes a string in a character encoding, and gives the bytes in Base64.",
        function([string("string"), string("encoding")], Type::String, |call| {
            let bytes = charset(call)?.encode(call.text(0));
            let bytes = bytes.ok_or_else(|| CallError::argument(0, "it has characters that the encoding lacks"))?;
            Ok(base64::encode(bytes).into())
        }),
    );
    library.add(
        "textdecodebase64",
        "Decodes Base64, and reads the bytes in a character encoding.",
        function([string("source"), string("encoding")], Type::String, |call| {
            let (charset, bytes) = (charset(call)?, base64::decode(call.text(0)));
            let text = charset.decode(&bytes.map_err(|problem| CallError::argument(0, problem))?);
            let text = text.filter(|text| !text.contains(char::REPLACEMENT_CHARACTER));
            Ok(text.ok_or_else(|| CallError::argument(0, "it has bytes that the encoding does not define"))?.into())
        }),
    );
}

fn charset(call: &Call) -> CallResult<Charset> {
    Charset::named(call.text(1)).ok_or_else(|| {
        CallError::argument(1, "this encoding is not supported; use an IANA name such as UTF-16LE or windows-1252")
    })
}

#[derive(Clone, Copy)]
enum Charset {
    /// Big-endian after a byte order mark, and read in whichever order a mark says.
    Utf16,
    Utf16In(&'static Encoding),
    /// Each byte up to this one is the character with the same number.
    Direct(u8),
    /// Latin-1 with six Turkish letters.
    Latin5,
    Web(&'static Encoding),
}

const LATIN_5: [(u8, char); 6] = [(0xd0, 'Ğ'), (0xdd, 'İ'), (0xde, 'Ş'), (0xf0, 'ğ'), (0xfd, 'ı'), (0xfe, 'ş')];

fn latin_5(byte: u8) -> char {
    LATIN_5.iter().find(|(own, _)| *own == byte).map_or(byte.into(), |(_, letter)| *letter)
}

/// The web fills the gaps in Windows code pages with control characters.
fn is_gap(encoding: &'static Encoding, text: &str) -> bool {
    encoding.name().starts_with("windows-") && text.contains(|character| ('\u{80}'..='\u{9f}').contains(&character))
}

impl Charset {
    fn named(name: &str) -> Option<Self> {
        let name = name.trim().to_ascii_lowercase();
        // IANA also calls each one "cs" and its name without punctuation.
        let is_named = |known: &str| known == name || name.strip_prefix("cs") == Some(&known.replace(['-', '_'], ""));
        let line = NAMES.lines().find(|line| line.split(' ').any(is_named))?;
        Some(match line.split(' ').next()? {
            "utf-16" => Self::Utf16,
            "utf-16be" => Self::Utf16In(UTF_16BE),
            "utf-16le" => Self::Utf16In(UTF_16LE),
            "us-ascii" => Self::Direct(0x7f),
            "iso-8859-1" => Self::Direct(0xff),
            "iso-8859-9" => Self::Latin5,
            label => Self::Web(Encoding::for_label(label.as_bytes())?),
        })
    }

    fn encode(self, text: &str) -> Option<Vec<u8>> {
        match self {
            Self::Utf16 => Self::Utf16In(UTF_16BE).encode(&format!("\u{feff}{text}")),
            Self::Utf16In(order) => {
                let bytes = if order == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
                Some(text.encode_utf16().flat_map(bytes).collect())
            }
            Self::Direct(last) => text.chars().map(|c| u8::try_from(c).ok().filter(|byte| *byte <= last)).collect(),
            Self::Latin5 => text.chars().map(|c| (0..=u8::MAX).find(|byte| latin_5(*byte) == c)).collect(),
            Self::Web(encoding) => {
                let (bytes, _, is_lossy) = encoding.encode(text);
                (!is_lossy && !is_gap(encoding, text)).then(|| bytes.into_owned())
            }
        }
    }

    fn decode(self, bytes: &[u8]) -> Option<String> {
        match self {
            Self::Utf16 => match bytes {
                [0xff, 0xfe, rest @ ..] => Self::Utf16In(UTF_16LE).decode(rest),
                [0xfe, 0xff, rest @ ..] | rest => Self::Utf16In(UTF_16BE).decode(rest),
            },
            Self::Direct(last) => bytes.iter().map(|byte| (*byte <= last).then_some(char::from(*byte))).collect(),
            Self::Latin5 => Some(bytes.iter().copied().map(latin_5).collect()),
            Self::Utf16In(encoding) | Self::Web(encoding) => {
                let text = encoding.decode_without_bom_handling_and_without_replacement(bytes)?;
                (!is_gap(encoding, &text)).then(|| text.into_owned())
            }
        }
    }
}
