//! `~/.pgpass`, whose lines are `host:port:database:user:password`.

use std::path::Path;

use terrane_diagnostic::Source;

/// The first four fields of the line that is sought.
pub type Login<'a> = [&'a str; 4];

/// `path` has been located. The error is a clause that says why the file gives no password.
pub fn password_for(path: &Path, login: Login) -> Result<String, String> {
    let name = path.display();
    let Ok(metadata) = std::fs::metadata(path) else { return Err(format!("there is no {name}")) };
    if terrane_os::fs::is_open_to_others(&metadata) {
        return Err(format!("{name} is passed over, since others have access to it: give it mode 600"));
    }
    let source = Source::read(path).map_err(|_| format!("{name} cannot be read"))?;
    find(source.text(), login).ok_or_else(|| format!("{name} has no line for {}", login.join(":")))
}

/// The first line that matches decides.
fn find(text: &str, login: Login) -> Option<String> {
    for line in text.lines().filter(|line| !line.starts_with('#')) {
        let Ok([patterns @ .., password]) = <[String; 5]>::try_from(fields(line)) else { continue };
        if patterns.iter().zip(login).all(|(pattern, wanted)| pattern == "*" || pattern == wanted) {
            return Some(password);
        }
    }
    None
}

/// A backslash makes plain text of the next character.
fn fields(line: &str) -> Vec<String> {
    let mut fields = Vec::new();
    let mut field = String::new();
    let mut characters = line.chars();
    while let Some(character) = characters.next() {
        match character {
            ':' => fields.push(std::mem::take(&mut field)),
            '\\' => field.extend(characters.next()),
            _ => field.push(character),
        }
    }
    fields.push(field);
    fields
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_whole_line_that_matches_gives_the_password() {
        for (text, host, expected) in [
            ("db:5432:state:ann:one\r\n*:*:*:*:two", "db", Some("one")),
            ("other:5432:state:ann:one\n*:*:*:*:two", "db", Some("two")),
            ("db:1:*:*:a\ndb:*:other:*:b\ndb:*:*:bob:c\nd*:*:*:*:d", "db", None),
            ("#db:*:*:*:one\n\ndb:*:*:two\ndb:*:*:*:three:more\ndb:*:*:*: four ", "db", Some(" four ")),
            (r"\:\:1:*:*:*:a\:b\\c", "::1", Some(r"a:b\c")),
        ] {
            assert_eq!(find(text, [host, "5432", "state", "ann"]).as_deref(), expected, "{text}");
        }
    }
}
