//! `mock_provider` and the `override_` blocks of test files.

use std::path::Path;

use terrane_diagnostic::{Diagnostic, OrReport, Spanned};
use terrane_environment::Environment;
use terrane_model::{Mode, Target};
use terrane_syntax::{Block, Body, BodySchema, Content, parse_file};

use super::Decoder;
use super::refactoring::target_of;
use super::test_file::COMMANDS;
use crate::files::{files_in, read_sources};
use crate::{MockProvider, MockValues, Override, ProviderName, TestCommand};

const MOCK_FILE: BodySchema = BodySchema {
    required: &[],
    optional: &["override_during"],
    blocks: &[
        ("mock_resource", &["type"]),
        ("mock_data", &["type"]),
        ("mock_ephemeral", &["type"]),
        ("override_resource", &[]),
        ("override_data", &[]),
        ("override_ephemeral", &[]),
    ],
};

const MOCK_PROVIDER: BodySchema =
    BodySchema { optional: &["alias", "for_each", "source", "override_during"], ..MOCK_FILE };

const MOCKED: [(&str, Mode); 3] =
    [("mock_resource", Mode::Managed), ("mock_data", Mode::Data), ("mock_ephemeral", Mode::Ephemeral)];

const DEFAULTS: BodySchema = BodySchema { optional: &["defaults", "override_during"], ..BodySchema::EMPTY };

impl Decoder<'_> {
    /// Also declares it as a provider without settings, since mocks and real providers share their names.
    pub(super) fn mock_provider(
        &mut self,
        environment: &Environment,
        block: &Block,
    ) -> Option<(ProviderName, MockProvider)> {
        let content = block.body.content(&MOCK_PROVIDER, self.sink);
        let attributes =
            ["alias", "for_each"].into_iter().filter_map(|name| content.attribute(name)).cloned().collect();
        let body = Body::new(Content { attributes, blocks: Vec::new() }, block.body.span().clone());
        let name = self.provider(&Block { body, ..block.clone() })?;

        let during = self.during(&content, TestCommand::Apply);
        let mut mock = MockProvider::default();
        self.add_mocks(&content, during, &mut mock);
        for content in
            self.text(&content, "source").map(|folder| self.mock_files(environment, &folder)).unwrap_or_default()
        {
            let (mut shared, during) = (MockProvider::default(), self.during(&content, during));
            self.add_mocks(&content, during, &mut shared);
            // What the block itself says comes first.
            shared.defaults.append(&mut mock.defaults);
            mock.defaults = shared.defaults;
            mock.overrides.append(&mut shared.overrides);
        }
        Some((name, mock))
    }

    fn mock_files(&mut self, environment: &Environment, folder: &Spanned<String>) -> Vec<Content> {
        let is_mock =
            |name: &str| !name.starts_with('.') && (name.ends_with(".tfmock.hcl") || name.ends_with(".tfmock.json"));
        let paths = files_in(environment, &crate::cleaned(Path::new(&folder.value)), is_mock).map_err(|error| {
            Diagnostic::error("Unreadable mock data directory")
                .at(&folder.span)
                .detail(format!("Cannot list {}: {error}.", folder.value))
                .hint("Name a folder of .tfmock.hcl files, relative to the root module.")
        });
        let paths = paths.or_report(self.sink).unwrap_or_default();
        let sources = read_sources(environment, &paths, self.sink);
        sources.iter().map(|source| parse_file(source, self.sink).content(&MOCK_FILE, self.sink)).collect()
    }

    fn during(&mut self, content: &Content, inherited: TestCommand) -> TestCommand {
        content
            .expression("override_during")
            .and_then(|it| self.keyword(it, "override_during", COMMANDS))
            .unwrap_or(inherited)
    }

    fn add_mocks(&mut self, content: &Content, during: TestCommand, mock: &mut MockProvider) {
        for (type_name, mode) in MOCKED {
            for block in content.blocks_of(type_name) {
                let (inner, label) = (block.body.content(&DEFAULTS, self.sink), &block.labels[0]);
                let values =
                    MockValues { object: inner.expression("defaults").cloned(), during: self.during(&inner, during) };
                if mock.defaults.insert((mode, label.value.clone()), values).is_some() {
                    self.report(
                        Diagnostic::error(format!("Duplicate {type_name} block"))
                            .at(&label.span)
                            .detail(format!("This provider already has defaults for {}.", label.value))
                            .hint("Merge the two blocks."),
                    );
                }
            }
        }
        mock.overrides = self.overrides(content, during);
    }

    pub(super) fn overrides(&mut self, content: &Content, during: TestCommand) -> Vec<Override> {
        let mut overrides: Vec<Override> = Vec::new();
        for block in content.blocks.iter().filter(|block| block.type_name.value.starts_with("override_")) {
            let Some(read) = self.one_override(block, during) else { continue };
            if let Some(first) = overrides.iter().find(|earlier| earlier.target.value == read.target.value) {
                self.report(
                    Diagnostic::error(format!("Duplicate override for {}", read.target.value))
                        .at(&block.header())
                        .detail(format!("It is already overridden on {}.", first.target.span))
                        .hint("Merge the two blocks, or move one into a run."),
                );
            }
            overrides.push(read);
        }
        overrides
    }

    fn one_override(&mut self, block: &Block, during: TestCommand) -> Option<Override> {
        let kind = &*block.type_name.value;
        let values = if kind == "override_module" { "outputs" } else { "values" };
        let schema = BodySchema { required: &["target"], optional: &[values, "override_during"], blocks: &[] };
        let content = block.body.content(&schema, self.sink);
        let target = target_of(content.expression("target")?).or_report(self.sink).ok()?;
        let mode = match &target.value {
            Target::Module(_) => None,
            Target::Resource(address) => Some(address.resource.mode),
            Target::Instance(address) => Some(address.resource.mode),
        };
        let fitting = match mode {
            None => Some("override_module"),
            Some(Mode::Managed) => Some("override_resource"),
            Some(Mode::Data) => Some("override_data"),
            Some(Mode::Ephemeral) => Some("override_ephemeral"),
            Some(Mode::Action | Mode::List) => None,
        };
        if fitting != Some(kind) {
            self.report(
                Diagnostic::error("Invalid override target")
                    .at(&target.span)
                    .detail(format!("An {kind} block cannot stand in for {}.", target.value))
                    .hint(format!("Use {}.", fitting.unwrap_or("a mock_provider"))),
            );
        }
        let values = MockValues { object: content.expression(values).cloned(), during: self.during(&content, during) };
        Some(Override { target, values })
    }
}
