//! Versions and the constraints on them.

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// A semantic version. Missing numbers are zero, so `1.2` is `1.2.0`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Version {
    pub major: u64,
    pub minor: u64,
    pub patch: u64,
    /// What follows `-`. Empty for a release.
    pub prerelease: String,
    /// What follows `+`. It only breaks ties.
    pub build: String,
}

/// Why a text is not a version or a constraint, as a whole sentence.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VersionError(String);

impl fmt::Display for VersionError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for VersionError {}

impl Version {
    pub fn new(major: u64, minor: u64, patch: u64) -> Version {
        Version { major, minor, patch, ..Version::default() }
    }

    pub fn is_prerelease(&self) -> bool {
        !self.prerelease.is_empty()
    }

    fn numbers(&self) -> [u64; 3] {
        [self.major, self.minor, self.patch]
    }

    fn precedence(&self, other: &Version) -> Ordering {
        (self.numbers(), !self.is_prerelease())
            .cmp(&(other.numbers(), !other.is_prerelease()))
            .then_with(|| identifiers(&self.prerelease).cmp(identifiers(&other.prerelease)))
    }

    /// The version, and how many of its numbers were written.
    fn parse(text: &str) -> Result<(Version, usize), VersionError> {
        let invalid = || VersionError(format!("{text:?} is not a version such as 1.2.0."));
        let (rest, build) = split_suffix(text, '+').ok_or_else(invalid)?;
        let (numbers, prerelease) = split_suffix(rest, '-').ok_or_else(invalid)?;
        let numbers: Vec<u64> = numbers.split('.').map(str::parse).collect::<Result<_, _>>().map_err(|_| invalid())?;
        if numbers.len() > 3 {
            return Err(VersionError(format!("{text:?} has more than three numbers.")));
        }
        let [major, minor, patch] = [0, 1, 2].map(|at| numbers.get(at).copied().unwrap_or(0));
        Ok((Version { major, minor, patch, prerelease: prerelease.into(), build: build.into() }, numbers.len()))
    }
}

fn split_suffix(text: &str, separator: char) -> Option<(&str, &str)> {
    let Some((rest, suffix)) = text.split_once(separator) else { return Some((text, "")) };
    let sound = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
    suffix.split('.').all(sound).then_some((rest, suffix))
}

/// Numbers sort before words, as `Ok` does before `Err`.
fn identifiers(prerelease: &str) -> impl Iterator<Item = Result<u64, &str>> {
    prerelease.split('.').map(|part| part.parse().map_err(|_| part))
}

/// Accepts a leading `v`, as registries and tags often have one.
impl FromStr for Version {
    type Err = VersionError;

    fn from_str(text: &str) -> Result<Version, VersionError> {
        Ok(Version::parse(text.strip_prefix('v').unwrap_or(text))?.0)
    }
}

impl TryFrom<String> for Version {
    type Error = VersionError;

    fn try_from(text: String) -> Result<Version, VersionError> {
        text.parse()
    }
}

impl From<Version> for String {
    fn from(version: Version) -> String {
        version.to_string()
    }
}

impl Ord for Version {
    fn cmp(&self, other: &Version) -> Ordering {
        self.precedence(other).then_with(|| (&self.build, &self.prerelease).cmp(&(&other.build, &other.prerelease)))
    }
}

impl PartialOrd for Version {
    fn partial_cmp(&self, other: &Version) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Version {
    fn write(&self, f: &mut fmt::Formatter<'_>, numbers: usize) -> fmt::Result {
        write!(f, "{}", self.major)?;
        self.numbers()[1..numbers].iter().try_for_each(|number| write!(f, ".{number}"))?;
        if self.is_prerelease() {
            write!(f, "-{}", self.prerelease)?;
        }
        if !self.build.is_empty() {
            write!(f, "+{}", self.build)?;
        }
        Ok(())
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write(f, 3)
    }
}

/// In the order that a lock file lists the constraints on one version.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Operator {
    Above,
    AtLeast,
    Exactly,
    /// `~> 1.2.3`
    SameMinor,
    /// `~> 1.2`
    SameMajor,
    /// `~> 1`, outside provider constraints.
    AnyLater,
    AtMost,
    Below,
    Not,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Constraint {
    version: Version,
    operator: Operator,
}

#[derive(Clone, Copy, PartialEq)]
enum Dialect {
    Provider,
    Module,
}

impl Constraint {
    fn parse(text: &str, dialect: Dialect) -> Result<Constraint, VersionError> {
        let (sign, rest) = text.split_at(text.find(|c| !"<>=!~^".contains(c)).unwrap_or(text.len()));
        let rest = rest.trim_start();
        let rest = match rest.strip_prefix('v').filter(|rest| rest.starts_with(|c: char| c.is_ascii_digit())) {
            Some(_) if dialect == Dialect::Provider => {
                return Err(VersionError(format!("The version in {text:?} must not start with \"v\".")));
            }
            stripped => stripped.unwrap_or(rest),
        };
        let (version, written) = Version::parse(rest)?;
        let operator = match (sign, written) {
            ("" | "=", _) => Operator::Exactly,
            ("!=", _) => Operator::Not,
            (">", _) => Operator::Above,
            (">=", _) => Operator::AtLeast,
            ("<", _) => Operator::Below,
            ("<=", _) => Operator::AtMost,
            ("~>", 1) if dialect == Dialect::Module => Operator::AnyLater,
            ("~>", 1 | 2) => Operator::SameMajor,
            ("~>", _) => Operator::SameMinor,
            _ => return Err(VersionError(format!("{sign:?} is not one of the operators =, !=, >, >=, <, <= and ~>."))),
        };
        Ok(Constraint { version, operator })
    }

    fn allows(&self, version: &Version) -> bool {
        let order = version.precedence(&self.version);
        let shares = |count: usize| version.numbers()[..count] == self.version.numbers()[..count];
        match self.operator {
            Operator::Above => order.is_gt(),
            Operator::AtLeast | Operator::AnyLater => order.is_ge(),
            Operator::Exactly => order.is_eq(),
            Operator::SameMinor => order.is_ge() && shares(2),
            Operator::SameMajor => order.is_ge() && shares(1),
            Operator::AtMost => order.is_le(),
            Operator::Below => order.is_lt(),
            Operator::Not => order.is_ne(),
        }
    }
}

impl fmt::Display for Constraint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (sign, numbers) = match self.operator {
            Operator::Above => ("> ", 3),
            Operator::AtLeast => (">= ", 3),
            Operator::Exactly => ("", 3),
            Operator::SameMinor => ("~> ", 3),
            Operator::SameMajor => ("~> ", 2),
            Operator::AnyLater => ("~> ", 1),
            Operator::AtMost => ("<= ", 3),
            Operator::Below => ("< ", 3),
            Operator::Not => ("!= ", 3),
        };
        f.write_str(sign)?;
        self.version.write(f, numbers)
    }
}

/// Conditions that a version must all meet. They print sorted and padded, as a lock file has them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Constraints(Vec<Constraint>);

impl Constraints {
    /// Reads a provider's constraints: `~> 1` stays below 2, and a `v` prefix is refused. No text allows anything.
    pub fn parse_for_provider(text: &str) -> Result<Constraints, VersionError> {
        if text.trim().is_empty() { Ok(Constraints::default()) } else { Constraints::parse(text, Dialect::Provider) }
    }

    /// Reads a module's `version` or a `required_version`: `~> 1` has no upper bound, and a `v` prefix is fine.
    pub fn parse_for_module(text: &str) -> Result<Constraints, VersionError> {
        Constraints::parse(text, Dialect::Module)
    }

    fn parse(text: &str, dialect: Dialect) -> Result<Constraints, VersionError> {
        let terms = text.split(',').map(|term| Constraint::parse(term.trim(), dialect));
        let mut constraints = Constraints::default();
        constraints.merge(&Constraints(terms.collect::<Result<_, _>>()?));
        Ok(constraints)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn merge(&mut self, other: &Constraints) {
        self.0.extend_from_slice(&other.0);
        self.0.sort();
        self.0.dedup();
    }

    /// A prerelease is allowed only when it is named exactly.
    pub fn allows(&self, version: &Version) -> bool {
        let named = || self.0.iter().any(|constraint| constraint.operator == Operator::Exactly);
        self.0.iter().all(|constraint| constraint.allows(version)) && (!version.is_prerelease() || named())
    }

    pub fn newest<'a>(&self, offered: impl IntoIterator<Item = &'a Version>) -> Option<&'a Version> {
        offered.into_iter().filter(|version| self.allows(version)).max()
    }
}

impl fmt::Display for Constraints {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (at, constraint) in self.0.iter().enumerate() {
            write!(f, "{}{constraint}", if at == 0 { "" } else { ", " })?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::{Constraints, Version};

    fn versions(text: &str) -> Vec<Version> {
        text.split(' ').map(|version| version.parse().unwrap()).collect()
    }

    #[test]
    fn versions_sort_by_number_and_prereleases_come_first() {
        let sorted = versions("0.9 1.0.0-2 1.0.0-10 1.0.0-beta 1.0.0-beta.2 1.0.0-beta.11 v1 1.0.0+a 1.2.9 1.10.0");
        assert!(sorted.windows(2).all(|pair| pair[0] < pair[1]));
    }

    #[test]
    fn provider_constraints_pick_the_newest_and_print_as_in_a_lock_file() {
        let offered = versions("1.2.0 1.2.9 1.10.0 2.0.0 2.1.0-rc1");
        for (written, printed, picked) in [
            ("", "", Some("2.0.0")),
            ("= 1.2.0", "1.2.0", Some("1.2.0")),
            ("1.2", "1.2.0", Some("1.2.0")),
            ("~> 1.2.0", "~> 1.2.0", Some("1.2.9")),
            ("~>1.2", "~> 1.2", Some("1.10.0")),
            ("~> 1", "~> 1.0", Some("1.10.0")),
            ("<2, >1.2, != 1.10.0, < 2.0", "> 1.2.0, != 1.10.0, < 2.0.0", Some("1.2.9")),
            (">= 1", ">= 1.0.0", Some("2.0.0")),
            ("2.1.0-rc1", "2.1.0-rc1", Some("2.1.0-rc1")),
            ("> 2.0.0", "> 2.0.0", None),
        ] {
            let constraints = Constraints::parse_for_provider(written).unwrap();
            assert_eq!(constraints.to_string(), printed);
            assert_eq!(constraints.newest(&offered).map(Version::to_string).as_deref(), picked, "{written}");
        }
    }

    #[test]
    fn required_version_is_read_more_loosely() {
        for (written, allowed) in [("~> 0", true), ("v1.15.5", true), ("~> 1.3, != 1.4.0", true), ("~> 1.3.0", false)] {
            assert_eq!(Constraints::parse_for_module(written).unwrap().allows(&Version::new(1, 15, 5)), allowed);
        }
    }

    #[test]
    fn malformed_constraints_are_refused() {
        for written in ["newest", "v1.0", "^1.0", "=> 1", "1.0,", ">= 1 < 2", "1.2.3.4", "1.*", "1.0-", ">="] {
            assert!(Constraints::parse_for_provider(written).is_err(), "{written}");
        }
    }
}
