//! Replaces a file's contents without replacing the file, which would void Terraform's lock on it.
//!
//! Invariant: while the file is anything but its old or its new contents, a whole copy of the new ones is on disk,
//! and the file can be told from one that somebody else has written since.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};
use terrane_os::fs::{create_new_private, reserve, sync, write_all_at};

const VERSION: u64 = 1;
/// Stands first in the file during a write, so that no tool takes a half-written state for a state.
const UNFINISHED: u8 = 0;
/// What a disk writes whole or not at all.
const SECTOR: usize = 512;

/// The first line of a copy. The new contents follow.
#[derive(Serialize, Deserialize)]
struct Label {
    terrane_copy: u64,
    length: usize,
    crc32: u32,
    old_length: usize,
    /// A checksum for each sector of the old contents.
    old_sectors: Vec<u32>,
    /// And one for the last sector as it is if a longer file has been cut to the new length.
    old_end: Option<u32>,
}

/// The contents of the file, or those of its copy if a write was cut short.
pub fn read(file: &File, copy: &Path) -> io::Result<Vec<u8>> {
    let mut found = contents(file)?;
    // A reader without the lock may meet a write that ends, and takes its copy away, a moment later.
    for _ in 0..3 {
        if let Some(whole) = replacement(&found, copy)? {
            return Ok(whole);
        }
        if found.first() == Some(&UNFINISHED) {
            found = contents(file)?;
        }
    }
    Ok(found)
}

/// Puts the copy on disk, overwrites the file, and then takes the copy away.
pub fn write(file: &File, copy: &Path, new: &[u8]) -> io::Result<()> {
    repair(file, copy)?;
    let prepared = write_copy(copy, &contents(file)?, new).and_then(|()| reserve(file, new.len()));
    if let Err(error) = prepared {
        let _ = fs::remove_file(copy);
        return Err(error);
    }
    overwrite(file, new)?;
    fs::remove_file(copy)
}

/// Finishes a write that was cut short, and clears away its copy.
pub fn repair(file: &File, copy: &Path) -> io::Result<()> {
    if !copy.exists() {
        return Ok(());
    }
    let found = contents(file)?;
    match replacement(&found, copy)? {
        Some(whole) => overwrite(file, &whole)?,
        // The file will be refused, and whoever repairs it by hand needs all that there is.
        None if found.first() == Some(&UNFINISHED) => return Ok(()),
        None => {}
    }
    fs::remove_file(copy)
}

fn contents(mut file: &File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    // A pipe, as `-state=<(…)` gives, has no start to go back to.
    let _ = file.rewind();
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn write_copy(copy: &Path, old: &[u8], new: &[u8]) -> io::Result<()> {
    let old_sectors = old.chunks(SECTOR).map(crc32fast::hash).collect();
    let old_end = old.get(new.len() - new.len() % SECTOR..new.len()).map(crc32fast::hash);
    let label = Label {
        terrane_copy: VERSION,
        length: new.len(),
        crc32: crc32fast::hash(new),
        old_length: old.len(),
        old_sectors,
        old_end,
    };
    // Changing the permissions of one that is there would fail on file systems that have none.
    let mut file = match create_new_private(copy) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => File::create(copy)?,
        created => created?,
    };
    file.write_all((serde_json::to_string(&label)? + "\n").as_bytes())?;
    file.write_all(new)?;
    sync(&file)
}

fn overwrite(file: &File, new: &[u8]) -> io::Result<()> {
    let (first, rest) = new.split_at(new.len().min(1));
    write_all_at(file, &[UNFINISHED], 0)?;
    write_all_at(file, rest, 1)?;
    file.set_len(new.len() as u64)?;
    write_all_at(file, first, 0)?;
    sync(file)
}

/// The copy's contents, if the file was torn while they were being written to it.
fn replacement(found: &[u8], copy: &Path) -> io::Result<Option<Vec<u8>>> {
    let mut bytes = match fs::read(copy) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        // Another user's copy matters only if the file is torn, and then the file is refused.
        Err(error) if error.kind() == ErrorKind::PermissionDenied => return Ok(None),
        other => other?,
    };
    let Some(end) = bytes.iter().position(|byte| *byte == b'\n') else { return Ok(None) };
    let new = bytes.split_off(end + 1);
    let Ok(label) = serde_json::from_slice::<Label>(&bytes) else { return Ok(None) };
    let is_whole = label.terrane_copy == VERSION && label.length == new.len() && label.crc32 == crc32fast::hash(&new);
    if !is_whole {
        return Ok(None);
    }
    let is_torn = found.first() == Some(&UNFINISHED) || is_mixture(found, &label, &new);
    Ok(if is_torn { Some(new) } else { None })
}

/// After a power cut, any sector may be old, new or blank.
fn is_mixture(found: &[u8], label: &Label, new: &[u8]) -> bool {
    let sectors = || found.chunks(SECTOR).enumerate();
    let is_untouched = found.len() == label.old_length && sectors().all(|(at, sector)| label.had_sector(at, sector));
    if is_untouched || found.is_empty() {
        return false;
    }
    sectors().all(|(at, sector)| label.had_sector(at, sector) || has_sector(new, at, sector) || is_blank(sector))
}

impl Label {
    /// Whether the old contents had this sector at this place, but for blanks beyond their end.
    fn had_sector(&self, at: usize, sector: &[u8]) -> bool {
        let old_bytes_left = self.old_length.saturating_sub(at * SECTOR);
        let (old_part, beyond) = sector.split_at(sector.len().min(old_bytes_left));
        let checksum = crc32fast::hash(old_part);
        let is_cut = at == self.length / SECTOR && self.old_end == Some(checksum);
        (is_cut || self.old_sectors.get(at) == Some(&checksum)) && is_blank(beyond)
    }
}

/// Whether `contents` have this sector at this place, as far as both go.
fn has_sector(contents: &[u8], at: usize, sector: &[u8]) -> bool {
    let Some(own) = contents.chunks(SECTOR).nth(at) else { return false };
    own.iter().zip(sector).all(|(own, found)| own == found)
}

fn is_blank(bytes: &[u8]) -> bool {
    bytes.iter().all(|byte| *byte == 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    const COPY: &[u8] = include_bytes!("../../fixtures/terrane-copy-1");

    fn text(length: usize, seed: usize) -> Vec<u8> {
        (0..length).map(|at| b'a' + ((at * seed + at / 7) % 26) as u8).collect()
    }

    fn pairs() -> impl Iterator<Item = (Vec<u8>, Vec<u8>)> {
        [(0, 700), (1300, 600), (600, 1300), (1100, 1100)].into_iter().map(|(old, new)| (text(old, 3), text(new, 5)))
    }

    /// What a reader gets from a file and a copy, having checked that a repair leaves just that.
    fn recovered(found: &[u8], copy: &[u8]) -> Vec<u8> {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("state");
        let copy_path = folder.path().join("copy");
        fs::write(&path, found).unwrap();
        fs::write(&copy_path, copy).unwrap();
        let file = File::options().read(true).write(true).open(&path).unwrap();
        let seen = read(&file, &copy_path).unwrap();
        repair(&file, &copy_path).unwrap();
        assert!(fs::read(&path).unwrap() == seen && !copy_path.exists());
        seen
    }

    fn copy_of(old: &[u8], new: &[u8]) -> (tempfile::NamedTempFile, Vec<u8>) {
        let file = tempfile::NamedTempFile::new().unwrap();
        write_copy(file.path(), old, new).unwrap();
        let bytes = fs::read(file.path()).unwrap();
        (file, bytes)
    }

    #[test]
    fn a_write_cut_at_any_byte_reads_as_the_old_or_the_new_contents() {
        for (old, new) in pairs() {
            let (copy, whole) = copy_of(&old, &new);
            let torn = |cut: usize| [&[UNFINISHED], &new[1..cut], old.get(cut..).unwrap_or_default()].concat();
            for cut in 1..=new.len() {
                assert_eq!(replacement(&torn(cut), copy.path()).unwrap().as_ref(), Some(&new), "state cut at {cut}");
            }
            for cut in (0..=whole.len()).rev() {
                copy.as_file().set_len(cut as u64).unwrap();
                assert_eq!(replacement(&old, copy.path()).unwrap(), None, "copy cut at {cut}");
            }
            assert_eq!(recovered(&torn(300), &whole), new);
            assert_eq!(recovered(&old, &whole[..300]), old);
        }
    }

    #[test]
    fn any_mixture_of_sectors_reads_as_the_old_or_the_new_contents() {
        for (old, new) in pairs() {
            let (_, copy) = copy_of(&old, &new);
            for (chosen, length) in (0..8).flat_map(|chosen| [(chosen, old.len()), (chosen, new.len())]) {
                let byte = |at: usize| {
                    let is_written = chosen >> (at / SECTOR) & 1 == 1;
                    let written = if is_written { new.get(at) } else { None };
                    *written.or(old.get(at)).unwrap_or(&0)
                };
                let found: Vec<u8> = (0..length).map(byte).collect();
                let expected = if found == old { &old } else { &new };
                assert!(
                    recovered(&found, &copy) == *expected,
                    "{} to {}, sectors {chosen:b}, length {length}",
                    old.len(),
                    new.len()
                );
            }
        }
    }

    #[test]
    fn a_stale_copy_never_replaces_what_another_wrote() {
        let old = text(1300, 3);
        let new = text(1300, 5);
        let mut edited = old.clone();
        edited[700] = b'!';
        for theirs in [edited, text(1300, 7), Vec::new()] {
            assert_eq!(recovered(&theirs, &copy_of(&old, &new).1), theirs);
        }
    }

    #[test]
    fn a_copy_of_version_1_is_read() {
        assert_eq!(recovered(b"\0\"vers", COPY), b"{\"version\": 4}\n");
    }
}
