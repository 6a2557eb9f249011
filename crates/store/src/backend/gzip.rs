//! Compression, for the backends whose servers take only small values.

use std::io::{self, Read, Write};

use flate2::bufread::GzDecoder;
use flate2::{Compression, GzBuilder};

/// `comment` goes in the header, where no reader of the content sees it.
pub fn compress(bytes: &[u8], comment: Option<&str>) -> io::Result<Vec<u8>> {
    let mut builder = GzBuilder::new();
    if let Some(comment) = comment {
        builder = builder.comment(comment);
    }
    let mut encoder = builder.write(Vec::new(), Compression::default());
    encoder.write_all(bytes)?;
    encoder.finish()
}

/// Bytes that are not gzip stand for themselves. As in Terraform, what follows the end of the stream is ignored.
pub fn expand(bytes: Vec<u8>) -> io::Result<Vec<u8>> {
    if !bytes.starts_with(&[0x1f, 0x8b]) {
        return Ok(bytes);
    }
    let mut expanded = Vec::new();
    GzDecoder::new(bytes.as_slice()).read_to_end(&mut expanded)?;
    Ok(expanded)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stream_may_be_followed_by_anything_but_never_cut_short() {
        let text = b"{\"version\": 4}";
        let packed = compress(text, Some("one")).unwrap();
        assert_eq!(expand([packed.as_slice(), &compress(b"stale", None).unwrap()].concat()).unwrap(), text);
        for length in 2..packed.len() {
            assert!(expand(packed[..length].to_vec()).is_err(), "{length}");
        }
        assert_eq!(expand(text.to_vec()).unwrap(), text);
    }
}
