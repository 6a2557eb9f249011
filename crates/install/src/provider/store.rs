//! The user's store of unpacked packages: `providers-v1/NAME_VERSION_OS_ARCH/SHA256/`, by the digest of the archive.
//!
//! Invariant: an entry arrives by a rename, and is checked against its hash whenever it is used. All work on a slot
//! happens under its lock, which the system frees when a process is killed; the next holder clears what was left.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use terrane_diagnostic::Diagnostic;

use super::hash::{Digests, Hashes, vouches};
use super::source::Release;
use crate::archive::{self, ArchiveFormat};
use crate::files::{self, cannot, names_in};

const FOLDER: &str = "providers-v1";
const PACKAGE: &str = "package";
const RECORD: &str = "entry.json";
const PARTIAL: &str = "partial";

pub struct PackageStore {
    cache_dir: PathBuf,
}

/// A package as `terrane cache` lists it.
pub struct StoredPackage {
    pub provider: String,
    pub version: String,
    pub platform: String,
    pub bytes: u64,
    pub last_used: SystemTime,
    folder: PathBuf,
}

/// The file that describes an entry. Its modification time is that of the entry's last use.
#[derive(Serialize, Deserialize)]
struct EntryRecord {
    provider: String,
    version: String,
    platform: String,
    hash: String,
}

/// Every build of one release, locked.
pub(super) struct ReleaseSlot {
    folder: PathBuf,
    _lock: File,
}

/// A package whose files are in a folder.
pub(super) struct UnpackedPackage {
    pub folder: PathBuf,
    /// Its `h1:` hash, and its `zh:` hash if it came from an archive.
    pub hashes: Hashes,
}

impl PackageStore {
    pub fn in_cache(cache_dir: &Path) -> PackageStore {
        PackageStore { cache_dir: cache_dir.to_owned() }
    }

    pub(super) fn slot(&self, Release { provider, version, platform }: &Release) -> Result<ReleaseSlot, Diagnostic> {
        ReleaseSlot::lock(self.cache_dir.join(FOLDER).join(format!("{}_{version}_{platform}", provider.name)))
    }

    fn slot_folders(&self) -> Vec<PathBuf> {
        let folder = self.cache_dir.join(FOLDER);
        names_in(&folder).into_iter().map(|name| folder.join(name)).filter(|slot| slot.is_dir()).collect()
    }

    pub fn packages(&self) -> Vec<StoredPackage> {
        self.slot_folders().iter().flat_map(|slot| packages_in(slot)).collect()
    }

    /// The size of everything in the cache folder, schemas and digests included.
    pub fn bytes(&self) -> u64 {
        bytes_in(&self.cache_dir)
    }

    /// Removes the packages that no `init` has used for so long, and returns them. Projects keep their copies.
    pub fn prune(&self, unused_for: Duration) -> Result<Vec<StoredPackage>, Diagnostic> {
        let is_old = |time: SystemTime| time.elapsed().unwrap_or_default() >= unused_for;
        let mut removed = Vec::new();
        for folder in self.slot_folders() {
            let slot = ReleaseSlot::lock(folder)?;
            for package in packages_in(&slot.folder).filter(|package| is_old(package.last_used)) {
                slot.evict(&package.folder)?;
                removed.push(package);
            }
        }
        // Digests and schemas are made again on demand, and each is a file that arrives whole.
        for name in names_in(&self.cache_dir) {
            if name != Digests::FOLDER && !name.starts_with("schemas-") {
                continue;
            }
            for file in files_in(&self.cache_dir.join(name)) {
                if file.metadata().is_ok_and(|metadata| metadata.modified().is_ok_and(is_old)) {
                    files::remove(file.path())?;
                }
            }
        }
        Ok(removed)
    }
}

impl ReleaseSlot {
    fn lock(folder: PathBuf) -> Result<ReleaseSlot, Diagnostic> {
        let take = || {
            fs::create_dir_all(&folder)?;
            let lock = File::create(folder.join("lock"))?;
            lock.lock().map(|()| lock)
        };
        let lock = take().map_err(cannot("lock", &folder))?;
        files::remove(&folder.join(PARTIAL))?;
        Ok(ReleaseSlot { folder, _lock: lock })
    }

    /// A folder for work in progress, emptied when the slot is released.
    pub fn scratch(&self) -> Result<PathBuf, Diagnostic> {
        let folder = self.folder.join(PARTIAL);
        fs::create_dir_all(&folder).map_err(cannot("write to", &folder))?;
        Ok(folder)
    }

    /// An entry that has one of these hashes. One that has been altered is thrown out.
    pub fn find(&self, wanted: &Hashes, digests: &Digests) -> Result<Option<UnpackedPackage>, Diagnostic> {
        for (digest, record) in records_in(&self.folder) {
            let home = self.folder.join(&digest);
            let entry = UnpackedPackage {
                folder: home.join(PACKAGE),
                hashes: [record.hash.clone(), format!("zh:{digest}")].into(),
            };
            if !vouches(wanted, &entry.hashes) {
                continue;
            }
            if digests.of_folder(&entry.folder).is_ok_and(|hash| hash == record.hash) {
                note_use(&home);
                return Ok(Some(entry));
            }
            self.evict(&home)?;
        }
        Ok(None)
    }

    /// Unpacks an archive with this digest, and keeps it if `accept` does.
    pub fn add(
        &self,
        archive: &Path,
        digest: &str,
        release: &Release,
        digests: &Digests,
        accept: impl FnOnce(&UnpackedPackage) -> Result<(), Diagnostic>,
    ) -> Result<UnpackedPackage, Diagnostic> {
        let staged = self.scratch()?.join("entry");
        let home = self.folder.join(digest);
        archive::unpack(archive, ArchiveFormat::Zip, &staged.join(PACKAGE))?;
        let hash = digests.of_folder(&staged.join(PACKAGE))?;
        let entry =
            UnpackedPackage { folder: staged.join(PACKAGE), hashes: [hash.clone(), format!("zh:{digest}")].into() };
        accept(&entry)?;
        let record = EntryRecord {
            provider: release.provider.to_string(),
            version: release.version.to_string(),
            platform: release.platform.to_string(),
            hash,
        };
        let text = serde_json::to_vec(&record).map_err(cannot("write to", &staged))?;
        files::write(&staged.join(RECORD), &text)?;
        files::remove(&home)?;
        fs::rename(&staged, &home).map_err(cannot("write", &home))?;
        Ok(UnpackedPackage { folder: home.join(PACKAGE), ..entry })
    }

    fn evict(&self, home: &Path) -> Result<(), Diagnostic> {
        let doomed = self.scratch()?.join("evicted");
        fs::rename(home, &doomed).map_err(cannot("remove", home))?;
        files::remove(&doomed)
    }
}

impl Drop for ReleaseSlot {
    fn drop(&mut self) {
        let _ = files::remove(&self.folder.join(PARTIAL));
    }
}

/// A failure only makes the entry look older to `prune`.
fn note_use(home: &Path) {
    if let Ok(record) = File::options().write(true).open(home.join(RECORD)) {
        let _ = record.set_modified(SystemTime::now());
    }
}

fn records_in(slot: &Path) -> impl Iterator<Item = (String, EntryRecord)> {
    names_in(slot).into_iter().filter_map(|digest| {
        let record = serde_json::from_slice(&fs::read(slot.join(&digest).join(RECORD)).ok()?).ok()?;
        Some((digest, record))
    })
}

fn packages_in(slot: &Path) -> impl Iterator<Item = StoredPackage> {
    records_in(slot).filter_map(|(digest, EntryRecord { provider, version, platform, .. })| {
        let folder = slot.join(digest);
        let last_used = fs::metadata(folder.join(RECORD)).ok()?.modified().ok()?;
        Some(StoredPackage { provider, version, platform, bytes: bytes_in(&folder.join(PACKAGE)), last_used, folder })
    })
}

fn files_in(folder: &Path) -> impl Iterator<Item = walkdir::DirEntry> + use<> {
    walkdir::WalkDir::new(folder).into_iter().flatten().filter(|entry| entry.file_type().is_file())
}

fn bytes_in(folder: &Path) -> u64 {
    files_in(folder).filter_map(|file| file.metadata().ok()).map(|metadata| metadata.len()).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_store_of_format_1_is_listed_used_and_pruned() {
        let cache = tempfile::tempdir().unwrap();
        let home = cache.path().join("providers-v1/x_1.0.0_linux_amd64/0a1b");
        let record = r#"{"provider":"a.test/a/x","version":"1.0.0","platform":"linux_amd64","hash":"h1:nnS0wXSrg6ZgWZsYI+iNRd04l6QA8jPnrKCppxo84/s="}"#;
        files::write(&home.join("entry.json"), record.as_bytes()).unwrap();
        files::write(&home.join("package/terraform-provider-x"), b"x").unwrap();
        let store = PackageStore::in_cache(cache.path());
        assert_eq!(
            store.packages().iter().map(|package| (&*package.provider, package.bytes)).collect::<Vec<_>>(),
            [("a.test/a/x", 1)]
        );

        let provider = "a.test/a/x".parse().unwrap();
        let platform = "linux_amd64".parse().unwrap();
        let slot = store.slot(&Release { provider, version: "1.0.0".parse().unwrap(), platform }).unwrap();
        let found = slot.find(&["zh:0a1b".to_owned()].into(), &Digests::in_cache(cache.path())).unwrap();
        assert_eq!(found.unwrap().folder, home.join("package"));
        drop(slot);

        assert_eq!(store.prune(Duration::from_secs(3600)).unwrap().len(), 0);
        assert_eq!(store.prune(Duration::ZERO).unwrap().len(), 1);
        assert!(!home.exists());
    }
}
