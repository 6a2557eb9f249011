//! Objects whose blocks have gone from one root to another: the warning, and the blocks that hand them over.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use terrane_diagnostic::{Diagnostic, OrReport, Reported, bullets, shell_word};
use terrane_explain::{Asking, Handover, Transfer, TransferSearch, hand_over, rename_hint, suggest_moves};
use terrane_model::PlanMode;
use terrane_operation::write_new_file;

use super::crew::Crew;
use super::outcome::{Entry, Planned, RepositoryPlan};
use crate::MOST_LISTED;
use crate::root::way_to;

/// What `plan -all -suggest-moves` has done.
#[derive(Default)]
pub struct MovesWritten {
    pub files: Vec<PathBuf>,
    /// How many objects they save from being destroyed.
    pub instances: usize,
}

/// The roots of a transfer are positions of entries.
pub fn find<'p>(plan: &'p RepositoryPlan, asking: Asking, crew: &Crew) -> Vec<Transfer<'p>> {
    if plan.mode != PlanMode::Normal {
        return Vec::new();
    }
    let sound = || plan.entries.iter().enumerate().filter_map(|(root, entry)| Some((root, entry.sound()?)));
    let mut search = TransferSearch::among(sound().map(|(root, planned)| (root, &planned.plan)), asking);
    for (root, planned) in sound() {
        search.search_in(root, &planned.plan, &planned.project().context(crew.controls()));
        planned.project().providers().end_idle();
    }
    search.into_transfers()
}

/// For a plan without `-suggest-moves`: on what moves between roots, and on what is renamed in one.
pub fn advice(plan: &RepositoryPlan, transfers: &[Transfer]) -> Vec<Diagnostic> {
    let hint = "To keep them, run `terrane plan -all -suggest-moves=moves.tf`, or move each yourself:";
    let mut advice = advice_with(hint, plan, transfers);
    for entry in &plan.entries {
        let renamed = writable(entry).and_then(|planned| rename_hint(&planned.plan));
        advice.extend(entry.root.attributed(Vec::from_iter(renamed)));
    }
    advice
}

/// One piece for each pair of roots.
fn advice_with(hint: &str, plan: &RepositoryPlan, transfers: &[Transfer]) -> Vec<Diagnostic> {
    let mut by_roots = BTreeMap::<_, Vec<_>>::new();
    for transfer in transfers {
        by_roots.entry((transfer.source, transfer.destination)).or_default().push(transfer);
    }
    let mut advice = Vec::new();
    for ((source, destination), transfers) in by_roots {
        let (source, destination) = (&plan.entries[source].root, &plan.entries[destination].root);
        let pair = |Transfer { delete, create, .. }: &&Transfer| match delete.address == create.address {
            true => delete.address.to_string(),
            false => format!("{}, as {}", delete.address, create.address),
        };
        let command = format!(
            "terrane -chdir={} state mv -to-root={} {} {}",
            shell_word(source.folder.display()),
            shell_word(way_to(&source.environment, destination.environment.root()).display()),
            shell_word(&transfers[0].delete.address),
            shell_word(&transfers[0].create.address)
        );
        advice.push(
            Diagnostic::advice(format!("{} would destroy what {} would create", source.name, destination.name))
                .detail(format!(
                    "These look like the same objects:{}",
                    bullets(transfers.iter().map(pair), MOST_LISTED)
                ))
                .hint(format!("{hint}\n  {command}")),
        );
    }
    advice
}

/// Writes a file of this name in each root that needs one, or none at all if one of them exists.
pub fn write(
    plan: &RepositoryPlan,
    mut transfers: Vec<Transfer>,
    name: &Path,
    crew: &Crew,
) -> Result<MovesWritten, Reported> {
    let mut written = MovesWritten::default();
    let mut blocks = BTreeMap::<usize, Vec<String>>::new();
    let mut leftovers = Vec::new();
    for (root, entry) in plan.entries.iter().enumerate() {
        let Some(planned) = writable(entry) else { continue };
        let within = suggest_moves(&planned.project().context(crew.controls()), &planned.plan);
        planned.project().providers().end_idle();
        crew.sink().report_all(entry.root.attributed(within.advice));
        let is_moved = |side, address| side == root && within.addresses.contains(address);
        transfers
            .retain(|it| !is_moved(it.source, &it.delete.address) && !is_moved(it.destination, &it.create.address));
        written.instances += within.instances;
        blocks.entry(root).or_default().extend((within.blocks > 0).then_some(within.file));
        leftovers.push((root, within.leftovers));
    }
    let transferred: BTreeSet<_> = transfers.iter().map(|it| (it.source, &it.delete.address)).collect();
    for (root, leftovers) in leftovers {
        let advice = leftovers.advice(|address| transferred.contains(&(root, address)));
        crew.sink().report_all(plan.entries[root].root.attributed(Vec::from_iter(advice)));
    }
    let source_of =
        |root: usize| writable(&plan.entries[root]).map(|planned| (&planned.project().config, planned.to_show()));
    let Handover { blocks: handing_over, instances, left } = hand_over(transfers, source_of);
    written.instances += instances;
    for (root, block) in handing_over {
        blocks.entry(root).or_default().push(block);
    }
    blocks.retain(|_, blocks| !blocks.is_empty());
    crew.sink().report_all(advice_with("No block can hand them over. To keep them, move each yourself:", plan, &left));

    check_are_new(plan, blocks.keys().copied().collect(), name).or_report(crew.sink())?;
    for (root, blocks) in blocks {
        let root = &plan.entries[root].root;
        write_new_file(&root.environment, name, &blocks.join("\n"), "-suggest-moves").or_report(crew.sink())?;
        written.files.push(root.folder.join(name));
    }
    Ok(written)
}

/// A block would hold for every workspace or environment of its folder.
fn writable(entry: &Entry) -> Option<&Planned> {
    entry.sound().filter(|_| entry.root.variant.is_none())
}

/// Half of a pair would forget an object that nothing imports.
fn check_are_new(plan: &RepositoryPlan, roots: BTreeSet<usize>, name: &Path) -> Result<(), Diagnostic> {
    for root in roots.into_iter().map(|root| &plan.entries[root].root) {
        if root.environment.locate(name).symlink_metadata().is_ok() {
            return Err(Diagnostic::error(format!("{} already exists", root.folder.join(name).display()))
                .detail("Generated configuration goes only to new files, so none was written.")
                .hint("Give -suggest-moves another name."));
        }
    }
    Ok(())
}
