//! `init` and `validate` for many roots. Neither reads another root, so the links give them no order.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::sync::OnceLock;

use terrane_diagnostic::{Diagnostic, OrReport, Reported};
use terrane_operation::{BackendRequest, InitOperator, InitRequest, InitStep, Invocation, init, validate};
use terrane_store::{BackendConfig, DEFAULT_WORKSPACE, Questions};

use super::crew::{Crew, Milestone};
use super::schedule::{cores, in_order};
use crate::order::Edges;
use crate::root::{Variant, way_to};
use crate::selection::Selection;
use crate::survey::{Repository, Surveyed};

pub fn init_all(
    repository: &Repository,
    selection: &Selection,
    request: &InitRequest,
    force_copy: bool,
    crew: &Crew,
) -> Result<(), Reported> {
    if request.backend.is_some() {
        repository.check_each_state_has_one_writer().or_report(crew.sink())?;
    }
    let operator = Unattended { force_copy, crew };
    for_each_root(repository, selection, crew, |surveyed, invocation| {
        let mut environment = invocation.environment.clone();
        let block = surveyed.loaded.module.state_block();
        let has_default = block.is_none_or(|(kind, ..)| BackendConfig::always_has_default_workspace(kind));
        if has_default && let Some(Variant::Workspace(_)) = surveyed.root.variant {
            // The workspace may not exist until its first apply.
            environment = environment.with_variable("TF_WORKSPACE", DEFAULT_WORKSPACE);
        }
        let settings = backend_settings(surveyed, request, repository);
        let backend = request.backend.as_ref().map(|given| BackendRequest {
            settings: &settings,
            lock: given.lock.clone(),
            ..*given
        });
        let mut options = request.options.clone();
        for folder in &mut options.plugin_dirs {
            *folder = way_to(&environment, &repository.start.root().join(&folder));
        }
        let invocation = Invocation { environment: &environment, ..*invocation };
        init(&invocation, &InitRequest { backend, options, ..*request }, &operator).map(drop)
    })
}

/// Those of `terrane.toml`, and then the command's own. A root without a backend takes none.
fn backend_settings(surveyed: &Surveyed, request: &InitRequest, repository: &Repository) -> Vec<String> {
    let (Some(given), Some(_)) = (&request.backend, &surveyed.loaded.module.backend) else { return Vec::new() };
    let mut settings = surveyed.root.backend_settings.clone();
    for setting in given.settings {
        if setting.is_empty() || setting.contains('=') {
            settings.push(setting.clone());
        } else {
            let file = way_to(&surveyed.root.environment, &repository.start.root().join(setting));
            settings.push(file.to_string_lossy().into_owned());
        }
    }
    settings
}

pub fn validate_all(
    repository: &Repository,
    selection: &Selection,
    test_folder: Option<&Path>,
    crew: &Crew,
) -> Result<(), Reported> {
    for_each_root(repository, selection, crew, |_, invocation| {
        validate(invocation, Path::new("."), test_folder, crew.controls())
    })
}

/// It goes on after one has failed. The roots of one folder take turns, since they share its lock file.
fn for_each_root(
    repository: &Repository,
    selection: &Selection,
    crew: &Crew,
    work: impl Fn(&Surveyed, &Invocation) -> Result<(), Reported> + Sync,
) -> Result<(), Reported> {
    let roots: Vec<&Surveyed> =
        (0..repository.roots.len()).filter(|&it| selection.has(it)).map(|it| &repository.roots[it]).collect();
    let mut last_in_folder = HashMap::new();
    let mut before = Edges::new();
    for (position, surveyed) in roots.iter().enumerate() {
        before.push(BTreeSet::from_iter(last_in_folder.insert(&surveyed.root.folder, position)));
    }
    let results: Vec<OnceLock<_>> = roots.iter().map(|_| OnceLock::new()).collect();
    // Each starts one process of each provider, which then keeps a core busy.
    in_order(&before, crew.given.roots_at_once.unwrap_or_else(cores), |position| {
        let surveyed = roots[position];
        if !crew.is_cancelled() {
            let (outcome, _) = results[position].get_or_init(|| crew.in_root(&surveyed.root, |it| work(surveyed, it)));
            crew.reach(Milestone::RootEnded { root: &surveyed.root.name, succeeded: outcome.is_ok() });
        }
    });
    for (_, found) in results.into_iter().filter_map(OnceLock::into_inner) {
        crew.sink().report_all(found);
    }
    crew.stop_if_cancelled()?;
    crew.sink().stop_if_errors()
}

/// Roots run side by side, so none of them can ask.
struct Unattended<'a> {
    force_copy: bool,
    crew: &'a Crew<'a>,
}

impl InitOperator for Unattended<'_> {
    fn announce(&self, _: InitStep<'_>) {}

    fn stage_ended(&self) {}
}

impl Questions for Unattended<'_> {
    fn confirm_copy(&self, description: &str) -> Result<bool, Diagnostic> {
        if self.force_copy {
            return Ok(true);
        }
        Err(Diagnostic::error("Copying the state needs a yes or a no")
            .detail(description)
            .hint("Add -force-copy, or run a plain init in that root and answer there."))
    }

    fn ask(&self, _: &str, _: &str) -> Option<String> {
        None
    }

    fn keep_waiting(&self) -> bool {
        !self.crew.is_cancelled()
    }
}
