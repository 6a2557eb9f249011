//! The parts of `init` that can be asked for alone: `get`, `providers lock` and `providers mirror`.

use std::path::Path;

use terrane_diagnostic::{Diagnostic, OrReport, Reported};
use terrane_install::{Export, Locks, Need, Platform, ProviderOrigin, Reporter};
use terrane_model::{ProviderSource, State};

use crate::loading::{Folder, Invocation, ModuleSupply, Root, Sources, test_files};

pub struct LockRequest<'a> {
    pub platforms: &'a [Platform],
    pub origin: ProviderOrigin,
    pub test_folder: &'a Path,
    /// Source addresses as they were typed. None at all means every provider.
    pub providers: &'a [String],
    pub report: Reporter<'a>,
}

pub struct MirrorRequest<'a> {
    pub platforms: &'a [Platform],
    /// If not, the newest versions that the constraints allow are taken.
    pub obeys_lock_file: bool,
    pub destination: &'a Path,
    pub report: Reporter<'a>,
}

pub fn get_modules(
    invocation: &Invocation,
    test_folder: &Path,
    upgrade: bool,
    report: Reporter,
) -> Result<(), Reported> {
    let mut folder = Folder::open(invocation);
    let root = Root::load(invocation)?;
    folder.learn_backend_host(&root);
    let tests = test_files(invocation, test_folder)?;
    Sources::load(&root, &folder, &tests, ModuleSupply::Install { upgrade, report }, invocation.sink)?;
    Ok(())
}

/// Gives the names of the lock files that changed.
pub fn lock_providers(invocation: &Invocation, request: LockRequest) -> Result<Vec<&'static str>, Reported> {
    let sink = invocation.sink;
    let folder = Folder::open(invocation);
    let root = Root::load(invocation)?;
    let tests = test_files(invocation, request.test_folder)?;
    let sources = Sources::load(&root, &folder, &tests, ModuleSupply::Installed, sink)?;
    let mut needs = sources.needs(invocation.environment, State::default()).or_report(sink)?;
    if !request.providers.is_empty() {
        needs = named(&needs, request.providers).or_report(sink)?;
    }
    let export = Export { needs: &needs, platforms: request.platforms, origin: request.origin, report: request.report };
    folder.install.lock_providers(&export, sink)
}

fn named(needs: &[Need], names: &[String]) -> Result<Vec<Need>, Diagnostic> {
    let mut chosen = Vec::new();
    for name in names {
        let source = name.parse::<ProviderSource>().ok();
        let Some(need) = needs.iter().find(|need| Some(&need.source) == source.as_ref()) else {
            return Err(Diagnostic::error("Invalid provider argument")
                .detail(format!("The configuration requires no provider {name:?}."))
                .hint("`terrane providers` lists those that it does."));
        };
        chosen.push(need.clone());
    }
    Ok(chosen)
}

pub fn mirror_providers(invocation: &Invocation, request: &MirrorRequest) -> Result<(), Reported> {
    let sink = invocation.sink;
    let folder = Folder::open(invocation);
    let root = Root::load(invocation)?;
    let sources = Sources::load(&root, &folder, &[], ModuleSupply::Installed, sink)?;
    let needs = sources.needs(invocation.environment, State::default()).or_report(sink)?;
    let locks = if request.obeys_lock_file { folder.install.locks().or_report(sink)? } else { Locks::default() };
    let export =
        Export { needs: &needs, platforms: request.platforms, origin: ProviderOrigin::Direct, report: request.report };
    folder.install.mirror_providers(&export, &locks, request.destination, sink)
}
