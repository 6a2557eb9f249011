//! Which roots some changed files are part of. In doubt, a root is touched: leaving one out would be a wrong plan.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use parking_lot::Mutex;
use terrane_config::{InputArgument, cleaned, configuration_files};
use terrane_engine::Each;
use terrane_environment::Environment;
use terrane_eval::{Bindings, Call, CallError, Reference, Use, evaluate_inside, for_each_use};
use terrane_functions::{DiskRead, Witness};
use terrane_install::{LOCK_FILE, PIN_FILE};
use terrane_os::fs::real_path;
use terrane_syntax::Expression;
use terrane_value::{Type, Value};

use super::git::Changes;
use crate::run::{cores, each_side_by_side};
use crate::survey::{Frame, Repository, Surveyed, Written, written_blocks};

const LONGEST_PATH: usize = 1024;

/// Only the roots that are `wanted` are looked at.
pub fn touched_roots(repository: &Repository, changes: &Changes, wanted: &[bool]) -> Vec<usize> {
    let files: BTreeSet<&Path> =
        changes.files.iter().map(PathBuf::as_path).filter(|file| !is_made_by_a_run(file)).collect();
    let candidates: Vec<usize> = (0..wanted.len()).filter(|&root| wanted[root] && !files.is_empty()).collect();
    if files.contains(&*real_path(&repository.settings.file())) {
        return candidates;
    }
    let owners = files.iter().filter_map(|file| owner(&repository.start, &changes.top, file)).collect();
    let changed = Changed { files, owners };
    let is_touched = each_side_by_side(&candidates, cores(), |&root| {
        changed.meets(&Footprint::of(&repository.roots[root], repository, &changes.top))
    });
    candidates.into_iter().zip(is_touched).filter(|(_, is_touched)| *is_touched).map(|(root, _)| root).collect()
}

fn is_made_by_a_run(file: &Path) -> bool {
    file.iter().any(|name| name == ".terraform" || name.to_string_lossy().contains(".tfstate"))
}

/// The module whose folder a file is in, or nearest below. A provider may read anything there, so only what is plainly
/// not for it has no owner, and counts only if the configuration names it.
fn owner<'f>(environment: &Environment, top: &Path, file: &'f Path) -> Option<&'f Path> {
    let name = file.file_name()?.to_string_lossy();
    let plain_name = name.strip_suffix(".json").unwrap_or(&name);
    let is_automatic = plain_name == "terraform.tfvars" || plain_name.ends_with(".auto.tfvars");
    if is_automatic
        || plain_name.ends_with(".tf")
        || plain_name.ends_with(".tofu")
        || [LOCK_FILE, PIN_FILE].contains(&&*name)
    {
        return file.parent();
    }
    let is_module = |folder: &&Path| configuration_files(environment, folder).is_ok_and(|files| !files.is_empty());
    let folder = file.ancestors().skip(1).take_while(|folder| folder.starts_with(top)).find(is_module)?;
    let is_hidden = file.strip_prefix(folder).ok()?.to_string_lossy().starts_with('.');
    let is_beside = file.parent() == Some(folder) && (name.ends_with(".md") || plain_name.ends_with(".tfvars"));
    if is_hidden || is_beside { None } else { Some(folder) }
}

struct Changed<'a> {
    files: BTreeSet<&'a Path>,
    owners: BTreeSet<&'a Path>,
}

impl Changed<'_> {
    fn meets(&self, footprint: &Footprint) -> bool {
        // A submodule that has changed is listed by its folder.
        let is_in_changed = |path: &PathBuf| path.ancestors().any(|around| self.files.contains(around));
        let holds_changed =
            |path: &PathBuf| self.files.range(path.as_path()..).next().is_some_and(|file| file.starts_with(path));
        footprint.modules.iter().any(|folder| self.owners.contains(folder.as_path()) || is_in_changed(folder))
            || footprint.named.iter().any(|path| is_in_changed(path) || holds_changed(path))
    }
}

/// What a root is made from, as real paths.
struct Footprint {
    modules: BTreeSet<PathBuf>,
    /// Files, and folders with all that is in them.
    named: BTreeSet<PathBuf>,
}

impl Footprint {
    fn of(surveyed: &Surveyed, repository: &Repository, top: &Path) -> Footprint {
        let root = &surveyed.root;
        let reads = Arc::new(Reads::default());
        let mut search =
            Search { reads: &reads, blocks: HashMap::new(), idle_modules: Vec::new(), arguments: BTreeSet::new() };
        surveyed.with_frame(&repository.shelf, Some(reads.clone()), |frame| search.visit(frame));

        let here = real_path(root.environment.root());
        let folders = search.blocks.keys().chain(&search.idle_modules);
        let modules: BTreeSet<_> = folders.map(|folder| real_path(&here.join(folder))).collect();
        let mut named: Vec<PathBuf> = reads.0.lock().iter().map(PathBuf::from).collect();
        named.extend(
            search.arguments.iter().map(PathBuf::from).filter(|path| cleaned(&here.join(path)).starts_with(top)),
        );
        named.extend(root.backend_settings.iter().filter(|setting| !setting.contains('=')).map(PathBuf::from));
        for argument in &root.variables {
            if let InputArgument::File(path) | InputArgument::SharedFile(path) = argument {
                named.push(path.clone());
            }
        }
        named.extend(modules.iter().flat_map(|folder| links_in(folder)));
        // Either a link or what it leads to may have changed.
        let both_names = |path: PathBuf| [cleaned(&here.join(&path)), real_path(&here.join(&path))];
        Footprint { modules, named: named.into_iter().flat_map(both_names).collect() }
    }
}

fn links_in(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink())).map(|entry| entry.path()).collect()
}

/// The paths that functions have read.
#[derive(Default)]
struct Reads(Mutex<BTreeSet<String>>);

impl Witness for Reads {
    fn see(&self, read: &DiskRead, _call: &Call) -> Result<(), CallError> {
        let path = match read.request[..] {
            ["fileset", folder, pattern] => {
                let fixed = pattern.split(['*', '?', '[', '{']).next().unwrap_or_default();
                format!("{folder}/{}", folder_part(fixed))
            }
            [_, path, ..] => path.to_owned(),
            _ => return Ok(()),
        };
        self.0.lock().insert(path);
        Ok(())
    }
}

/// The whole folders at the start of a path.
fn folder_part(start: &str) -> &str {
    start.rsplit_once('/').map_or("", |(folders, _)| folders)
}

/// Evaluates every expression of a root's local modules, to see which paths come up.
struct Search<'a> {
    reads: &'a Reads,
    /// By the folder of each module that has been visited.
    blocks: HashMap<PathBuf, Rc<[Written]>>,
    idle_modules: Vec<PathBuf>,
    /// What providers are given that may be a path.
    arguments: BTreeSet<String>,
}

impl Search<'_> {
    fn visit(&mut self, frame: &Frame) {
        let blocks = self.blocks.entry(frame.place.folder.clone());
        let blocks = blocks.or_insert_with(|| written_blocks(frame.module()).into()).clone();
        for block in blocks.iter() {
            let mut instances = frame.instances(&block.repetition).each;
            // What a `for_each` has read counts even if it makes no instance.
            if instances.is_empty() {
                instances.push(Default::default());
            }
            for (_, each) in &instances {
                for expression in &block.expressions {
                    self.look_at(frame, each, expression, block.is_for_provider);
                }
            }
        }
        for call in frame.module().calls.values() {
            let place = frame.place_of(call);
            if let Some(place) = place.as_ref().filter(|place| place.is_local) {
                let children = frame.children(call);
                // Without instances, it still decides which providers are needed.
                self.idle_modules.extend(children.is_empty().then(|| place.folder.clone()));
                for child in children.iter() {
                    self.visit(child);
                }
            } else {
                // A fetched module passes its arguments on to providers.
                for argument in call.arguments.values() {
                    self.look_at(frame, &Each::default(), &argument.value, true);
                }
            }
        }
    }

    fn look_at(&mut self, frame: &Frame, each: &Each, expression: &Expression, is_for_provider: bool) {
        let value = frame.evaluate(expression, each);
        if is_for_provider {
            value.walk(&mut |_, part| {
                self.arguments.extend(as_path(part).filter(|path| path.contains('/') || path == ".."));
                true
            });
        }
        for_each_use(expression, &[], &mut |found| {
            if let Use::Call(call) = found
                && (call.name.value.starts_with("file") || &*call.name.value == "templatefile")
                && let Some(path) = call.arguments.first()
            {
                self.note_unknown_read(frame, each, path);
            }
        });
    }

    /// A read whose path is known only in part counts for all of the folder that is known.
    fn note_unknown_read(&self, frame: &Frame, each: &Each, path: &Expression) {
        let mut loop_variables = Bindings::new();
        for_each_use(path, &[], &mut |found| {
            if let Use::Name(name) = found
                && Reference::parse(name).is_err()
            {
                loop_variables.push((name.root.value.clone(), Value::unknown(Type::Dynamic)));
            }
        });
        let Ok(value) = evaluate_inside(path, &frame.scope(each), loop_variables) else { return };
        let Some(folder) = as_path(&value) else { return };
        let reads = &mut *self.reads.0.lock();
        if !reads.range(folder.clone()..).next().is_some_and(|read| read.starts_with(&folder)) {
            reads.insert(folder);
        }
    }
}

/// A string, or the folders at the start of one that is not known.
fn as_path(value: &Value) -> Option<String> {
    let prefix = value.refinements().prefix.clone();
    let text = if value.is_unknown() { folder_part(prefix.as_deref()?) } else { value.as_str()? };
    let is_plausible = !text.is_empty() && text.len() <= LONGEST_PATH && !text.contains(['\n', '\0']);
    is_plausible.then(|| text.to_owned())
}
