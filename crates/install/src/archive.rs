//! Unpacks archives that nobody has vouched for.
//!
//! Invariant: nothing is written outside the folder, and no link in it leads outside. Links are made last, so no
//! entry is ever written through one.

use std::fs::{self, File};
use std::io::{self, BufReader, Read};
use std::path::{Component, Path, PathBuf};

use terrane_diagnostic::Diagnostic;

use crate::files;

pub(crate) const MAX_UNPACKED_BYTES: u64 = 8 << 30;
const LONGEST_LINK: u64 = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ArchiveFormat {
    Zip,
    Tar,
    TarGzip,
    TarBzip2,
    TarXz,
}

const EXTENSIONS: [(&str, ArchiveFormat); 9] = [
    ("zip", ArchiveFormat::Zip),
    ("tar", ArchiveFormat::Tar),
    ("tar.gz", ArchiveFormat::TarGzip),
    ("tgz", ArchiveFormat::TarGzip),
    ("tar.bz2", ArchiveFormat::TarBzip2),
    ("tar.tbz2", ArchiveFormat::TarBzip2),
    ("tbz2", ArchiveFormat::TarBzip2),
    ("tar.xz", ArchiveFormat::TarXz),
    ("txz", ArchiveFormat::TarXz),
];

impl ArchiveFormat {
    pub fn named(name: &str) -> Option<ArchiveFormat> {
        EXTENSIONS.iter().find(|(extension, _)| *extension == name).map(|(_, format)| *format)
    }

    pub fn of_file(name: &str) -> Option<ArchiveFormat> {
        name.match_indices('.').find_map(|(dot, _)| ArchiveFormat::named(&name[dot + 1..]))
    }

    /// Goes by the first bytes. A plain tar file has none of its own.
    pub fn of_content(archive: &Path) -> io::Result<ArchiveFormat> {
        let mut start = Vec::new();
        File::open(archive)?.take(6).read_to_end(&mut start)?;
        Ok(match start[..] {
            [b'P', b'K', 3 | 5, ..] => ArchiveFormat::Zip,
            [0x1f, 0x8b, ..] => ArchiveFormat::TarGzip,
            [b'B', b'Z', b'h', ..] => ArchiveFormat::TarBzip2,
            [0xfd, b'7', b'z', b'X', b'Z', 0] => ArchiveFormat::TarXz,
            _ => ArchiveFormat::Tar,
        })
    }
}

/// `folder` must be new. After an error, it is the caller's to remove.
pub(crate) fn unpack(archive: &Path, format: ArchiveFormat, folder: &Path) -> Result<(), Diagnostic> {
    let unpacker = Unpacker { folder, room: MAX_UNPACKED_BYTES, links: Vec::new() };
    unpacker.unpack(archive, format).map_err(unusable)
}

pub(crate) fn unusable(error: io::Error) -> Diagnostic {
    Diagnostic::error("Cannot unpack the archive")
        .detail(format!("{error}."))
        .hint("Check that the address names an archive, or ask its publisher for a sound one.")
}

struct Unpacker<'a> {
    folder: &'a Path,
    /// How many more bytes may be written.
    room: u64,
    /// The links that are still to be made, each as its path inside the folder and its target.
    links: Vec<(PathBuf, PathBuf)>,
}

impl Unpacker<'_> {
    fn unpack(mut self, archive: &Path, format: ArchiveFormat) -> io::Result<()> {
        fs::create_dir_all(self.folder)?;
        let file = BufReader::with_capacity(256 << 10, File::open(archive)?);
        match format {
            ArchiveFormat::Zip => self.zip(file),
            ArchiveFormat::Tar => self.tar(file),
            ArchiveFormat::TarGzip => self.tar(flate2::bufread::MultiGzDecoder::new(file)),
            ArchiveFormat::TarBzip2 => self.tar(bzip2::bufread::MultiBzDecoder::new(file)),
            ArchiveFormat::TarXz => self.tar(lzma_rust2::XzReader::new(file, true)),
        }?;
        let original = |link: &Path, way: &Path| self.folder.join(link).with_file_name("").join(way);
        // Where links become copies, those of files must be there before their folders are copied.
        self.links.sort_by_cached_key(|(link, way)| !original(link, way).is_file());
        for (link, way) in &self.links {
            files::link_or_copy(way, &self.folder.join(link), &original(link, way))?;
        }
        Ok(())
    }

    fn zip(&mut self, file: BufReader<File>) -> io::Result<()> {
        let mut archive = zip::ZipArchive::new(file)?;
        if let Some(size) = archive.decompressed_size() {
            self.reserve(size.try_into().unwrap_or(u64::MAX))?;
        }
        for index in 0..archive.len() {
            let mut entry = archive.by_index(index)?;
            let path = enclosed(Path::new(&entry.name()?.replace('\\', "/")))?;
            if entry.is_dir() {
                fs::create_dir_all(self.folder.join(path))?;
            } else if entry.is_symlink() {
                self.link(path, io::read_to_string(entry.take(LONGEST_LINK))?.into())?;
            } else {
                self.file(&path, entry.unix_mode().unwrap_or(0), &mut entry)?;
            }
        }
        Ok(())
    }

    fn tar(&mut self, stream: impl Read) -> io::Result<()> {
        use tar::EntryType::{Continuous, Directory, GNUSparse, Link, Regular, Symlink, XGlobalHeader};
        let mut archive = tar::Archive::new(stream);
        for entry in archive.entries()? {
            let mut entry = entry?;
            self.reserve(entry.size())?;
            let path = enclosed(&entry.path()?)?;
            let mode = entry.header().mode().unwrap_or(0);
            let target = entry.link_name()?.unwrap_or_default().into_owned();
            match entry.header().entry_type() {
                Directory => fs::create_dir_all(self.folder.join(path))?,
                Regular | Continuous | GNUSparse => self.file(&path, mode, &mut entry)?,
                Symlink => self.link(path, target)?,
                Link => self.file(&path, mode, File::open(self.folder.join(enclosed(&target)?))?)?,
                XGlobalHeader => {}
                _ => return Err(io::Error::other(format!("{path:?} is not a file, a folder or a link"))),
            }
        }
        // The compressor's own checksum comes after the last entry.
        io::copy(&mut archive.into_inner().take(self.room), &mut io::sink()).map(drop)
    }

    /// Sizes are checked as declared, which is quick, and again as written, which cannot be lied about.
    fn reserve(&self, bytes: u64) -> io::Result<()> {
        if bytes > self.room { Err(io::Error::other("it passes the limit of 8 GiB for one archive")) } else { Ok(()) }
    }

    fn file(&mut self, path: &Path, mode: u32, contents: impl Read) -> io::Result<()> {
        let file = create(&self.with_parent(path)?, mode)?;
        let mut file = io::BufWriter::with_capacity(256 << 10, file);
        let written = io::copy(&mut contents.take(self.room + 1), &mut file)?;
        self.reserve(written)?;
        self.room -= written;
        io::Write::flush(&mut file)
    }

    /// A target may climb only at its start, where every step is a real folder.
    fn link(&mut self, path: PathBuf, target: PathBuf) -> io::Result<()> {
        let steps: Vec<Component> = target.components().filter(|step| *step != Component::CurDir).collect();
        let climbs = steps.iter().take_while(|step| **step == Component::ParentDir).count();
        let only_descends_then = steps[climbs..].iter().all(is_plain_name);
        if climbs >= path.components().count() || !only_descends_then {
            return Err(io::Error::other(format!("the link {path:?} could lead out of its folder, to {target:?}")));
        }
        self.with_parent(&path)?;
        self.links.push((path, target));
        Ok(())
    }

    fn with_parent(&self, path: &Path) -> io::Result<PathBuf> {
        fs::create_dir_all(self.folder.join(path.parent().unwrap_or(path)))?;
        Ok(self.folder.join(path))
    }
}

/// An entry's path inside the folder. One that is absolute or climbs is refused.
fn enclosed(path: &Path) -> io::Result<PathBuf> {
    let mut inside = PathBuf::new();
    for step in path.components() {
        match step {
            Component::CurDir => {}
            name if is_plain_name(&name) => inside.push(name),
            _ => return Err(io::Error::other(format!("the entry {path:?} would leave its folder"))),
        }
    }
    Ok(inside)
}

/// On Windows a step such as `C:x` is a name within a path, but a drive once it is joined to another.
fn is_plain_name(step: &Component) -> bool {
    let alone = Path::new(step.as_os_str()).components().next();
    matches!(alone, Some(Component::Normal(_)))
}

/// Of an entry's permissions, only whether it is executable is kept.
fn create(path: &Path, mode: u32) -> io::Result<File> {
    let is_plugin = path.file_name().is_some_and(|name| name.to_string_lossy().starts_with("terraform-provider-"));
    let mode = if is_plugin || mode & 0o111 != 0 { 0o777 } else { 0o666 };
    terrane_os::fs::create_with_mode(path, mode)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each entry is `NAME` for a file of 10 bytes, `NAME -> TARGET` for a link or `NAME == TARGET` for a hard link.
    fn unpack_tar(entries: &[&str], room: u64) -> (tempfile::TempDir, io::Result<()>) {
        let top = tempfile::tempdir().unwrap();
        let mut builder = tar::Builder::new(File::create(top.path().join("a.tar")).unwrap());
        for entry in entries {
            let (name, kind, target, contents) = match *entry.split(' ').collect::<Vec<_>>() {
                [name, "->", target] => (name, tar::EntryType::Symlink, target, ""),
                [name, "==", target] => (name, tar::EntryType::Link, target, ""),
                _ => (*entry, tar::EntryType::Regular, "", "0123456789"),
            };
            let mut header = tar::Header::new_old();
            header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
            header.as_old_mut().linkname[..target.len()].copy_from_slice(target.as_bytes());
            header.set_entry_type(kind);
            header.set_size(contents.len() as u64);
            header.set_cksum();
            builder.append(&header, contents.as_bytes()).unwrap();
        }
        builder.finish().unwrap();
        let unpacker = Unpacker { folder: &top.path().join("out"), room, links: Vec::new() };
        let outcome = unpacker.unpack(&top.path().join("a.tar"), ArchiveFormat::Tar);
        (top, outcome)
    }

    #[test]
    fn links_that_stay_inside_are_kept() {
        let (top, outcome) = unpack_tar(&["./a/f", "b/soft -> ../a/f", "hard == a/f"], 100);
        outcome.unwrap();
        for path in ["out/b/soft", "out/hard"] {
            assert_eq!(fs::read_to_string(top.path().join(path)).unwrap(), "0123456789");
        }
    }

    #[test]
    fn an_archive_cannot_leave_its_folder_or_pass_the_limit() {
        for (entries, cause) in [
            (&["../f"][..], "would leave"),
            (&["a/../../f"], "would leave"),
            (&["h == ../a.tar"], "would leave"),
            (&["l -> .."], "lead out"),
            (&["l -> /"], "lead out"),
            (&["here -> .", "l -> here/.."], "lead out"),
            (&["here -> .", "here/l -> .."], "exists"),
            (&["a", "b", "c"], "limit"),
            (&["a", "b == a", "c == a"], "limit"),
        ] {
            let (top, outcome) = unpack_tar(entries, 25);
            let error = outcome.unwrap_err().to_string();
            assert!(error.contains(cause), "{entries:?}: {error}");
            assert_eq!(files::names_in(top.path()), ["a.tar", "out"]);
        }
    }

    #[test]
    fn the_first_bytes_tell_the_format() {
        for (start, format) in [
            (&b"PK\x03\x04"[..], ArchiveFormat::Zip),
            (b"\x1f\x8b\x08", ArchiveFormat::TarGzip),
            (b"BZh9", ArchiveFormat::TarBzip2),
            (b"\xfd7zXZ\0\0", ArchiveFormat::TarXz),
            (b"PKG/main.tf", ArchiveFormat::Tar),
        ] {
            let file = tempfile::NamedTempFile::new().unwrap();
            fs::write(&file, start).unwrap();
            assert_eq!(ArchiveFormat::of_content(file.path()).unwrap(), format);
        }
    }

    #[test]
    fn the_extension_names_the_format() {
        for (name, format) in
            [("/v1.2/a.tar.gz", Some(ArchiveFormat::TarGzip)), ("a.zip", Some(ArchiveFormat::Zip)), ("a.zip/b", None)]
        {
            assert_eq!(ArchiveFormat::of_file(name), format, "{name}");
        }
    }
}
