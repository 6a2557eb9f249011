//! What can be learnt of one root from its files alone: where its state is, and which states it reads.

use std::collections::BTreeSet;
use std::sync::Arc;

use terrane_config::{GivenValues, Inputs, Module, StaticScope, StaticValues};
use terrane_diagnostic::{Diagnostic, Errors, OrReport, Sink};
use terrane_functions::Witness;
use terrane_install::InstalledModules;
use terrane_model::Name;
use terrane_operation::Folder;
use terrane_store::{BackendConfig, DEFAULT_WORKSPACE, DataFolder, DeclaredBackend, StatePlace};

use super::expressions::outputs_used;
use super::folders::{Loaded, Shelf};
use super::frame::{Frame, Ground};
use super::links::{Link, LinkEnd, as_clause, links_in};
use crate::root::Root;

pub struct Surveyed {
    pub root: Root,
    pub workspace: String,
    /// The error is a clause that says why the place is not known, as of a backend that `init` has yet to complete.
    pub place: Result<StatePlace, String>,
    pub links: Vec<Link>,
    /// The root module's own calls of modules that `init` has yet to fetch. They may hold more links.
    pub uninstalled_calls: usize,
    /// What is wrong with its own files. Its plan fails with the same.
    pub errors: Vec<Diagnostic>,
    pub(crate) loaded: Arc<Loaded>,
    inputs: Inputs,
    installed: Option<InstalledModules>,
}

impl Surveyed {
    pub(super) fn of(root: Root, shelf: &Shelf) -> Surveyed {
        let loaded = shelf.get(&root.folder);
        let module = Module { folder: ".".into(), ..loaded.module.clone() };
        let (data, installed) = Folder::left_by_init(&root.environment);
        let ((inputs, workspace), mut found) = Sink::collect(|sink| {
            let inputs =
                GivenValues::gather(&root.environment, &module, &root.variables, sink).inputs_for(&module, sink);
            (inputs, data.workspace().or_report(sink).unwrap_or_else(|_| DEFAULT_WORKSPACE.into()))
        });
        let values = StaticValues { inputs: &inputs, workspace: &workspace, environment: &root.environment };
        let place = place_of(&root, &module, values, &data, &mut found);
        found.retain(Diagnostic::is_error);
        let errors = [loaded.errors.clone(), root.attributed(found)].concat();
        let mut surveyed = Surveyed {
            root,
            workspace,
            place,
            links: Vec::new(),
            uninstalled_calls: 0,
            errors,
            loaded,
            inputs,
            installed,
        };
        (surveyed.links, surveyed.uninstalled_calls) = surveyed.with_frame(shelf, None, |frame| {
            let mut links = Vec::new();
            links_in(frame, &mut links);
            (links, frame.module().calls.values().filter(|call| frame.place_of(call).is_none()).count())
        });
        surveyed
    }

    /// `witness` sees each file that a function reads.
    pub(crate) fn with_frame<T>(
        &self,
        shelf: &Shelf,
        witness: Option<Arc<dyn Witness>>,
        work: impl FnOnce(&Frame) -> T,
    ) -> T {
        let ground = Ground::new(&self.root, shelf, &self.workspace, self.installed.as_ref(), witness);
        work(&ground.root_frame(&self.inputs))
    }

    /// The positions of the roots that it is known to read.
    pub fn reads(&self) -> BTreeSet<usize> {
        let root_at = |link: &Link| if let LinkEnd::Root(upstream) = link.end { Some(upstream) } else { None };
        self.links.iter().filter_map(root_at).collect()
    }

    pub(crate) fn has_unresolved_links(&self) -> bool {
        self.links.iter().any(|link| matches!(link.end, LinkEnd::Unresolved(_)))
    }

    /// Those of another root's `outputs` that it may use.
    pub(crate) fn uses<'n>(&self, upstream: usize, outputs: &'n [Name]) -> BTreeSet<&'n Name> {
        let mut found = BTreeSet::new();
        let leads_there = |link: &&Link| matches!(link.end, LinkEnd::Root(root) if root == upstream);
        for link in self.links.iter().filter(leads_there).filter(|_| !outputs.is_empty()) {
            let used = outputs_used(&link.module.module, &link.address.resource);
            found.extend(outputs.iter().filter(|name| used.as_ref().is_none_or(|used| used.contains(*name))));
        }
        found
    }

    pub(crate) fn sensitive_outputs(&self) -> Vec<Name> {
        let outputs = self.loaded.module.outputs.values();
        outputs.filter(|output| output.sensitive).map(|output| output.name.clone()).collect()
    }
}

/// A backend that Terrane lacks, or one that is partial, is no mistake. Any other failure goes to `mistakes` too.
fn place_of(
    root: &Root,
    module: &Module,
    values: StaticValues,
    data: &DataFolder,
    mistakes: &mut Vec<Diagnostic>,
) -> Result<StatePlace, String> {
    let place = |config: &BackendConfig| config.place(values.workspace, &root.environment).map_err(as_clause);
    let Some((kind, body, header)) = module.state_block() else { return place(&BackendConfig::default()) };
    BackendConfig::placing_arguments(kind).map_err(as_clause)?;
    let mut noted = |errors: Errors| {
        let clause = as_clause(errors[0].clone());
        mistakes.extend(errors.map(|error| error.or_at(header)));
        clause
    };
    let scope = StaticScope::new(module, values);
    let declared = DeclaredBackend::decode(kind, body, header, &scope).map_err(&mut noted)?;
    let written = place(&declared.with_settings(&root.environment, &root.backend_settings).map_err(noted)?);
    // What `init` was given counts, unless the settings say it all. A plan refuses a root where those two differ.
    match data.backend(Some(&declared)) {
        Ok(recorded) if root.backend_settings.is_empty() || written.is_err() => place(&recorded),
        _ => written,
    }
}
