//! The flags that the commands which plan share.

use std::path::{Path, PathBuf};

use clap::Args;
use terrane_diagnostic::{Diagnostic, Source};
use terrane_model::{AddressError, InstanceAddress, Mode, PlanMode, PlanOptions, Refresh, Target};

use super::parallelism::ParallelismFlag;
use crate::commands::roots::refuse_with_many_roots;
use crate::flags::{InputFlag, LockFlags, StateFileFlags, VariableFlags};

/// How to load and run, whatever is planned.
#[derive(Args)]
pub struct RunFlags {
    #[command(flatten)]
    pub variables: VariableFlags,
    #[command(flatten)]
    pub input: InputFlag,
    #[command(flatten)]
    pub parallelism: ParallelismFlag,
    /// Write a trace for Perfetto to this file, and say where the time went
    #[arg(long, value_name = "FILE")]
    pub profile: Option<PathBuf>,
    #[command(flatten)]
    pub lock: LockFlags,
    #[command(flatten)]
    pub files: StateFileFlags,
}

impl RunFlags {
    /// For a run of many roots, where an address or a file of one root would mean nothing.
    pub fn check_fit_many_roots(&self, options: &PlanOptions) -> Result<(), Diagnostic> {
        let StateFileFlags { state, state_out, backup } = &self.files;
        refuse_with_many_roots(&[
            ("-target", !options.targets.is_empty()),
            ("-exclude", !options.excludes.is_empty()),
            ("-replace", !options.replace.is_empty()),
            ("-invoke", !options.invoke.is_empty()),
            ("-generate-config-out", options.generate_config),
            ("-profile", self.profile.is_some()),
            ("-state", state.is_some()),
            ("-state-out", state_out.is_some()),
            ("-backup", backup.is_some()),
        ])
    }
}

#[derive(Args)]
pub struct TargetFlags {
    /// Work only on this resource or module, and on what it needs. May be repeated
    #[arg(long, value_name = "ADDRESS")]
    target: Vec<Target>,
    /// Leave out this resource or module, and what needs it. May be repeated
    #[arg(long, value_name = "ADDRESS", conflicts_with = "target")]
    exclude: Vec<Target>,
    /// Like -target, for each address in this file: one a line, and # for a comment
    #[arg(long, value_name = "FILE", value_parser = listed_in, conflicts_with_all = ["exclude", "exclude_file"])]
    target_file: Vec<Listed>,
    /// Like -exclude, for each address in this file
    #[arg(long, value_name = "FILE", value_parser = listed_in, conflicts_with = "target")]
    exclude_file: Vec<Listed>,
}

type Listed = Vec<Target>;

/// Why the value of a flag is refused. It follows clap's naming of the flag.
#[derive(Debug, thiserror::Error)]
pub enum BadValue {
    #[error(transparent)]
    Address(#[from] AddressError),
    #[error("it takes an instance of a managed resource")]
    NotManaged,
    #[error("it takes the address of an action, such as action.TYPE.NAME")]
    NotAnAction,
    #[error("{}", .0.detail)]
    Unreadable(Diagnostic),
    #[error("on line {line}, {cause}")]
    ListedAddress { line: usize, cause: AddressError },
    #[error("it lists no address")]
    EmptyList,
}

fn listed_in(path: &str) -> Result<Listed, BadValue> {
    let source = Source::read(Path::new(path)).map_err(BadValue::Unreadable)?;
    let mut listed = Vec::new();
    for (line, text) in (1..).zip(source.text().lines().map(str::trim)) {
        if !text.is_empty() && !text.starts_with('#') {
            listed.push(text.parse().map_err(|cause| BadValue::ListedAddress { line, cause })?);
        }
    }
    // An empty list of targets would mean everything, which is never what such a file is for.
    if listed.is_empty() { Err(BadValue::EmptyList) } else { Ok(listed) }
}

impl TargetFlags {
    pub fn options(&self) -> PlanOptions {
        let targets = [self.target.clone(), self.target_file.concat()].concat();
        let excludes = [self.exclude.clone(), self.exclude_file.concat()].concat();
        PlanOptions { targets, excludes, ..PlanOptions::default() }
    }
}

/// What to plan.
#[derive(Args)]
pub struct PlanFlags {
    /// Plan to destroy every object in the state
    #[arg(long)]
    destroy: bool,
    /// Plan only to bring the state in line with the real objects
    #[arg(long)]
    refresh_only: bool,
    /// Trust the state, and do not read the real objects first
    #[arg(long, default_value_t = true)]
    refresh: bool,
    /// Read only the real objects that would change by their stored state
    #[arg(long)]
    minimal_refresh: bool,
    /// Replace this instance even if it has not changed. May be repeated
    #[arg(long, value_name = "ADDRESS", value_parser = managed_instance)]
    replace: Vec<InstanceAddress>,
    /// Run this action, and change nothing else
    #[arg(long, value_name = "ACTION", value_parser = action)]
    invoke: Vec<Target>,
    #[command(flatten)]
    targets: TargetFlags,
}

pub fn managed_instance(text: &str) -> Result<InstanceAddress, BadValue> {
    let address: InstanceAddress = text.parse()?;
    if address.resource.mode == Mode::Managed { Ok(address) } else { Err(BadValue::NotManaged) }
}

fn action(text: &str) -> Result<Target, BadValue> {
    let target: Target = text.parse()?;
    match target.clone().into_instance() {
        Ok(address) if address.resource.mode == Mode::Action => Ok(target),
        _ => Err(BadValue::NotAnAction),
    }
}

impl PlanFlags {
    pub fn options(&self) -> Result<PlanOptions, Diagnostic> {
        self.options_when(self.destroy)
    }

    pub fn options_for_destroy(&self) -> Result<PlanOptions, Diagnostic> {
        if self.destroy {
            return Err(Diagnostic::error("terrane destroy has no need of -destroy").hint("Leave the flag out."));
        }
        self.options_when(true)
    }

    fn options_when(&self, destroy: bool) -> Result<PlanOptions, Diagnostic> {
        let chosen = self.targets.options();
        let destroying = ("-destroy", destroy);
        let refresh_only = ("-refresh-only", self.refresh_only);
        let no_refresh = ("-refresh=false", !self.refresh);
        let minimal = ("-minimal-refresh", self.minimal_refresh);
        let replace = ("-replace", !self.replace.is_empty());
        let invoke = ("-invoke", !self.invoke.is_empty());
        exclusive(refresh_only, &[destroying, no_refresh, minimal, replace])?;
        exclusive(minimal, &[no_refresh])?;
        exclusive(replace, &[destroying, invoke])?;
        exclusive(invoke, &[destroying])?;
        exclusive(invoke, &[("-exclude", !chosen.excludes.is_empty()), ("a second -invoke", self.invoke.len() > 1)])?;

        let mode = match (destroy, self.refresh_only) {
            (true, _) => PlanMode::Destroy,
            (_, true) => PlanMode::RefreshOnly,
            _ => PlanMode::Normal,
        };
        let refresh = match (self.refresh, self.minimal_refresh) {
            (false, _) => Refresh::Skip,
            (_, true) => Refresh::Minimal,
            _ => Refresh::Full,
        };
        Ok(PlanOptions { refresh, replace: self.replace.clone(), invoke: self.invoke.clone(), mode, ..chosen })
    }
}

/// For a file of generated configuration, before the work that would fill it.
pub fn require_new_file(path: &Path) -> Result<(), Diagnostic> {
    if path.symlink_metadata().is_err() {
        return Ok(());
    }
    Err(Diagnostic::error(format!("{} already exists", path.display()))
        .detail("Generated configuration goes only to a new file.")
        .hint("Name another file, or delete this one."))
}

/// Each flag is given by its name, and whether it is set.
fn exclusive((flag, is_set): (&str, bool), others: &[(&str, bool)]) -> Result<(), Diagnostic> {
    for &(other, other_is_set) in others {
        if is_set && other_is_set {
            return Err(Diagnostic::error(format!("Cannot combine {flag} with {other}")).hint("Leave one of them out."));
        }
    }
    Ok(())
}
