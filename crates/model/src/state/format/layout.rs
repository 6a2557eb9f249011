//! White space in JSON that is known to be valid. Numbers and the order of members stay as they are.

/// Laid out as Go does it: two spaces a level, HTML's characters escaped, and a final newline.
pub fn indented(json: &str) -> String {
    let mut out = String::with_capacity(json.len() * 2);
    let bytes = json.as_bytes();
    let mut at = 0;
    let mut depth = 0usize;
    while let Some(&byte) = bytes.get(at) {
        let mut end = at + 1;
        match byte {
            b'"' => {
                end = string_end(bytes, at);
                push_escaped(&mut out, &json[at..end]);
            }
            b'{' | b'[' if matches!(bytes.get(end), Some(b'}' | b']')) => {
                end += 1;
                out.push_str(&json[at..end]);
            }
            b'{' | b'[' | b',' => {
                if byte != b',' {
                    depth += 1;
                }
                out.push(byte.into());
                push_line(&mut out, depth);
            }
            b'}' | b']' => {
                depth = depth.saturating_sub(1);
                push_line(&mut out, depth);
                out.push(byte.into());
            }
            b':' => out.push_str(": "),
            _ => out.push(byte.into()),
        }
        at = end;
    }
    out.push('\n');
    out
}

/// Drops all white space between tokens.
pub fn compact(json: &str) -> String {
    let mut out = String::with_capacity(json.len());
    let bytes = json.as_bytes();
    let mut at = 0;
    while let Some(&byte) = bytes.get(at) {
        let end = if byte == b'"' { string_end(bytes, at) } else { at + 1 };
        if !byte.is_ascii_whitespace() {
            out.push_str(&json[at..end]);
        }
        at = end;
    }
    out
}

/// The place after the closing quote of the string that opens at `start`.
fn string_end(bytes: &[u8], start: usize) -> usize {
    let mut at = start + 1;
    while let Some(&byte) = bytes.get(at) {
        match byte {
            b'"' => return at + 1,
            b'\\' => at += 2,
            _ => at += 1,
        }
    }
    bytes.len()
}

fn push_line(out: &mut String, depth: usize) {
    const SPACES: &str = "                                ";
    out.push('\n');
    for _ in 0..depth * 2 / SPACES.len() {
        out.push_str(SPACES);
    }
    out.push_str(&SPACES[..depth * 2 % SPACES.len()]);
}

fn push_escaped(out: &mut String, literal: &str) {
    // 0xE2 starts both line separators.
    if !literal.bytes().any(|byte| matches!(byte, b'<' | b'>' | b'&' | 0xE2)) {
        return out.push_str(literal);
    }
    for character in literal.chars() {
        match character {
            '<' => out.push_str("\\u003c"),
            '>' => out.push_str("\\u003e"),
            '&' => out.push_str("\\u0026"),
            '\u{2028}' => out.push_str("\\u2028"),
            '\u{2029}' => out.push_str("\\u2029"),
            _ => out.push(character),
        }
    }
}
