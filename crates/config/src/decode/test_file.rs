//! A `.tftest.hcl` file and its runs.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use terrane_diagnostic::{Diagnostic, OrReport, Sink, Source, Spanned};
use terrane_environment::Environment;
use terrane_eval::{Names, Reference, Subject};
use terrane_model::{Checkable, InstanceKey, Mode, Name, PlanMode, PlanOptions, Refresh, Target};
use terrane_syntax::{Attribute, Block, BodySchema, Content, Expression, parse_file};

use super::Decoder;
use super::call::empty_call;
use super::refactoring::target_of;
use crate::{Helper, Module, TestCommand, TestFile, TestRun};

const FILE: BodySchema = BodySchema {
    blocks: &[
        ("test", &[]),
        ("variable", &["name"]),
        ("variables", &[]),
        ("provider", &["name"]),
        ("mock_provider", &["name"]),
        ("override_resource", &[]),
        ("override_data", &[]),
        ("override_ephemeral", &[]),
        ("override_module", &[]),
        ("run", &["name"]),
    ],
    ..BodySchema::EMPTY
};

const SETTINGS: BodySchema = BodySchema { optional: &["parallel"], ..BodySchema::EMPTY };

const RUN: BodySchema = BodySchema {
    required: &[],
    optional: &["command", "providers", "expect_failures", "state_key", "parallel"],
    blocks: &[
        ("plan_options", &[]),
        ("variables", &[]),
        ("module", &[]),
        ("assert", &[]),
        ("override_resource", &[]),
        ("override_data", &[]),
        ("override_ephemeral", &[]),
        ("override_module", &[]),
    ],
};

const OPTIONS: BodySchema = BodySchema { optional: &["mode", "refresh", "replace", "target"], ..BodySchema::EMPTY };

const MODULE: BodySchema = BodySchema { required: &["source"], optional: &["version"], blocks: &[] };

pub(super) const COMMANDS: &[(&[&str], TestCommand)] =
    &[(&["plan"], TestCommand::Plan), (&["apply"], TestCommand::Apply)];

const MODES: &[(&[&str], PlanMode)] = &[(&["normal"], PlanMode::Normal), (&["refresh-only"], PlanMode::RefreshOnly)];

impl TestFile {
    /// Leaves the modules of its runs unloaded.
    pub(crate) fn from_source(environment: &Environment, source: &Arc<Source>, sink: &Sink) -> TestFile {
        let content = parse_file(source, sink).content(&FILE, sink);
        let mut decoder = Decoder::new(Module::default(), sink);
        // Runs always go one by one, which `parallel` permits.
        if let Some(settings) = decoder.single(&content, "test") {
            let settings = settings.body.content(&SETTINGS, decoder.sink);
            decoder.flag(&settings, "parallel");
        }
        let mut mocks = BTreeMap::new();
        for block in &content.blocks {
            match &*block.type_name.value {
                "variable" => decoder.variable(block),
                "provider" => drop(decoder.provider(block)),
                "mock_provider" => mocks.extend(decoder.mock_provider(environment, block)),
                _ => {}
            }
        }
        let file = TestFile {
            path: source.name().into(),
            variables: decoder.test_variables(&content),
            overrides: decoder.overrides(&content, TestCommand::Apply),
            runs: content.blocks_of("run").map(|block| decoder.run(block)).collect(),
            declarations: std::mem::take(&mut decoder.module.variables),
            providers: std::mem::take(&mut decoder.module.providers),
            mocks,
        };
        file.check(sink);
        file
    }

    fn check(&self, sink: &Sink) {
        let mut seen = HashMap::new();
        for run in &self.runs {
            sink.report_all(seen.insert(&run.name, &run.span).map(|first| {
                Diagnostic::error(format!("Duplicate run {:?}", run.name))
                    .at(&run.span)
                    .detail(format!("There is already a run of this name, on {first}."))
                    .hint("Rename one of them.")
            }));
        }
        let real = self.providers.values().filter(|provider| !self.mocks.contains_key(&provider.name));
        for for_each in real.filter_map(|provider| provider.for_each.as_ref()) {
            sink.report(
                Diagnostic::error("Terrane does not support for_each on a test file's real providers")
                    .at(for_each.span())
                    .hint("Leave it out: one block stands in for every instance of the module's provider."),
            );
        }
    }
}

impl Decoder<'_> {
    fn test_variables(&mut self, content: &Content) -> BTreeMap<Name, Attribute> {
        let attributes = self.single(content, "variables").map(|block| block.body.attributes(self.sink));
        attributes.into_iter().flatten().map(|attribute| (attribute.name.value.clone(), attribute)).collect()
    }

    fn run(&mut self, block: &Block) -> TestRun {
        let name = self.name(block, "run block");
        let content = block.body.content(&RUN, self.sink);
        self.flag(&content, "parallel");
        let command = content.expression("command").and_then(|it| self.keyword(it, "command", COMMANDS));
        let expected = self.list(&content, "expect_failures");
        TestRun {
            command: command.unwrap_or(TestCommand::Apply),
            options: self.single(&content, "plan_options").map(|it| self.plan_options(it)).unwrap_or_default(),
            variables: self.test_variables(&content),
            providers: content.expression("providers").map(|map| self.passed_providers(map)).unwrap_or_default(),
            helper: self.single(&content, "module").and_then(|it| self.helper(it, &name)),
            state_key: self.text(&content, "state_key").map(|key| key.value),
            overrides: self.overrides(&content, TestCommand::Apply),
            assertions: self.conditions(&content, "assert"),
            expected_failures: expected.iter().filter_map(|it| checkable(it).or_report(self.sink).ok()).collect(),
            span: block.header(),
            body_span: block.body.span().clone(),
            name,
        }
    }

    fn helper(&mut self, block: &Block, run: &Name) -> Option<Helper> {
        let content = block.body.content(&MODULE, self.sink);
        let source = self.text(&content, "source")?.value;
        let mut call = empty_call(run, block);
        call.source = content.expression("source")?.clone();
        call.version = content.expression("version").cloned();
        Some(Helper { call, source, config: None })
    }

    fn plan_options(&mut self, block: &Block) -> PlanOptions {
        let content = block.body.content(&OPTIONS, self.sink);
        let mut targets = |name| {
            let entries = self.list(&content, name);
            entries.iter().filter_map(|entry| target_of(entry).or_report(self.sink).ok()).collect::<Vec<_>>()
        };
        let (targets, replaced) = (targets("target"), targets("replace"));
        let mut options = PlanOptions {
            mode: content.expression("mode").and_then(|it| self.keyword(it, "mode", MODES)).unwrap_or_default(),
            refresh: if self.flag(&content, "refresh") == Some(false) { Refresh::Skip } else { Refresh::Full },
            targets: targets.into_iter().map(|target| target.value).collect(),
            ..PlanOptions::default()
        };
        let invalid = |detail: &str, hint: &str| Diagnostic::error("Invalid plan options").detail(detail).hint(hint);
        for Spanned { value, span } in replaced {
            match value {
                Target::Resource(it) if it.resource.mode == Mode::Managed => {
                    options.replace.push(it.instance(InstanceKey::None))
                }
                Target::Instance(it) if it.resource.mode == Mode::Managed => options.replace.push(it),
                _ => self.report(
                    invalid("Only a managed resource can be replaced.", "Name one of its instances.").at(&span),
                ),
            }
        }
        if options.mode == PlanMode::RefreshOnly && options.refresh == Refresh::Skip {
            let nothing = invalid("A refresh-only plan without a refresh would do nothing.", "Remove one of the two.");
            self.report(nothing.at(&block.header()));
        }
        options
    }
}

fn checkable(entry: &Expression) -> Result<Spanned<(Checkable, InstanceKey)>, Diagnostic> {
    let value = match Reference::parse_with(&entry.as_traversal()?, Names::Test)?.subject {
        Subject::Variable(name) => (Checkable::Variable(name), InstanceKey::None),
        Subject::Output(name) => (Checkable::Output(name), InstanceKey::None),
        Subject::Check(name) => (Checkable::Check(name), InstanceKey::None),
        Subject::Resource { resource, key } => (Checkable::Resource(resource), key),
        other => {
            return Err(Diagnostic::error("Invalid expect_failures reference")
                .at(entry.span())
                .detail(format!("{other} has no conditions that could fail."))
                .hint("Name a variable, resource, data source, output or check of the module under test."));
        }
    };
    Ok(Spanned { value, span: entry.span().clone() })
}
