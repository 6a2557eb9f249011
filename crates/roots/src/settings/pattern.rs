//! A glob over the names of roots.

use globset::{GlobBuilder, GlobMatcher};

/// `*` stays within one folder's name, and `**` crosses folders.
#[derive(Clone)]
pub struct Pattern {
    text: String,
    matcher: GlobMatcher,
}

impl Pattern {
    /// The error is a clause that says what is wrong.
    pub fn new(written: &str) -> Result<Pattern, String> {
        let written = &terrane_os::paths::portable(written.as_ref());
        // A shell completes a folder's name with both.
        let text = written.strip_prefix("./").filter(|rest| !rest.is_empty()).unwrap_or(written).trim_end_matches('/');
        let glob = GlobBuilder::new(text).literal_separator(true).build().map_err(|error| error.kind().to_string())?;
        Ok(Pattern { text: text.to_owned(), matcher: glob.compile_matcher() })
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// The name of a folder stands for each of its workspaces and environments too.
    pub fn matches(&self, folder: &str, variant: Option<&str>) -> bool {
        let is_match = |name: &str| self.text == name || self.matcher.is_match(name);
        is_match(folder) || variant.is_some_and(|variant| is_match(&format!("{folder}@{variant}")))
    }
}

#[cfg(test)]
mod tests {
    use super::Pattern;

    #[test]
    fn a_star_stays_in_one_folder_and_a_folder_stands_for_its_variants() {
        for (pattern, folder, variant, expected) in [
            ("*", "app", None, true),
            ("*", "prod/app", None, false),
            ("**", "prod/app", None, true),
            ("**", ".", None, true),
            ("./prod/app/", "prod/app", None, true),
            ("{dev,prod}/*", "prod/app", None, true),
            ("app", "app", Some("dev"), true),
            ("**/*@prod", "eu/app", Some("prod"), true),
            ("*@prod", "app", Some("dev"), false),
            ("old [2019]", "old [2019]", None, true),
        ] {
            assert_eq!(Pattern::new(pattern).unwrap().matches(folder, variant), expected, "{pattern} {folder}");
        }
    }
}
