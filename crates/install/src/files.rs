//! Changes to the file system that arrive whole or not at all. Every path here has been located.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use terrane_diagnostic::Diagnostic;
use terrane_environment::Environment;
pub(crate) use terrane_os::fs::names_in;
use terrane_os::fs::{canonicalize, remove_file_or_link, symlink};

const MOST_RIVALS: usize = 8;

/// Words a failure on disk, as in `.map_err(cannot("write", path))`.
pub(crate) fn cannot<E: Into<io::Error>>(action: &str, path: &Path) -> impl Fn(E) -> Diagnostic {
    move |error| {
        Diagnostic::error(format!("Cannot {action} {}", path.display()))
            .detail(format!("{}.", error.into()))
            .hint("Check the path, its permissions and the free space on its disk.")
    }
}

fn created_parent(path: &Path) -> io::Result<&Path> {
    let parent = match path.parent() {
        Some(parent) if !parent.as_os_str().is_empty() => parent,
        _ => Path::new("."),
    };
    fs::create_dir_all(parent)?;
    Ok(parent)
}

/// Makes a file, a folder or a link under a passing name, then puts it in the place of whatever is at `path`.
pub(crate) fn replace<T>(path: &Path, make: impl FnOnce(&Path) -> Result<T, Diagnostic>) -> Result<T, Diagnostic> {
    let failed = cannot("write", path);
    let staging = scratch_in(created_parent(path).map_err(&failed)?)?;
    let staged = staging.path().join("new");
    let made = make(&staged)?;
    // Only a file or a link can be replaced in one step. A folder is moved aside, to go away with the staging one,
    // and again if another run on the same plugin cache fills the gap first.
    let mut placed = fs::rename(&staged, path);
    for attempt in 0..MOST_RIVALS {
        if placed.is_ok() {
            break;
        }
        let _ = fs::rename(path, staging.path().join(attempt.to_string()));
        placed = fs::rename(&staged, path);
    }
    placed.map_err(&failed)?;
    Ok(made)
}

/// Writes through a symbolic link, which is how projects share one lock file, and keeps the permissions.
pub(crate) fn write(path: &Path, bytes: &[u8]) -> Result<(), Diagnostic> {
    let target = canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let fill = |staged: &Path| {
        let mut file = fs::File::create(staged)?;
        file.write_all(bytes)?;
        match fs::metadata(&target) {
            Ok(old) => file.set_permissions(old.permissions()),
            Err(_) => Ok(()),
        }
    };
    replace(&target, |staged| fill(staged).map_err(cannot("write", path)))
}

/// A hidden folder that is removed when dropped.
pub(crate) fn scratch_in(folder: &Path) -> Result<tempfile::TempDir, Diagnostic> {
    fs::create_dir_all(folder)
        .and_then(|()| tempfile::Builder::new().prefix(".terrane-").tempdir_in(folder))
        .map_err(cannot("write to", folder))
}

/// Removes a file, a link or a whole folder, if there is one.
pub(crate) fn remove(path: &Path) -> Result<(), Diagnostic> {
    let removed = match fs::symlink_metadata(path) {
        Ok(found) if found.is_dir() => fs::remove_dir_all(path),
        Ok(_) => remove_file_or_link(path),
        Err(_) => Ok(()),
    };
    removed.map_err(cannot("remove", path))
}

/// Repeats a folder's tree at `to`, making each file with `place`. Links stay links, and `.git` is left out.
pub(crate) fn copy_tree(
    from: &Path,
    to: &Path,
    place: impl Fn(&Path, &Path) -> io::Result<()>,
) -> Result<(), Diagnostic> {
    let entries =
        walkdir::WalkDir::new(from).into_iter().filter_entry(|entry| entry.depth() == 0 || entry.file_name() != ".git");
    for entry in entries {
        let entry = entry.map_err(cannot("read", from))?;
        let target = to.join(entry.path().strip_prefix(from).unwrap_or(entry.path()));
        let made = if entry.depth() == 0 || entry.file_type().is_dir() {
            fs::create_dir_all(&target)
        } else if entry.file_type().is_symlink() {
            fs::read_link(entry.path()).and_then(|way| link_or_copy(&way, &target, entry.path()))
        } else {
            place(entry.path(), &target)
        };
        made.map_err(cannot("write", &target))?;
    }
    Ok(())
}

pub(crate) fn copy_file(from: &Path, to: &Path) -> io::Result<()> {
    fs::copy(from, to).map(drop)
}

/// Makes `link` lead along `way`. Where the system allows no links, it is a copy of `original`, to which the way leads.
pub(crate) fn link_or_copy(way: &Path, link: &Path, original: &Path) -> io::Result<()> {
    symlink(way, link).or_else(|_| copy_in_place_of_link(original, link))
}

fn copy_in_place_of_link(original: &Path, link: &Path) -> io::Result<()> {
    // A copy, unlike a link, would overwrite what is there, or write through it.
    if link.symlink_metadata().is_ok() {
        return Err(io::ErrorKind::AlreadyExists.into());
    }
    let original = canonicalize(original)?;
    if canonicalize(link.with_file_name("."))?.starts_with(&original) {
        return Err(io::Error::other("a link to a folder around it cannot be replaced by a copy"));
    }
    for entry in walkdir::WalkDir::new(&original).follow_links(true) {
        let entry = entry?;
        let mut copy = link.to_owned();
        copy.extend(entry.path().strip_prefix(&original).unwrap_or(entry.path()));
        if entry.file_type().is_dir() { fs::create_dir(copy) } else { copy_file(entry.path(), &copy) }?;
    }
    Ok(())
}

/// Makes `link` lead to a folder, or a copy of it where the system allows no links.
pub(crate) fn link_folder(folder: &Path, link: &Path) -> Result<(), Diagnostic> {
    let real = canonicalize(folder).map_err(cannot("read", folder))?;
    // The link may be there already, or `folder` may be the very place, as when a mirror doubles as the cache.
    if canonicalize(link).is_ok_and(|present| present == real) {
        return Ok(());
    }
    let folder = Environment::absolute(folder).map_err(cannot("find", folder))?;
    replace(link, |staged| {
        terrane_os::fs::link_folder(&folder, staged).or_else(|_| copy_tree(&folder, staged, copy_file))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_stands_for_a_link_unless_it_would_be_endless_or_empty_or_replace_something() {
        let top = tempfile::tempdir().unwrap();
        let at = |name| top.path().join(name);
        fs::create_dir_all(at("real/inner")).unwrap();
        fs::write(at("real/inner/a.tf"), "a").unwrap();
        copy_in_place_of_link(&at("real"), &at("folder")).unwrap();
        copy_in_place_of_link(&at("real/inner/a.tf"), &at("file")).unwrap();
        assert_eq!([at("folder/inner/a.tf"), at("file")].map(|path| fs::read_to_string(path).unwrap()), ["a", "a"]);
        assert!(copy_in_place_of_link(&at("real"), &at("real/inner/loop")).is_err());
        assert!(copy_in_place_of_link(&at("absent"), &at("dangling")).is_err());
        assert!(copy_in_place_of_link(&at("real/inner/a.tf"), &at("file")).is_err());
    }
}
