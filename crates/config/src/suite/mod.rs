//! Test files, as plain data. `init` needs them as well as `test`, for the modules that their runs name.

mod checks;
mod load;

use std::collections::BTreeMap;

use terrane_diagnostic::{Span, Spanned};
use terrane_model::{Checkable, InstanceKey, Mode, Name, PlanOptions, Target};
use terrane_syntax::{Attribute, Expression};

use crate::{Condition, Config, ModuleCall, PassedProvider, ProviderConfig, ProviderName, Variable};

#[derive(Debug, Default)]
pub struct Suite {
    /// In the order of their paths.
    pub files: Vec<TestFile>,
}

impl Suite {
    /// The modules that runs use in place of the root.
    pub fn helpers(&self) -> impl Iterator<Item = &Config> {
        self.files.iter().flat_map(|file| &file.runs).filter_map(|run| run.helper.as_ref()?.config.as_ref())
    }
}

#[derive(Debug, Default)]
pub struct TestFile {
    pub path: String,
    /// `variable` blocks.
    pub declarations: BTreeMap<Name, Variable>,
    pub variables: BTreeMap<Name, Attribute>,
    /// Real and mocked.
    pub providers: BTreeMap<ProviderName, ProviderConfig>,
    pub mocks: BTreeMap<ProviderName, MockProvider>,
    pub overrides: Vec<Override>,
    pub runs: Vec<TestRun>,
}

#[derive(Debug)]
pub struct TestRun {
    pub name: Name,
    pub command: TestCommand,
    pub options: PlanOptions,
    pub variables: BTreeMap<Name, Attribute>,
    /// When empty, all the file's providers apply under their own names.
    pub providers: Vec<PassedProvider>,
    pub helper: Option<Helper>,
    pub state_key: Option<String>,
    pub overrides: Vec<Override>,
    pub assertions: Vec<Condition>,
    pub expected_failures: Vec<Spanned<(Checkable, InstanceKey)>>,
    pub span: Span,
    pub body_span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TestCommand {
    Plan,
    Apply,
}

/// A run's `module` block.
#[derive(Debug)]
pub struct Helper {
    pub(crate) call: ModuleCall,
    pub source: String,
    /// Absent only after an error.
    pub config: Option<Config>,
}

#[derive(Debug, Default)]
pub struct MockProvider {
    /// `mock_resource`, `mock_data` and `mock_ephemeral`, by type.
    pub defaults: BTreeMap<(Mode, Name), MockValues>,
    pub overrides: Vec<Override>,
}

/// `override_resource`, `override_data`, `override_ephemeral` or `override_module`.
#[derive(Debug)]
pub struct Override {
    pub target: Spanned<Target>,
    pub values: MockValues,
}

#[derive(Debug)]
pub struct MockValues {
    /// An object of computed attributes, or of a module's outputs.
    pub object: Option<Expression>,
    /// The command from which on the values are known.
    pub during: TestCommand,
}
