//! Writes generated configuration, and points what a provider has said of it at its lines.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use terrane_config::{Config, Module};
use terrane_diagnostic::{Diagnostic, Errors, Sink, Source, Span};
use terrane_environment::Environment;
use terrane_model::schema::Schemas;
use terrane_model::{InstanceAddress, Plan, change_at};
use terrane_value::{PathStep, Value};

use crate::loading::Project;

/// `-generate-config-out`.
#[derive(Clone, Copy)]
pub struct Generation<'a> {
    /// A new file.
    pub path: &'a Path,
    /// Gives the text of the file.
    pub render: fn(&Plan, &Config, &Schemas) -> Result<String, Diagnostic>,
}

impl Generation<'_> {
    /// `found` is what the plan has reported. The file is written even if a provider has refused it, to be corrected.
    pub(super) fn write(&self, project: &Project, plan: &Plan, found: &mut [Diagnostic]) -> Result<(), Errors> {
        let text = (self.render)(plan, &project.config, &project.schemas()?)?;
        write_new_file(&project.folder.environment, self.path, &text, "-generate-config-out")?;
        let source = Source::new(self.path.to_string_lossy(), text);
        let written = Module::from_sources(".".into(), vec![source], &Sink::ignoring());
        for diagnostic in found {
            if let Some(place) = place_in(&written, project, plan, diagnostic) {
                diagnostic.span = Some(place);
                if diagnostic.is_error() && diagnostic.hint.is_none() {
                    diagnostic.hint =
                        Some("Correct the generated block, and plan without -generate-config-out.".into());
                }
            }
        }
        Ok(())
    }
}

/// Absent unless the diagnostic is about an object whose block has been written.
fn place_in(written: &Module, project: &Project, plan: &Plan, diagnostic: &Diagnostic) -> Option<Span> {
    let address: InstanceAddress = diagnostic.address.as_ref()?.parse().ok()?;
    let change = change_at(&plan.changes, &address)?;
    change.importing.as_ref()?.generated_config.as_ref()?;
    let block = written.resources.get(&address.resource)?;
    if diagnostic.argument.is_empty() {
        return Some(block.span.clone());
    }
    let schemas = project.providers().schema(&change.provider.source).ok()?;
    let schema = schemas.resource(address.resource.mode, &address.resource.type_name)?;
    let step = |word: &String| match word.parse::<u64>() {
        Ok(position) => PathStep::Index(Value::from(position)),
        Err(_) => PathStep::Attribute(word.as_str().into()),
    };
    Some(terrane_eval::locate(&block.body, &schema.block, &diagnostic.argument.iter().map(step).collect()))
}

/// Writes `text`, if there is any, and never over a file. `flag` is the one that named the path.
pub fn write_new_file(environment: &Environment, path: &Path, text: &str, flag: &str) -> Result<(), Diagnostic> {
    if text.is_empty() {
        return Ok(());
    }
    let write = || File::create_new(environment.locate(path))?.write_all(text.as_bytes());
    write().map_err(|error| {
        Diagnostic::error(format!("Cannot write {}", path.display()))
            .detail(format!("{error}."))
            .hint(format!("Give {flag} a new file in a directory that exists."))
    })
}
