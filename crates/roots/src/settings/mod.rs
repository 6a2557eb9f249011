//! `terrane.toml`: what wrappers pass to each root, by glob.

mod file;
mod pattern;
mod placeholders;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use terrane_config::cleaned;
use terrane_diagnostic::{Diagnostic, Source, Span};
use terrane_environment::Environment;
use terrane_store::check_workspace_name;

use self::file::{Section, Text};
pub use self::pattern::Pattern;
use self::placeholders::Placeholders;
use crate::root::{Variant, way_to};

const FILE_NAME: &str = "terrane.toml";

/// Without a file it is empty. Folders are given to it from where the command runs.
pub struct Settings {
    source: Arc<Source>,
    /// The file's folder, where its paths and patterns start.
    top: PathBuf,
    /// From there to where the command runs.
    start: PathBuf,
    skip: Vec<Pattern>,
    sections: Vec<(Pattern, Section)>,
}

/// What all the sections that match one root give it, in their order. Paths are absolute.
#[derive(Default)]
pub struct RootSettings {
    pub variable_files: Vec<PathBuf>,
    pub backend_files: Vec<PathBuf>,
    /// Each as `NAME=VALUE`.
    pub backend_arguments: Vec<String>,
    pub environment: BTreeMap<String, String>,
    pub after: Vec<(Pattern, Span)>,
}

impl Settings {
    /// The file may be in any folder up to the top of the repository, so that a run in a part of it has the same.
    pub fn load(environment: &Environment) -> Result<Settings, Diagnostic> {
        let here = environment.root();
        let limit = environment.repository_top().unwrap_or(here);
        let mut folders = here.ancestors().take_while(|folder| folder.starts_with(limit));
        let found = folders.find(|folder| folder.join(FILE_NAME).symlink_metadata().is_ok());
        let source = match found {
            Some(top) => Source::read(&environment.locate(way_to(environment, &top.join(FILE_NAME))))?,
            None => Source::new(FILE_NAME, ""),
        };
        let written = file::parse(&source)?;
        let top = found.unwrap_or(here);
        let start = here.strip_prefix(top).unwrap_or(here).to_owned();
        let mut settings = Settings { source, top: top.to_owned(), start, skip: Vec::new(), sections: Vec::new() };
        for text in &written.skip {
            settings.skip.push(settings.pattern(text.get_ref(), text.span())?);
        }
        for section in written.roots {
            settings.conceal_secrets(&section);
            settings.sections.push((settings.pattern(section.pattern.get_ref(), section.pattern.span())?, section));
        }
        Ok(settings)
    }

    pub fn file(&self) -> PathBuf {
        self.top.join(FILE_NAME)
    }

    /// Whether the command sees every root that the file is about.
    pub fn covers_the_run_alone(&self) -> bool {
        self.start.as_os_str().is_empty()
    }

    /// As the file's patterns know a folder.
    pub fn name_of(&self, folder: &Path) -> String {
        cleaned(&self.start.join(folder)).to_string_lossy().into_owned()
    }

    /// A folder that is skipped takes those in it along.
    pub fn skips(&self, folder: &Path, variant: Option<&Variant>) -> bool {
        let name = self.name_of(folder);
        let variant = variant.map(Variant::name);
        let around = Path::new(&name).ancestors().skip(1).filter_map(Path::to_str).filter(|name| !name.is_empty());
        let is_skipped = |name, variant| self.skip.iter().any(|pattern| pattern.matches(name, variant));
        is_skipped(&name, variant) || around.into_iter().any(|name| is_skipped(name, None))
    }

    /// The last section that says so decides. A folder that has none is one root.
    pub fn variants(&self, folder: &Path) -> Result<Vec<Option<Variant>>, Diagnostic> {
        let name = self.name_of(folder);
        for (_, section) in self.sections.iter().rev().filter(|(pattern, _)| pattern.matches(&name, None)) {
            match (&section.workspaces, &section.environments) {
                (Some(_), Some(second)) => {
                    let hint = "Keep one. An environment can set TF_WORKSPACE in its `env`.";
                    return Err(self.mistake(second.span(), "A folder has either workspaces or environments.", hint));
                }
                (Some(names), None) => return self.named_variants(names.get_ref(), Variant::Workspace),
                (None, Some(names)) => return self.named_variants(names.get_ref(), Variant::Environment),
                (None, None) => {}
            }
        }
        Ok(vec![None])
    }

    fn named_variants(&self, names: &[Text], make: fn(String) -> Variant) -> Result<Vec<Option<Variant>>, Diagnostic> {
        let mut seen = BTreeSet::new();
        for name in names {
            check_workspace_name(name.get_ref()).map_err(|error| error.at(&self.source.span(name.span())))?;
            if !seen.insert(name.get_ref()) {
                return Err(self.mistake(name.span(), "This name is in the list twice.", "Remove one."));
            }
        }
        if seen.is_empty() {
            return Ok(vec![None]);
        }
        Ok(seen.into_iter().map(|name| Some(make(name.clone()))).collect())
    }

    pub fn for_root(&self, folder: &Path, variant: Option<&Variant>) -> Result<RootSettings, Diagnostic> {
        let placeholders = Placeholders { folder: &self.name_of(folder), variant: variant.map(Variant::name) };
        let mut settings = RootSettings::default();
        for (pattern, section) in &self.sections {
            if pattern.matches(placeholders.folder, placeholders.variant) {
                self.add_section(section, &placeholders, &mut settings)?;
            }
        }
        Ok(settings)
    }

    fn add_section(&self, section: &Section, given: &Placeholders, to: &mut RootSettings) -> Result<(), Diagnostic> {
        for text in &section.var_files {
            to.variable_files.push(self.existing_file(text, given)?);
        }
        for text in &section.optional_var_files {
            if given.variant.is_none() && text.get_ref().contains("{environment}") {
                continue;
            }
            let path = self.top.join(self.filled(text.get_ref(), text.span(), given)?);
            to.variable_files.extend(path.is_file().then_some(path));
        }
        for text in &section.backend_files {
            to.backend_files.push(self.existing_file(text, given)?);
        }
        for (name, value) in &section.backend {
            to.backend_arguments.push(format!("{name}={}", self.filled(&value.get_ref().text(), value.span(), given)?));
        }
        for (name, value) in &section.env {
            let filled = self.filled(value.get_ref(), value.span(), given)?;
            if name.get_ref().is_empty() || name.get_ref().contains(['=', '\0']) || filled.contains('\0') {
                let cause = "No process can be given this variable.";
                return Err(self.mistake(name.span(), cause, "Give it a name without an equals sign."));
            }
            to.environment.insert(name.get_ref().clone(), filled);
        }
        for text in &section.after {
            let pattern = self.pattern(&self.filled(text.get_ref(), text.span(), given)?, text.span())?;
            to.after.push((pattern, self.source.span(text.span())));
        }
        Ok(())
    }

    /// A pattern with a slip in it would leave roots without their variables, and so plan the wrong thing.
    pub fn check_each_section_matches(&self, roots: &[(PathBuf, Option<Variant>)]) -> Result<(), Diagnostic> {
        let names: Vec<_> = roots.iter().map(|(folder, variant)| (self.name_of(folder), variant)).collect();
        for (pattern, section) in &self.sections {
            let is_match = |(name, variant): &(String, &Option<Variant>)| {
                pattern.matches(name, variant.as_ref().map(Variant::name))
            };
            if self.covers_the_run_alone() && !names.iter().any(is_match) {
                return Err(matches_no_root(&self.source.span(section.pattern.span())));
            }
        }
        Ok(())
    }

    fn existing_file(&self, text: &Text, placeholders: &Placeholders) -> Result<PathBuf, Diagnostic> {
        let name = self.filled(text.get_ref(), text.span(), placeholders)?;
        let path = self.top.join(&name);
        if path.is_file() {
            return Ok(path);
        }
        let cause = format!("For {} this is {name}, and there is no such file.", placeholders.folder);
        let hint =
            "Paths start from the folder of terrane.toml. A file that only some have goes in optional_var_files.";
        Err(self.mistake(text.span(), &cause, hint))
    }

    fn filled(&self, text: &str, place: Range<usize>, placeholders: &Placeholders) -> Result<String, Diagnostic> {
        let hint = "Use {root}, {environment}, or {1} for the first part of the root's path. Write {{ for a brace.";
        placeholders.fill(text).map_err(|cause| self.mistake(place, &cause, hint))
    }

    fn pattern(&self, text: &str, place: Range<usize>) -> Result<Pattern, Diagnostic> {
        let hint = "Write it as in \"prod/*\", \"**/network\" or \"app@dev\".";
        Pattern::new(text).map_err(|cause| self.mistake(place, &format!("This is not a pattern: {cause}."), hint))
    }

    /// These may be credentials, which a message about their line would quote.
    fn conceal_secrets(&self, section: &Section) {
        let places = section.env.values().map(Text::span).chain(section.backend.values().map(|value| value.span()));
        for place in places {
            self.source.span(place).conceal();
        }
    }

    fn mistake(&self, place: Range<usize>, cause: &str, hint: &str) -> Diagnostic {
        Diagnostic::error("Invalid terrane.toml").at(&self.source.span(place)).detail(cause).hint(hint)
    }
}

pub fn matches_no_root(pattern: &Span) -> Diagnostic {
    Diagnostic::error("Invalid terrane.toml")
        .at(pattern)
        .detail("This pattern matches no root.")
        .hint("Patterns start from the folder of terrane.toml. `*` stays within one folder, and `**` crosses folders.")
}
