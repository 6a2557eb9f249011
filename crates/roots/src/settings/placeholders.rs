//! Fills `{root}`, `{environment}` and `{1}` into a setting.

/// What the placeholders stand for in the settings of one root.
pub struct Placeholders<'a> {
    /// From the folder of the settings file.
    pub folder: &'a str,
    pub variant: Option<&'a str>,
}

impl Placeholders<'_> {
    /// `{{` and `}}` stand for braces. The error is a sentence.
    pub fn fill(&self, text: &str) -> Result<String, String> {
        let mut filled = String::new();
        let mut rest = text;
        while let Some((plain, after)) = rest.split_once('{') {
            filled += &plain.replace("}}", "}");
            if let Some(after) = after.strip_prefix('{') {
                filled.push('{');
                rest = after;
                continue;
            }
            let (name, after) = after.split_once('}').ok_or("A placeholder has no closing brace.")?;
            filled += self.value(name)?;
            rest = after;
        }
        Ok(filled + &rest.replace("}}", "}"))
    }

    fn value(&self, name: &str) -> Result<&str, String> {
        let folder = self.folder;
        match (name, name.parse::<usize>()) {
            ("root", _) => Ok(folder),
            ("environment", _) => self.variant.ok_or(format!("{folder} has no workspaces and no environments.")),
            (_, Ok(position)) if position > 0 => {
                folder.split('/').nth(position - 1).ok_or(format!("The path {folder} has no part number {position}."))
            }
            _ => Err("It has a placeholder that does not exist.".into()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Placeholders;

    #[test]
    fn placeholders_are_filled_or_refused() {
        let placeholders = Placeholders { folder: "prod/eu/app", variant: Some("blue") };
        for (text, expected) in [
            ("plain", Some("plain")),
            ("{root}/{environment}.tfvars", Some("prod/eu/app/blue.tfvars")),
            ("{1}-{3}", Some("prod-app")),
            ("{{\"a\": \"{2}\"}}", Some("{\"a\": \"eu\"}")),
            ("{4}", None),
            ("{0}", None),
            ("{rot}", None),
            ("{root", None),
        ] {
            assert_eq!(placeholders.fill(text).ok().as_deref(), expected, "{text}");
        }
    }
}
