//! Reads the crate's own sources, to see that its modules stand in layers and that each type has one home.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

/// The code of each module, by its path from the root of the crate.
type Sources = BTreeMap<Vec<String>, String>;

/// For each module, the siblings that it or anything inside it imports.
type Imports = BTreeMap<String, BTreeSet<String>>;

fn sources() -> Sources {
    let mut sources = Sources::new();
    read_folder(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), &[], &mut sources);
    sources
}

fn read_folder(folder: &Path, module: &[String], sources: &mut Sources) {
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap();
        let inner = [module, &[name.to_owned()]].concat();
        match name {
            _ if path.is_dir() => read_folder(&path, &inner, sources),
            "tests" => {}
            "lib" | "mod" => _ = sources.insert(module.to_vec(), code_of(&path)),
            _ => _ = sources.insert(inner, code_of(&path)),
        }
    }
}

/// A file without its comments and its unit tests.
fn code_of(path: &Path) -> String {
    let text = fs::read_to_string(path).unwrap();
    let lines = text.lines().take_while(|line| *line != "mod tests {");
    lines.filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join("\n")
}

/// Every path in the code of a module that starts with `crate` or `super`, made absolute. It ends at any brace.
fn paths_in(module: &[String], code: &str) -> Vec<Vec<String>> {
    let mut paths = Vec::new();
    for word in code.split(|character: char| !character.is_alphanumeric() && character != '_' && character != ':') {
        if !word.starts_with("crate::") && !word.starts_with("super::") {
            continue;
        }
        let mut path = module.to_vec();
        for segment in word.split("::") {
            match segment {
                "crate" => path.clear(),
                "super" => _ = path.pop(),
                name => path.push(name.to_owned()),
            }
        }
        paths.push(path);
    }
    paths
}

/// An import counts between the two siblings at which the importer and the imported part ways.
///
/// What a parent holds or re-exports counts as the parent's, and a parent imports all its children. So to import
/// through `lib.rs`, or through one's own `mod.rs`, closes a loop.
fn imports(sources: &Sources) -> Imports {
    let name = |module: &[String]| format!("crate::{}", module.join("::"));
    let mut imports = Imports::new();
    for (module, code) in sources {
        if let Some((_, parent)) = module.split_last() {
            imports.entry(name(parent)).or_default().insert(name(module));
        }
        for path in paths_in(module, code) {
            let shared = module.iter().zip(&path).take_while(|(own, other)| own == other).count();
            if shared == module.len() {
                continue;
            }
            let imported = match path.get(..=shared) {
                Some(sibling) if sources.contains_key(sibling) => sibling,
                _ => &path[..shared],
            };
            imports.entry(name(&module[..=shared])).or_default().insert(name(imported));
        }
    }
    imports
}

/// All that a module imports, however indirectly.
fn reached_from<'i>(imports: &'i Imports, start: &str) -> BTreeSet<&'i str> {
    let mut reached = BTreeSet::new();
    let mut pending = vec![start];
    while let Some(module) = pending.pop() {
        for imported in imports.get(module).into_iter().flatten() {
            if reached.insert(imported.as_str()) {
                pending.push(imported);
            }
        }
    }
    reached
}

fn modules_on_loops(sources: &Sources) -> Vec<String> {
    let imports = imports(sources);
    imports.keys().filter(|module| reached_from(&imports, module).contains(module.as_str())).cloned().collect()
}

#[test]
fn no_two_modules_import_each_other() {
    assert_eq!(modules_on_loops(&sources()), [""; 0]);
}

#[test]
fn a_loop_is_found_among_siblings_and_through_a_parent() {
    for (code_of_y, expected) in [
        ("use crate::c::C;", &[][..]),
        ("use super::x::X;", &["crate::a::x", "crate::a::y"]),
        ("use super::{X, Y};", &["crate::a", "crate::a::x", "crate::a::y"]),
        ("fn f() { crate::b::g() }", &["crate::a", "crate::b"]),
        ("use crate::Exported;", &["crate::", "crate::a", "crate::b"]),
    ] {
        let files = [("a", ""), ("a x", "use super::y::Y;"), ("a y", code_of_y), ("b", "use crate::a::X;"), ("c", "")];
        let sources = files.map(|(path, code)| (path.split(' ').map(String::from).collect(), code.to_owned()));
        assert_eq!(modules_on_loops(&sources.into()), expected, "{code_of_y}");
    }
}

#[test]
fn no_entry_point_imports_another() {
    let imports = imports(&sources());
    let entry_points = ["crate::apply", "crate::inspect", "crate::plan", "crate::validate"];
    for entry_point in entry_points {
        let reached = reached_from(&imports, entry_point);
        assert!(reached.contains("crate::walk"), "{entry_point} was not read");
        for other in entry_points {
            assert!(!reached.contains(other), "{entry_point} imports {other}");
        }
    }
}

#[test]
fn the_methods_of_a_type_stand_in_the_file_that_declares_it() {
    for (module, code) in sources() {
        for line in code.lines().filter(|line| line.starts_with("impl") && !line.contains(" for ")) {
            // The type is the first word that is not among the parameters of the `impl`.
            let after_parameters = if line.starts_with("impl<") { line.split_once("> ") } else { line.split_once(' ') };
            let name = after_parameters.unwrap().1.split(['<', ' ']).next().unwrap();
            let is_declared = code.contains(&format!("struct {name}")) || code.contains(&format!("enum {name}"));
            assert!(is_declared, "{module:?} has `{line}`");
        }
    }
}
