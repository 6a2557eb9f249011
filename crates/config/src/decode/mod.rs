//! The blocks of a folder's files to a `Module`.
//!
//! Each kind of block has one function that writes what the block sets onto a declaration. For an ordinary file that
//! declaration is fresh, and for an override file it is the one being overridden.

mod call;
mod language;
mod lifecycle;
mod mocks;
mod pieces;
mod provider;
mod provisioner;
mod query;
mod read;
mod refactoring;
mod resource;
mod settings;
mod test_file;
mod values;

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use terrane_diagnostic::{Diagnostic, OrReport, Sink, Source, Span};
use terrane_environment::Environment;
use terrane_model::{Mode, Name, ProviderSource};
use terrane_syntax::{Block, BodySchema, parse_file};

use self::query::without_lists;
use crate::Module;
use crate::files::{configuration_files, is_override, read_sources, unreadable_folder};
use crate::releases::check_releases;

const TYPE_AND_NAME: &[&str] = &["type", "name"];

const FILE: BodySchema = BodySchema {
    blocks: &[
        ("terraform", &[]),
        ("language", &[]),
        ("provider", &["name"]),
        ("variable", &["name"]),
        ("locals", &[]),
        ("output", &["name"]),
        ("module", &["name"]),
        ("resource", TYPE_AND_NAME),
        ("data", TYPE_AND_NAME),
        ("ephemeral", TYPE_AND_NAME),
        ("action", TYPE_AND_NAME),
        ("check", &["name"]),
        ("moved", &[]),
        ("removed", &[]),
        ("import", &[]),
    ],
    ..BodySchema::EMPTY
};

impl Module {
    /// Reads the configuration files in a folder. After errors, the module holds what could still be read.
    pub fn load(environment: &Environment, folder: &Path, sink: &Sink) -> Module {
        let paths = configuration_files(environment, folder).map_err(|error| unreadable_folder(folder, &error));
        let paths = paths.or_report(sink).unwrap_or_default();
        let sources = read_sources(environment, &paths, sink);
        reporting_by_line(sink, |sink| {
            let module = Module::decode(folder.into(), sources, sink);
            check_releases(&module, environment, sink);
            module
        })
    }

    /// Like `load`, from texts that are named as files are. It takes the releases that they ask for on trust.
    pub fn from_sources(folder: PathBuf, sources: Vec<Arc<Source>>, sink: &Sink) -> Module {
        reporting_by_line(sink, |sink| Module::decode(folder, sources, sink))
    }

    fn decode(folder: PathBuf, sources: Vec<Arc<Source>>, sink: &Sink) -> Module {
        let mut files: Vec<(bool, Vec<Block>)> =
            sources.iter().map(|source| (is_override(source.name()), blocks_of_file(source, sink))).collect();
        files.sort_by_key(|(overriding, _)| *overriding);

        let module = Module { folder, sources, ..Module::default() };
        let mut decoder = Decoder::new(module, sink);
        // Every other block needs to know what the local names of providers stand for.
        for (overriding, blocks) in &files {
            decoder.overriding = *overriding;
            decoder.settings(blocks.iter().filter(|block| &*block.type_name.value == "terraform"));
        }
        for (overriding, blocks) in files {
            decoder.overriding = overriding;
            decoder.file(blocks);
        }
        decoder.check_settings();
        decoder.check_providers();
        decoder.check_imports();
        decoder.module
    }
}

fn blocks_of_file(source: &Arc<Source>, sink: &Sink) -> Vec<Block> {
    without_lists(&parse_file(source, sink), sink).content(&FILE, sink).blocks
}

/// Blocks are decoded by kind, and people read by line.
fn reporting_by_line(sink: &Sink, decode: impl FnOnce(&Sink) -> Module) -> Module {
    let (module, mut found) = Sink::collect(decode);
    let place = |span: &Span| (span.source().name().to_owned(), span.bytes().start);
    found.sort_by_cached_key(|diagnostic| diagnostic.span.as_ref().map(place));
    sink.report_all(found);
    module
}

struct Decoder<'a> {
    module: Module,
    sink: &'a Sink,
    /// Whether the current file is an override file.
    overriding: bool,
    /// The module's one `required_providers` block, once it has been seen.
    requirements_span: Option<Span>,
    /// What each local name in use stands for, so that its resources share one copy.
    sources: BTreeMap<Name, ProviderSource>,
}

/// One kind of named declaration.
struct Table<K, T> {
    entries: fn(&mut Module) -> &mut BTreeMap<K, T>,
    span: fn(&T) -> &Span,
    noun: &'static str,
}

impl<'a> Decoder<'a> {
    fn new(module: Module, sink: &'a Sink) -> Decoder<'a> {
        Decoder { module, sink, overriding: false, requirements_span: None, sources: BTreeMap::new() }
    }

    fn file(&mut self, blocks: Vec<Block>) {
        let mut checks = Vec::new();
        for block in blocks {
            match &*block.type_name.value {
                "check" | "moved" | "removed" | "import" | "language" if self.overriding => {
                    self.refuse_override(&block)
                }
                "language" => self.language(&block),
                "provider" => drop(self.provider(&block)),
                "variable" => self.variable(&block),
                "locals" => self.locals(&block),
                "output" => self.output(&block),
                "module" => self.call(&block),
                "resource" => self.resource(&block, Mode::Managed, None),
                "data" => self.resource(&block, Mode::Data, None),
                "ephemeral" => self.resource(&block, Mode::Ephemeral, None),
                "action" => self.resource(&block, Mode::Action, None),
                "moved" => self.moved(&block),
                "removed" => self.removed(&block),
                "import" => self.import(&block),
                "check" => checks.push(block),
                _ => {}
            }
        }
        // Last, so that a clash with a scoped data source is reported inside the check.
        for block in &checks {
            self.check(block);
        }
    }

    /// Fills in `fresh` and adds it, or in an override file fills in the declaration of that name.
    fn declare<K: Ord + Display, T>(
        &mut self,
        table: Table<K, T>,
        key: K,
        mut fresh: T,
        fill: impl FnOnce(&mut Self, &mut T),
    ) {
        let (span, noun) = ((table.span)(&fresh).clone(), table.noun);
        if self.overriding {
            let mut base = (table.entries)(&mut self.module).remove(&key);
            fill(self, base.as_mut().unwrap_or(&mut fresh));
            match base {
                Some(base) => drop((table.entries)(&mut self.module).insert(key, base)),
                None => self.report(
                    Diagnostic::error(format!("Missing {noun} to override"))
                        .at(&span)
                        .detail(format!("No ordinary file declares the {noun} \"{key}\", so there is none to change."))
                        .hint("Correct the name, or move this to a file whose name does not end in \"override\"."),
                ),
            }
            return;
        }
        fill(self, &mut fresh);
        match (table.entries)(&mut self.module).entry(key) {
            Entry::Vacant(entry) => drop(entry.insert(fresh)),
            Entry::Occupied(first) => self.sink.report(
                Diagnostic::error(format!("Duplicate {noun} \"{}\"", first.key()))
                    .at(&span)
                    .detail(format!("It is already declared on {}.", (table.span)(first.get())))
                    .hint("Rename or remove one of them: all the files in a folder are read as one module."),
            ),
        }
    }

    fn report(&mut self, diagnostic: Diagnostic) {
        self.sink.report(diagnostic);
    }

    fn refuse_override(&mut self, block: &Block) {
        self.report(
            Diagnostic::error(format!("Cannot override {:?} blocks", block.type_name.value))
                .at(&block.header())
                .detail("An override file cannot hold this kind of block.")
                .hint("Move it to an ordinary file."),
        );
    }
}
