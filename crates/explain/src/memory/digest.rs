//! The salted digests of items.

use std::fmt::{self, Display, Write};
use std::sync::Arc;

use sha2::{Digest as _, Sha256};
use terrane_config::Config;
use terrane_model::ModulePath;
use terrane_model::state::{Attributes, Resource};

use super::item::Item;
use super::words::Words;

/// Makes the digests of one state.
pub struct Digester<'a> {
    pub config: &'a Config,
    pub salt: Arc<str>,
}

impl Digester<'_> {
    /// The caller adds what the item holds.
    pub fn begin(&self, item: &Item) -> Digest {
        let mut digest = Digest::new(&self.salt);
        if let Some(module) = item.written_in() {
            self.add_folder(&mut digest, &module);
        }
        digest.word(item);
        digest
    }

    pub fn add_folder(&self, digest: &mut Digest, module: &ModulePath) {
        for part in self.config.module(module).iter().flat_map(|module| module.folder.iter()) {
            digest.word(part.display());
        }
    }

    /// Says only that the item was there.
    pub fn mark(&self, item: &Item) -> u64 {
        self.of_word(item, "was there")
    }

    pub fn of_word(&self, item: &Item, word: &str) -> u64 {
        let mut digest = self.begin(item);
        digest.word(word);
        digest.finish()
    }

    /// `item` is the resource's [`Item::Objects`]. The state holds all that this digests in the clear.
    pub fn of_objects(&self, item: &Item, resource: &Resource) -> u64 {
        let mut digest = self.begin(item);
        for (key, instance) in resource.instances.iter() {
            let Some(object) = &instance.current else { continue };
            digest.word(key);
            match &object.attributes {
                Attributes::Json(text) => digest.literal(text),
                Attributes::Flat(_) => digest.word("flat"),
            }
        }
        digest.finish()
    }
}

/// The digest of one item, while it is being made.
pub struct Digest {
    hasher: Sha256,
    pub has_literal: bool,
}

impl Digest {
    fn new(salt: &str) -> Digest {
        Digest { hasher: Sha256::new_with_prefix(salt), has_literal: false }
    }

    pub fn finish(self) -> u64 {
        self.hasher.finalize()[..8].iter().fold(0, |digest, byte| digest << 8 | u64::from(*byte))
    }
}

impl Write for Digest {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.hasher.update(text);
        Ok(())
    }
}

impl Words for Digest {
    fn word(&mut self, word: impl Display) {
        _ = write!(self, "{word}\0");
    }

    fn literal(&mut self, text: &str) {
        self.has_literal = true;
        _ = write!(self, "{}\"{text}", text.len());
    }
}

#[cfg(test)]
mod tests {
    use terrane_diagnostic::Source;

    use super::*;

    fn digest(source: &str) -> u64 {
        let mut digest = Digest::new("salt");
        digest.expression(&terrane_syntax::parse_expression(&Source::new("", source)).unwrap());
        digest.finish()
    }

    #[test]
    fn layout_is_no_edit() {
        for (before, after) in [
            ("[1,2]", "[\r\n  1, # one\r\n  2,\r\n]"),
            ("{a=1}", r#"{ "a" : 1 }"#),
            (r#""${var.a}""#, "(var.a)"),
            ("a.b.0", "a.b[0]"),
        ] {
            assert_eq!(digest(before), digest(after), "{before}");
        }
    }

    #[test]
    fn whatever_may_give_another_value_is_an_edit() {
        let expressions = [
            "1",
            r#""1""#,
            "true",
            r#""true""#,
            "null",
            r#""a b""#,
            r#""a  b""#,
            "[]",
            "{}",
            "[[1], 2]",
            "[[1, 2]]",
            "a + b",
            "a - b",
            "b - a",
            "a - b - c",
            "a - (b - c)",
            "-a",
            "!a",
            "a.b",
            "a[b]",
            r#"a["c"]"#,
            "a[*].b",
            "(a[*]).b",
            "f(a)",
            "f(a...)",
            "g(a)",
            "a ? b : c",
            "a ? c : b",
            "[for x in a : x]",
            "[for x, y in a : x]",
            "[for x in a : x if x]",
            "{for x in a : x => x}",
            "{for x in a : x => x...}",
            r#""${a}-""#,
            r#""-${a}""#,
            r#""%{if a}b%{endif}""#,
            r#""%{if a}%{else}b%{endif}""#,
            r#""%{for x in a}b%{endfor}""#,
        ];
        for (position, expression) in expressions.iter().enumerate() {
            for other in &expressions[..position] {
                assert_ne!(digest(expression), digest(other), "{expression} and {other}");
            }
        }
    }

    /// If this fails, what states remember no longer means what it did.
    #[test]
    fn digests_are_those_of_version_1() {
        let all = r#"[for k, v in a.b[0][c][*].d : { e = -f(v...) + 1 } if k ? true : null == "g${h}"]"#;
        assert_eq!(digest(all), 1_750_363_047_555_234_610);
    }
}
