//! Loads the modules that a root calls, and those that they call.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use terrane_diagnostic::{Diagnostic, Errors, OrReport, Reported, Sink, Span, Spanned};
use terrane_environment::Environment;
use terrane_model::ModulePath;
use terrane_syntax::{ExpressionKind, MAX_NESTING};

use super::computed_providers::with_computed_providers;
use super::finder::is_local;
use super::{Config, ModuleFinder, ModuleNode, ModuleRequest, checks};
use crate::statics::constraints;
use crate::{Constraints, Module, ModuleCall, StaticScope, StaticValues};

impl Config {
    /// Loads every module that `root` calls, directly or not, and checks each call against its module.
    pub fn load(root: Module, values: StaticValues<'_>, finder: &mut dyn ModuleFinder, sink: &Sink) -> Config {
        Loader::new(values.environment, finder, sink).tree(Arc::new(root), values)
    }

    /// Loads what a call in the current folder names, as the root of a tree of its own.
    pub(crate) fn load_alone(
        call: &ModuleCall,
        values: StaticValues<'_>,
        finder: &mut dyn ModuleFinder,
        sink: &Sink,
    ) -> Result<Config, Reported> {
        let mut loader = Loader::new(values.environment, finder, sink);
        let caller = Module { folder: ".".into(), ..Module::default() };
        let (node, _) = loader.node(ModulePath::root(), &StaticScope::new(&caller, values), call)?;
        Ok(loader.tree(node.module, values))
    }
}

struct Loader<'a> {
    environment: &'a Environment,
    finder: &'a mut dyn ModuleFinder,
    sink: &'a Sink,
    nodes: BTreeMap<ModulePath, ModuleNode>,
    /// Each folder is read once, however often it is called.
    loaded: HashMap<PathBuf, (Arc<Module>, PathBuf)>,
    /// The real folders of the modules from the root to the current one.
    callers: Vec<PathBuf>,
    /// Set at the first sign of endless recursion, whose other branches would take exponential time.
    endless: bool,
}

fn real_path(environment: &Environment, folder: &Path) -> PathBuf {
    terrane_os::fs::canonicalize(environment.locate(folder)).unwrap_or_else(|_| folder.into())
}

impl<'a> Loader<'a> {
    fn new(environment: &'a Environment, finder: &'a mut dyn ModuleFinder, sink: &'a Sink) -> Loader<'a> {
        Loader {
            environment,
            finder,
            sink,
            nodes: BTreeMap::new(),
            loaded: HashMap::new(),
            callers: Vec::new(),
            endless: false,
        }
    }

    fn tree(mut self, root: Arc<Module>, values: StaticValues<'_>) -> Config {
        let root = with_computed_providers(root.clone(), &StaticScope::new(&root, values), self.sink);
        self.nodes = Config::of_root(root.clone()).nodes;
        self.callers.push(real_path(self.environment, &root.folder));
        self.add_children(&ModulePath::root(), &StaticScope::new(&root, values), None);
        checks::check_provider_keys(&root, self.sink);
        Config { nodes: self.nodes }
    }

    /// `repeated` is the nearest `count`, `for_each`, `enabled` or `depends_on` among the calls that lead here.
    fn add_children(&mut self, path: &ModulePath, scope: &StaticScope<'_>, repeated: Option<&Span>) {
        if scope.check_constants(self.sink).is_err() {
            return;
        }
        for call in scope.module().calls.values() {
            let Ok((mut node, real_folder)) = self.node(path.child(&call.name), scope, call) else { continue };
            node.module = with_computed_providers(node.module.clone(), &scope.child(call, &node.module), self.sink);
            let own = call.repetition.expression().map(|it| it.span()).or(call.depends_on.first().map(|it| &it.span));
            let repeated = own.or(repeated);
            checks::check_call(scope.module(), call, &node, repeated, self.sink);
            self.callers.push(real_folder);
            self.add_children(&node.path, &scope.child(call, &node.module), repeated);
            self.callers.pop();
            self.nodes.insert(node.path.clone(), node);
        }
    }

    fn node(
        &mut self,
        path: ModulePath,
        scope: &StaticScope<'_>,
        call: &ModuleCall,
    ) -> Result<(ModuleNode, PathBuf), Reported> {
        // An unknown literal stands in for a source whose absence is already reported.
        if self.endless || matches!(call.source.kind(), ExpressionKind::Literal(value) if value.is_unknown()) {
            self.sink.stop_if_errors()?;
        }
        let source = source_of(scope, call).or_report(self.sink)?;
        let version = version_of(scope, call, &source).or_report(self.sink)?;
        let request = ModuleRequest {
            path: &path,
            source: &source,
            version: version.as_ref().map(|(_, constraints)| constraints),
            caller_folder: &scope.module().folder,
            span: &call.span,
        };
        let found = self.finder.find(&request, self.sink)?;
        let (module, real_folder) = self.module(found.folder, &source)?;
        let calls_itself = call.source.as_literal_string().is_some() && self.callers.contains(&real_folder);
        if calls_itself || self.callers.len() > MAX_NESTING {
            self.endless = true;
            return Err(self.sink.fail(
                Diagnostic::error("Module calls itself")
                    .at(&source.span)
                    .detail(format!(
                        "This call leads back to a module that makes it, or past the limit of {MAX_NESTING} levels."
                    ))
                    .hint("Check the source. Modules cannot be recursive, even under a count of zero."),
            ));
        }
        let wanted_version = version.map(|(text, constraints)| (text, constraints.value));
        Ok((ModuleNode { path, module, source: Some(source), wanted_version, version: found.version }, real_folder))
    }

    fn module(&mut self, folder: PathBuf, source: &Spanned<String>) -> Result<(Arc<Module>, PathBuf), Reported> {
        if let Some(loaded) = self.loaded.get(&folder) {
            return Ok(loaded.clone());
        }
        if !self.environment.locate(&folder).is_dir() {
            return Err(self.sink.fail(
                Diagnostic::error("Unreadable module directory")
                    .at(&source.span)
                    .detail(format!("There is no folder {}.", folder.display()))
                    .hint(match is_local(&source.value) {
                        true => "Check the path, which is relative to the calling module's folder.",
                        false => "Check the part of the source after //, and run `terrane init` again.",
                    }),
            ));
        }
        let module = Module::load(self.environment, &folder, self.sink);
        if !self.callers.is_empty() {
            checks::check_child(&module, self.sink);
            checks::check_provider_keys(&module, self.sink);
        }
        let loaded = (Arc::new(module), real_path(self.environment, &folder));
        self.loaded.insert(folder, loaded.clone());
        Ok(loaded)
    }
}

fn source_of(scope: &StaticScope<'_>, call: &ModuleCall) -> Result<Spanned<String>, Errors> {
    Ok(scope.text(&call.source, "module source")?.ok_or_else(|| {
        Diagnostic::error("Invalid module source")
            .at(call.source.span())
            .detail("It is null.")
            .hint("Give a path such as \"./network\", a registry address or a URL.")
    })?)
}

fn version_of(
    scope: &StaticScope<'_>,
    call: &ModuleCall,
    source: &Spanned<String>,
) -> Result<Option<(String, Spanned<Constraints>)>, Errors> {
    let Some(expression) = &call.version else { return Ok(None) };
    let Some(text) = scope.text(expression, "version constraint")? else { return Ok(None) };
    if is_local(&source.value) {
        return Err(Diagnostic::error("Invalid registry module source address")
            .at(&source.span)
            .detail("Only a module from a registry can have a version, and this is a local path.")
            .hint("Remove the version argument.")
            .into());
    }
    let parsed = constraints(&text, Constraints::parse_for_module)?;
    Ok(Some((text.value, parsed)))
}
