//! The results of conditions and checks, as `check_results` has them.

use serde::{Deserialize, Serialize};

use crate::{CheckResult, CheckStatus, Checkable, CheckedObject, InstanceAddress, ResourceBlock};

#[derive(Serialize, Deserialize)]
pub struct StoredCheck {
    object_kind: String,
    config_addr: String,
    status: CheckStatus,
    objects: Option<Vec<StoredObject>>,
}

#[derive(Serialize, Deserialize)]
struct StoredObject {
    object_addr: String,
    status: CheckStatus,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    failure_messages: Vec<String>,
}

impl StoredCheck {
    pub fn of(check: &CheckResult) -> StoredCheck {
        let object_kind = match check.subject {
            Checkable::Resource(_) => "resource",
            Checkable::Output(_) => "output",
            Checkable::Check(_) => "check",
            Checkable::Variable(_) => "var",
        };
        let object = |object: &CheckedObject| StoredObject {
            object_addr: format!("{}{}{}", object.module.prefix(), check.subject, object.key),
            status: object.status,
            failure_messages: object.failure_messages.clone(),
        };
        StoredCheck {
            object_kind: object_kind.to_owned(),
            config_addr: format!("{}{}", check.module.prefix(), check.subject),
            status: check.status,
            objects: if check.objects.is_empty() { None } else { Some(check.objects.iter().map(object).collect()) },
        }
    }

    /// `None` for a kind from a later release. Every run works the results out again, so nothing is lost.
    pub fn into_result(self) -> Option<CheckResult> {
        // `output.x`, `check.x` and `var.x` have the shape of a resource's address.
        let ResourceBlock { module, resource } = self.config_addr.parse().ok()?;
        let subject = match self.object_kind.as_str() {
            "resource" => Checkable::Resource(resource),
            "output" => Checkable::Output(resource.name),
            "check" => Checkable::Check(resource.name),
            "var" => Checkable::Variable(resource.name),
            _ => return None,
        };
        let object = |stored: StoredObject| {
            let InstanceAddress { module, key, .. } = stored.object_addr.parse().ok()?;
            Some(CheckedObject { module, key, status: stored.status, failure_messages: stored.failure_messages })
        };
        let objects = self.objects.into_iter().flatten().map(object).collect::<Option<_>>()?;
        Some(CheckResult { module, subject, status: self.status, objects })
    }
}
