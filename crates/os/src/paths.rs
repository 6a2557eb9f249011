//! Paths as text, by the rules that Go has for each system. A configuration sees their results, so they must match.

use std::path::{Path, PathBuf};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PathRules {
    Unix,
    /// Either slash separates, a drive or a share may come first, and a result has backslashes.
    Windows,
}

pub const PATHS: PathRules = if cfg!(windows) { PathRules::Windows } else { PathRules::Unix };

/// A path as `path.module` shows it: with forward slashes, which every system takes.
pub fn portable(path: &Path) -> String {
    PATHS.slashed(&path.to_string_lossy())
}

/// The same path with forward slashes. One that is not text stays as it is.
pub fn with_slashes(path: PathBuf) -> PathBuf {
    if path.to_str().is_some() { portable(&path).into() } else { path }
}

impl PathRules {
    fn slashed(self, path: &str) -> String {
        if self == PathRules::Windows { path.replace('\\', "/") } else { path.to_owned() }
    }

    pub fn with_own_separators(self, path: &str) -> String {
        if self == PathRules::Windows { path.replace('/', "\\") } else { path.to_owned() }
    }

    /// The shortest path that reads the same, with forward slashes: no `.`, no doubled or final slash, and `..` only
    /// at the start.
    pub fn clean(self, path: &str) -> String {
        let path = self.slashed(path);
        let (volume, rest) = self.split_volume(&path);
        if rest.is_empty() && is_share(volume) {
            return path;
        }
        format!("{volume}{}", clean_steps(rest))
    }

    /// The last part.
    pub fn base_name(self, path: &str) -> String {
        if path.is_empty() {
            return ".".to_owned();
        }
        let path = self.slashed(path);
        let (_, rest) = self.split_volume(path.trim_end_matches('/'));
        match rest.rsplit('/').next() {
            Some("") | None => self.with_own_separators("/"),
            Some(last) => last.to_owned(),
        }
    }

    /// All but the last part.
    pub fn folder_name(self, path: &str) -> String {
        let path = self.slashed(path);
        let (volume, rest) = self.split_volume(&path);
        let folder = clean_steps(rest.trim_end_matches(|character| character != '/'));
        if folder == "." && is_share(volume) {
            return self.with_own_separators(volume);
        }
        self.with_own_separators(&format!("{volume}{folder}"))
    }

    /// Takes `C:` or `//server/share` off the front of a path that has forward slashes.
    fn split_volume(self, path: &str) -> (&str, &str) {
        let length = match path.as_bytes() {
            _ if self == PathRules::Unix => 0,
            [_, b':', ..] => 2,
            [b'/', b'/', ..] => path.match_indices('/').nth(3).map_or(path.len(), |(at, _)| at),
            _ => 0,
        };
        path.split_at(length)
    }
}

fn is_share(volume: &str) -> bool {
    volume.starts_with("//")
}

fn clean_steps(path: &str) -> String {
    let is_absolute = path.starts_with('/');
    let mut parts = Vec::new();
    for part in path.split('/').filter(|part| !matches!(*part, "" | ".")) {
        if part != ".." || (parts.pop_if(|last| *last != "..").is_none() && !is_absolute) {
            parts.push(part);
        }
    }
    match parts.join("/") {
        joined if is_absolute => format!("/{joined}"),
        joined if joined.is_empty() => ".".to_owned(),
        joined => joined,
    }
}

#[cfg(test)]
mod tests {
    use super::PathRules::{Unix, Windows};

    #[test]
    fn each_system_cleans_and_splits_as_go_does_there() {
        for (rules, path, clean, folder, base) in [
            (Unix, "", ".", ".", "."),
            (Unix, "//a/./b/../c/", "/a/c", "/a/c", "c"),
            (Unix, "/", "/", "/", "/"),
            (Unix, r"C:\a\b", r"C:\a\b", ".", r"C:\a\b"),
            (Windows, "", ".", ".", "."),
            (Windows, "a/b/c.txt", "a/b/c.txt", r"a\b", "c.txt"),
            (Windows, r"..\a\..\..\b\", "../../b", r"..\..\b", "b"),
            (Windows, "/", "/", r"\", r"\"),
            (Windows, "C:", "C:.", "C:.", r"\"),
            (Windows, "C:a", "C:a", "C:.", "a"),
            (Windows, r"C:\", "C:/", r"C:\", r"\"),
            (Windows, r"C:\..\a/b", "C:/a/b", r"C:\a", "b"),
            (Windows, r"\\host\share", "//host/share", r"\\host\share", r"\"),
            (Windows, r"\\host\share\a\..\..\b", "//host/share/b", r"\\host\share\", "b"),
            (Windows, r"\\?\C:\a", "//?/C:/a", r"\\?\C:\", "a"),
            (Windows, "é:/ü", "é:/ü", "é:", "ü"),
        ] {
            let got = [rules.clean(path), rules.folder_name(path), rules.base_name(path)];
            assert_eq!(got, [clean, folder, base], "{rules:?} {path}");
        }
    }
}
