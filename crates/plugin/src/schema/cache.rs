//! Large schemas on disk, by package and environment. The cache only saves time, so no failure here is an error.

use std::fs::{self, File};
use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::catalog::PackageKey;
use super::encoded::EncodedSchemas;

/// Entries in `schemas-v1` lack the list resources.
const FOLDER: &str = "schemas-v2";
/// An environment that differs on every run must not fill the disk.
const ENVIRONMENTS_KEPT: usize = 16;
/// A provider may shape its schemas by anything, a file included, so only asking it is sure to be right. Below this
/// size, asking takes little longer than the launch that a run needs anyway.
const SMALLEST_WORTH_KEEPING: usize = 1 << 20;

#[derive(Clone)]
pub struct CacheEntry {
    package_folder: PathBuf,
    path: PathBuf,
}

impl CacheEntry {
    pub fn new(cache_folder: &Path, key: &PackageKey) -> CacheEntry {
        let package_folder = cache_folder.join(FOLDER).join(hex::encode(Sha256::digest(&key.package_hash)));
        let path = package_folder.join(hex::encode(key.variables_digest));
        CacheEntry { package_folder, path }
    }

    pub fn load(&self) -> Option<EncodedSchemas> {
        EncodedSchemas::open(File::open(&self.path).ok()?)
    }

    pub fn save_if_large(&self, schemas: &EncodedSchemas) {
        if schemas.size() >= SMALLEST_WORTH_KEEPING {
            self.save(schemas).ok();
        }
    }

    pub(super) fn save(&self, schemas: &EncodedSchemas) -> io::Result<()> {
        fs::create_dir_all(&self.package_folder)?;
        let mut file = tempfile::NamedTempFile::new_in(&self.package_folder)?;
        schemas.write(BufWriter::with_capacity(1 << 20, &mut file))?;
        file.persist(&self.path)?;
        self.forget_the_oldest()
    }

    fn forget_the_oldest(&self) -> io::Result<()> {
        let mut files = Vec::new();
        for entry in fs::read_dir(&self.package_folder)?.flatten() {
            if let Ok(modified) = entry.metadata().and_then(|metadata| metadata.modified()) {
                files.push((modified, entry.path()));
            }
        }
        files.sort();
        for (_, path) in files.iter().rev().skip(ENVIRONMENTS_KEPT) {
            fs::remove_file(path)?;
        }
        Ok(())
    }
}
