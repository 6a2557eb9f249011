//! The names and labels of a workspace's objects. Terraform finds states by the label `tfstate`, which Terrane's own
//! objects lack.

use std::collections::BTreeMap;

use kube::api::ObjectMeta;

use crate::backend::BackendError;

pub type Labels = BTreeMap<String, String>;

const STATE: &str = "tfstate";
const SUFFIX: &str = "tfstateSecretSuffix";
const WORKSPACE: &str = "tfstateWorkspace";
const PIECE: &str = "terraneJournal";
const STAGED: &str = "terraneStaged";
/// The labels by which objects are found. A configuration may not set them.
pub const RESERVED_LABELS: [&str; 5] = [STATE, SUFFIX, WORKSPACE, PIECE, STAGED];
/// That of the layout of staged parts, and the value of their label.
const STAGING_VERSION: &str = "1";

const LONGEST_LABEL: usize = 63;
/// Completes "It must".
pub const NAME_RULE: &str =
    "have at most 63 lower-case letters, digits, dashes and dots, with a letter or a digit at each end";

#[derive(Clone)]
pub struct Names {
    workspace: String,
    suffix: String,
    own_labels: Labels,
}

/// Whether the text can be both a part of a Secret's name and the value of a label.
pub fn is_name(text: &str) -> bool {
    is_label_value(text) && is_subdomain(text)
}

fn is_subdomain(text: &str) -> bool {
    let is_allowed = |letter: char| letter.is_ascii_lowercase() || letter.is_ascii_digit() || letter == '-';
    text.split('.').all(|step| has_plain_ends(step) && step.chars().all(is_allowed))
}

fn is_label_value(text: &str) -> bool {
    let is_allowed = |letter: char| letter.is_ascii_alphanumeric() || "-_.".contains(letter);
    text.len() <= LONGEST_LABEL && has_plain_ends(text) && text.chars().all(is_allowed)
}

fn has_plain_ends(text: &str) -> bool {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric();
    text.starts_with(is_plain) && text.ends_with(is_plain)
}

pub fn is_label(key: &str, value: &str) -> bool {
    let is_key = match key.split_once('/') {
        Some((domain, name)) => is_subdomain(domain) && is_label_value(name),
        None => is_label_value(key),
    };
    is_key && (value.is_empty() || is_label_value(value))
}

/// Terraform takes such an ending for the number of a part.
pub fn ends_in_a_number(suffix: &str) -> bool {
    suffix.rsplit_once('-').is_some_and(|(_, last)| last.parse::<i64>().is_ok())
}

pub fn state_name(workspace: &str, suffix: &str) -> String {
    format!("tfstate-{workspace}-{suffix}")
}

/// A selector of labels.
pub fn every_workspace(suffix: &str) -> String {
    format!("{STATE}=true,{SUFFIX}={suffix}")
}

pub fn workspace_of(object: &ObjectMeta) -> Option<String> {
    object.labels.as_ref()?.get(WORKSPACE).cloned()
}

impl Names {
    pub fn new(workspace: &str, suffix: &str, own_labels: &Labels) -> Result<Names, BackendError> {
        if !is_name(workspace) {
            return Err(format!("its name goes into that of a Secret, and so must {NAME_RULE}").into());
        }
        Ok(Names { workspace: workspace.to_owned(), suffix: suffix.to_owned(), own_labels: own_labels.clone() })
    }

    /// The only one, unless the state is large.
    pub fn first_part(&self) -> String {
        state_name(&self.workspace, &self.suffix)
    }

    pub fn part(&self, number: usize) -> String {
        if number == 0 { self.first_part() } else { format!("{}-part-{number}", self.first_part()) }
    }

    /// Zero for the first. `None` for a Secret that only has the same labels, such as somebody's copy.
    pub fn number_of_part(&self, name: &str) -> Option<usize> {
        match name.strip_prefix(&self.first_part())? {
            "" => Some(0),
            rest => rest.strip_prefix("-part-")?.parse().ok().filter(|number| *number > 0),
        }
    }

    /// `write` tells the parts of one write from those of any other.
    pub fn staged_part(&self, write: &str, number: usize) -> String {
        format!("{}.terrane-staged.{write}.{number}", self.first_part())
    }

    pub fn piece(&self, name: &str) -> String {
        format!("{}.terrane-journal.{name}", self.first_part())
    }

    pub fn lease(&self) -> String {
        format!("lock-{}", self.first_part())
    }

    /// Those of the lease too.
    pub fn state_labels(&self) -> Labels {
        self.labels_with(STATE, "true")
    }

    pub fn staged_labels(&self) -> Labels {
        self.labels_with(STAGED, STAGING_VERSION)
    }

    pub fn piece_labels(&self) -> Labels {
        self.labels_with(PIECE, "true")
    }

    /// It leaves out the configuration's labels, so that a change of those does not hide the state.
    pub fn state_selector(&self) -> String {
        format!("{},{WORKSPACE}={}", every_workspace(&self.suffix), self.workspace)
    }

    /// Whether `state_selector` finds this object.
    pub fn selects(&self, object: &ObjectMeta) -> bool {
        let Some(labels) = &object.labels else { return false };
        let ours = self.state_labels();
        [STATE, SUFFIX, WORKSPACE].iter().all(|key| labels.get(*key) == ours.get(*key))
    }

    pub fn staged_selector(&self) -> String {
        format!("{STAGED}={STAGING_VERSION},{SUFFIX}={},{WORKSPACE}={}", self.suffix, self.workspace)
    }

    fn labels_with(&self, key: &str, value: &str) -> Labels {
        let usual = [
            (key, value),
            (SUFFIX, &self.suffix),
            (WORKSPACE, &self.workspace),
            ("app.kubernetes.io/managed-by", "terraform"),
        ];
        let mut labels = Labels::from(usual.map(|(key, value)| (key.to_owned(), value.to_owned())));
        labels.extend(self.own_labels.clone());
        labels
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_suits_both_a_secret_and_a_label() {
        for name in ["a", "7", "a-b.c", &"a".repeat(63)] {
            assert!(is_name(name), "{name}");
        }
        for name in ["", "A", "a_b", "-a", "a-", "a..b", "a.-b", "a,b=c", "é", &"a".repeat(64)] {
            assert!(!is_name(name), "{name}");
        }
        assert!(is_label("example.com/Team_A", "") && !is_label("a/b/c", "x") && !is_label("team", "a b"));
    }

    #[test]
    fn only_numbered_parts_belong_to_a_state() {
        let names = Names::new("w", "s", &Labels::new()).unwrap();
        for (ending, number) in [("", Some(0)), ("-part-10", Some(10)), ("-part-0", None), ("-copy", None)] {
            assert_eq!(names.number_of_part(&format!("tfstate-w-s{ending}")), number, "{ending}");
        }
    }
}
