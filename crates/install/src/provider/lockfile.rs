//! `.terraform.lock.hcl`, and `.terrane.lock.hcl`, which has the same form.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use terrane_config::{Constraints, Version};
use terrane_diagnostic::{Diagnostic, Errors, Sink, Source, Span};
use terrane_environment::Environment;
use terrane_model::ProviderSource;
use terrane_syntax::{Block, BodySchema, Expression};

use super::hash::Hashes;
use crate::files;

pub const LOCK_FILE: &str = ".terraform.lock.hcl";
pub const PIN_FILE: &str = ".terrane.lock.hcl";

const LOCK_HEADER: &str = "# This file is maintained automatically by \"terraform init\".\n\
                           # Manual edits may be lost in future updates.\n";
const PIN_HEADER: &str = "# Checksums of providers from registry.opentofu.org, kept by \"terrane init\".\n\
                          # Commit this file. Versions are chosen in .terraform.lock.hcl.\n";

#[derive(Clone, Debug, PartialEq)]
pub struct ProviderLock {
    pub source: ProviderSource,
    pub version: Version,
    pub constraints: Constraints,
    pub hashes: Hashes,
}

/// Entries go by their address as written, since one file may list a provider under both public registries.
#[derive(Clone, Debug, Default)]
pub struct LockFile(BTreeMap<[Arc<str>; 3], ProviderLock>);

/// A project's two files.
#[derive(Clone, Debug, Default)]
pub struct Locks {
    /// This file is shared with Terraform. It alone decides versions.
    pub shared: LockFile,
    /// The checksums of OpenTofu's builds, which Terraform would refuse.
    pub pins: LockFile,
}

impl Locks {
    pub(crate) fn read(environment: &Environment) -> Result<Locks, Errors> {
        Ok(Locks { shared: LockFile::read(environment, LOCK_FILE)?, pins: LockFile::read(environment, PIN_FILE)? })
    }

    pub(crate) fn pin(&self, provider: &ProviderSource, version: &Version) -> Option<&ProviderLock> {
        self.pins.get(provider).filter(|pin| pin.version == *version)
    }

    /// Writes the files whose versions or hashes differ from `before`, and names them.
    pub(crate) fn save(&self, before: &Locks, root: &Path) -> Result<Vec<&'static str>, Diagnostic> {
        let mut written = Vec::new();
        // Pins go first: without them, an entry that has no hashes would admit any package.
        if !self.pins.selects_as(&before.pins) {
            if self.pins.0.is_empty() {
                files::remove(&root.join(PIN_FILE))?;
            } else {
                files::write(&root.join(PIN_FILE), self.pins.text(PIN_HEADER).as_bytes())?;
                written.push(PIN_FILE);
            }
        }
        if !self.shared.selects_as(&before.shared) {
            files::write(&root.join(LOCK_FILE), self.shared.text(LOCK_HEADER).as_bytes())?;
            written.push(LOCK_FILE);
        }
        Ok(written)
    }
}

impl LockFile {
    fn read(environment: &Environment, name: &str) -> Result<LockFile, Errors> {
        let path = environment.locate(name);
        if !path.exists() {
            return Ok(LockFile::default());
        }
        LockFile::parse(&Source::read(&path)?)
    }

    fn parse(source: &Arc<Source>) -> Result<LockFile, Errors> {
        const FILE: BodySchema =
            BodySchema { blocks: &[("provider", &["address"]), ("module", &["path"])], ..BodySchema::EMPTY };
        let mut file = LockFile::default();
        let (content, mut mistakes) =
            Sink::collect(|sink| terrane_syntax::parse_file(source, sink).content(&FILE, sink));
        for block in content.blocks_of("provider") {
            match parse_entry(block) {
                Ok(lock) => {
                    if file.0.insert(key(&lock.source), lock).is_some() {
                        mistakes.push(invalid(&block.header(), "This provider is listed twice."));
                    }
                }
                Err(errors) => mistakes.extend(errors),
            }
        }
        Errors::check(mistakes)?;
        Ok(file)
    }

    pub fn entries(&self) -> impl Iterator<Item = &ProviderLock> {
        self.0.values()
    }

    /// The entry under the provider's own spelling, or else under the other public registry's.
    pub fn get(&self, provider: &ProviderSource) -> Option<&ProviderLock> {
        self.0.get(&key(provider)).or_else(|| self.entries().find(|lock| lock.source == *provider))
    }

    pub(crate) fn set(&mut self, lock: ProviderLock) {
        self.0.insert(key(&lock.source), lock);
    }

    pub(crate) fn retain(&mut self, keep: impl Fn(&ProviderLock) -> bool) {
        self.0.retain(|_, lock| keep(lock));
    }

    /// Whether both files list the same providers.
    pub(crate) fn lists_as(&self, other: &LockFile) -> bool {
        self.0.keys().eq(other.0.keys())
    }

    /// Whether both files have the same versions and hashes.
    ///
    /// Constraints are only a note for readers, so a change to them alone is no reason to write.
    pub(crate) fn selects_as(&self, other: &LockFile) -> bool {
        let same =
            |(own, other): (&ProviderLock, &ProviderLock)| own.version == other.version && own.hashes == other.hashes;
        self.lists_as(other) && self.entries().zip(other.entries()).all(same)
    }

    fn text(&self, header: &str) -> String {
        let mut text = header.to_owned();
        for ProviderLock { source, version, constraints, hashes } in self.entries() {
            text += &format!("\nprovider \"{source}\" {{\n");
            if constraints.is_empty() {
                text += &format!("  version = \"{version}\"\n");
            } else {
                text += &format!("  version     = \"{version}\"\n  constraints = \"{constraints}\"\n");
            }
            if !hashes.is_empty() {
                text += "  hashes = [\n";
                for hash in hashes {
                    text += &format!("    {},\n", terrane_model::quoted(hash));
                }
                text += "  ]\n";
            }
            text += "}\n";
        }
        text
    }
}

fn key(source: &ProviderSource) -> [Arc<str>; 3] {
    [source.host.clone(), source.namespace.clone(), source.name.clone()]
}

fn invalid(span: &Span, detail: impl ToString) -> Diagnostic {
    Diagnostic::error("Invalid dependency lock file")
        .at(span)
        .detail(detail.to_string())
        .hint("Restore the file from version control, or remove the entry and run `terrane init`.")
}

fn text_of(expression: &Expression) -> Result<&str, Diagnostic> {
    expression.as_literal_string().ok_or_else(|| invalid(expression.span(), "A plain string is required here."))
}

fn parse_entry(block: &Block) -> Result<ProviderLock, Errors> {
    const ENTRY: BodySchema = BodySchema { required: &["version"], optional: &["constraints", "hashes"], blocks: &[] };
    let (content, mistakes) = Sink::collect(|sink| block.body.content(&ENTRY, sink));
    Errors::check(mistakes)?;
    let version = content.expression("version").ok_or_else(|| invalid(&block.header(), "It has no version."))?;
    let label = &block.labels[0];
    let source: ProviderSource = label.value.parse().map_err(|error| invalid(&label.span, format!("{error}.")))?;
    if source.to_string() != *label.value {
        return Err(invalid(&label.span, format!("The address must be written in full, as \"{source}\".")).into());
    }
    let constraints = match content.expression("constraints") {
        Some(text) => Constraints::parse_for_provider(text_of(text)?).map_err(|error| invalid(text.span(), error))?,
        None => Constraints::default(),
    };
    let mut hashes = Hashes::new();
    if let Some(list) = content.expression("hashes") {
        for element in list.as_list()? {
            hashes.insert(parse_hash(element)?);
        }
    }
    Ok(ProviderLock { source, version: parse_version(version)?, constraints, hashes })
}

fn parse_version(expression: &Expression) -> Result<Version, Diagnostic> {
    let text = text_of(expression)?;
    let version: Version = text.parse().map_err(|error| invalid(expression.span(), error))?;
    if version.to_string() != text {
        return Err(invalid(expression.span(), format!("The version must be written in full, as \"{version}\".")));
    }
    Ok(version)
}

fn parse_hash(expression: &Expression) -> Result<String, Diagnostic> {
    let text = text_of(expression)?;
    if text.find(':').is_none_or(|colon| colon == 0) {
        return Err(invalid(expression.span(), "A hash starts with its scheme, such as \"h1:\"."));
    }
    Ok(text.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    const FROM_TERRAFORM: &str = r#"# This file is maintained automatically by "terraform init".
# Manual edits may be lost in future updates.

provider "a.test/acme/bare" {
  version = "1.0.0-rc1"
}

provider "registry.opentofu.org/hashicorp/null" {
  version = "3.1.0"
  hashes = [
    "h1:other=",
  ]
}

provider "registry.terraform.io/hashicorp/null" {
  version     = "3.3.0"
  constraints = ">= 3.0.0, ~> 3.0, != 3.2.0"
  hashes = [
    "h1:i6oZOXatQdMCqCJMYVQ/OZSPiiJ7vCYB9PF/BIEeXK8=",
    "zh:00",
  ]
}
"#;

    #[test]
    fn a_lock_file_is_written_as_it_was_read() {
        for text in [FROM_TERRAFORM.to_owned(), FROM_TERRAFORM.replace('\n', "\r\n")] {
            let file = LockFile::parse(&Source::new(LOCK_FILE, text)).unwrap();
            assert_eq!(file.text(LOCK_HEADER), FROM_TERRAFORM);
            assert_eq!(file.get(&"hashicorp/null".parse().unwrap()).unwrap().version, Version::new(3, 3, 0));
        }
    }

    #[test]
    fn a_mistake_is_reported_at_its_line() {
        for (right, wrong, line) in [
            ("a.test/acme/bare", "acme/bare", 4),
            ("3.1.0", "3.1", 9),
            ("h1:other=", "other", 11),
            ("opentofu.org", "terraform.io", 15),
            ("~> 3.0", "about 3", 17),
        ] {
            let errors = LockFile::parse(&Source::new(LOCK_FILE, FROM_TERRAFORM.replace(right, wrong))).unwrap_err();
            assert_eq!(errors[0].span.as_ref().unwrap().start().line, line, "{wrong}");
        }
    }
}
