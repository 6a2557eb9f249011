//! The checksums of packages, and a memory of them that spares reading a large file twice.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use base64::Engine;
use sha2::{Digest as _, Sha256};
use terrane_diagnostic::Diagnostic;
use terrane_os::fs::{change_stamp, identity};

use crate::archive::{MAX_UNPACKED_BYTES, unusable};
use crate::files::{self, cannot};

/// Smaller files are read faster than they are looked up.
const WORTH_REMEMBERING: u64 = 1 << 20;

/// As a lock file has them: `h1:` covers a package's files, and `zh:` its zip archive.
pub type Hashes = BTreeSet<String>;

/// Whether a package is one of those listed. Schemes from the future are no evidence either way.
pub(crate) fn admits(listed: &Hashes, own: &Hashes) -> bool {
    !can_check(listed) || vouches(listed, own)
}

pub(crate) fn vouches(listed: &Hashes, own: &Hashes) -> bool {
    !listed.is_disjoint(own)
}

pub(crate) fn can_check(listed: &Hashes) -> bool {
    listed.iter().any(|hash| hash.starts_with("h1:") || hash.starts_with("zh:"))
}

/// Whether a server's text is a hash of a known scheme, and so fit for a lock file.
pub(crate) fn is_well_formed(hash: &str) -> bool {
    let digest = match hash.split_once(':') {
        Some(("h1", text)) => base64::engine::general_purpose::STANDARD.decode(text).ok(),
        Some(("zh", text)) => hex::decode(text).ok(),
        _ => None,
    };
    digest.is_some_and(|digest| digest.len() == Sha256::output_size())
}

/// The digest is given in hexadecimal.
pub(crate) fn sha256(mut reader: impl Read) -> io::Result<String> {
    let mut hasher = Sha256::new();
    let mut buffer = vec![0; 256 << 10];
    loop {
        match reader.read(&mut buffer)? {
            0 => return Ok(hex::encode(hasher.finalize())),
            count => hasher.update(&buffer[..count]),
        }
    }
}

/// The `h1:` hash that a zip archive would have once unpacked.
pub(crate) fn of_archive(path: &Path) -> Result<String, Diagnostic> {
    let read = || {
        let mut archive = zip::ZipArchive::new(File::open(path)?)?;
        let mut digests = BTreeMap::new();
        for index in 0..archive.len() {
            let entry = archive.by_index(index)?;
            if !entry.is_dir() {
                let name = entry.name()?.trim_start_matches("./").to_owned();
                digests.insert(name, sha256(entry.take(MAX_UNPACKED_BYTES))?);
            }
        }
        Ok(of_listing(&digests))
    };
    read().map_err(unusable)
}

/// The `h1:` hash of the files with these paths and digests.
fn of_listing(digests: &BTreeMap<String, String>) -> String {
    let listing: String = digests.iter().map(|(path, digest)| format!("{digest}  {path}\n")).collect();
    format!("h1:{}", base64::engine::general_purpose::STANDARD.encode(Sha256::digest(listing)))
}

/// Remembers a file's digest for as long as its device, inode, size, mtime and ctime stay the same.
///
/// Failing to remember only costs time, so it is never an error.
pub(crate) struct Digests {
    folder: PathBuf,
}

impl Digests {
    pub const FOLDER: &str = "digests-v1";

    pub fn in_cache(cache_dir: &Path) -> Digests {
        Digests { folder: cache_dir.join(Digests::FOLDER) }
    }

    /// The `h1:` hash of an unpacked package.
    pub fn of_folder(&self, folder: &Path) -> Result<String, Diagnostic> {
        let mut digests = BTreeMap::new();
        for entry in walkdir::WalkDir::new(folder).min_depth(1) {
            let entry = entry.map_err(cannot("read", folder))?;
            if !entry.file_type().is_dir() {
                let path = entry.path().strip_prefix(folder).unwrap_or(entry.path());
                digests.insert(terrane_os::paths::portable(path), self.of_file(entry.path())?);
            }
        }
        Ok(of_listing(&digests))
    }

    pub fn of_file(&self, path: &Path) -> Result<String, Diagnostic> {
        let read = || {
            if !fs::metadata(path)?.is_file() {
                return Err(io::Error::other("It is not a regular file"));
            }
            let file = File::open(path)?;
            let before = Stamp::of(&file);
            if let Some(digest) = self.recall(&before) {
                return Ok(digest);
            }
            let digest = sha256(&file)?;
            if before == Stamp::of(&file) {
                self.remember(&before, &digest);
            }
            Ok(digest)
        };
        read().map_err(cannot("read", path))
    }

    /// Gives `to` the bytes of `from` as cheaply as the file system can. The digest goes along, since a new inode
    /// or a new hard link would otherwise cost a full read.
    pub fn share(&self, from: &Path, to: &Path) -> io::Result<()> {
        let before = fs::metadata(from)?;
        let digest = self.recall(&Stamp::of(&File::open(from)?));
        reflink_copy::reflink(from, to).or_else(|_| fs::hard_link(from, to)).or_else(|_| files::copy_file(from, to))?;
        let after = fs::metadata(from)?;
        let untouched = (before.len(), before.modified()?) == (after.len(), after.modified()?);
        if untouched && let Some(digest) = digest {
            self.remember(&Stamp::of(&File::open(to)?), &digest);
        }
        Ok(())
    }

    fn recall(&self, stamp: &Option<Stamp>) -> Option<String> {
        let Stamp { identity, version } = stamp.as_ref()?;
        let record = fs::read_to_string(self.folder.join(identity)).ok()?;
        let (recorded, digest) = record.trim_end().rsplit_once(' ')?;
        if recorded == version && digest.len() == 64 { Some(digest.to_owned()) } else { None }
    }

    fn remember(&self, stamp: &Option<Stamp>, digest: &str) {
        if let Some(Stamp { identity, version }) = stamp {
            let _ = files::write(&self.folder.join(identity), format!("{version} {digest}\n").as_bytes());
        }
    }
}

#[derive(PartialEq, Eq)]
struct Stamp {
    identity: String,
    /// It changes whenever the file's bytes do.
    version: String,
}

impl Stamp {
    /// A small file has none.
    fn of(file: &File) -> Option<Stamp> {
        if file.metadata().ok()?.len() < WORTH_REMEMBERING {
            return None;
        }
        Some(Stamp { identity: identity(file).ok()?, version: change_stamp(file).ok()? })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_hashes_as_in_terraform() {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("a")).unwrap();
        for (path, text) in [("terraform-provider-x", "x"), ("a/b", "1"), ("a.txt", "2")] {
            fs::write(folder.path().join(path), text).unwrap();
        }
        let hash = Digests::in_cache(folder.path()).of_folder(folder.path()).unwrap();
        assert_eq!(hash, "h1:vbuuAYOZwdMlOX9tStqTTbl7Hu750n3ibVKt3ITpkP4=");
    }

    #[test]
    fn a_digest_is_remembered_across_links_until_the_file_changes() {
        let folder = tempfile::tempdir().unwrap();
        let digests = Digests::in_cache(folder.path());
        let file = folder.path().join("f");
        let link = folder.path().join("l");
        fs::write(&file, vec![1; 1 << 20]).unwrap();
        // A false record in the stored format shows whether the file gets read.
        let stamp = || Stamp::of(&File::open(&file).unwrap()).unwrap();
        let Stamp { identity, version } = stamp();
        let planted = "0".repeat(64);
        files::write(&folder.path().join("digests-v1").join(identity), format!("{version} {planted}\n").as_bytes())
            .unwrap();
        digests.share(&file, &link).unwrap();
        assert_eq!([digests.of_file(&file).unwrap(), digests.of_file(&link).unwrap()], [&*planted; 2]);

        let (before, stamp_before) = (fs::metadata(&file).unwrap(), stamp());
        while stamp() == stamp_before {
            fs::write(&file, vec![2; 1 << 20]).unwrap();
            File::open(&file).unwrap().set_modified(before.modified().unwrap()).unwrap();
        }
        assert_eq!(digests.of_file(&file).unwrap(), sha256(&vec![2; 1 << 20][..]).unwrap());
    }
}
