//! Whether two states differ in a way that is worth storing.

use std::sync::Arc;

use super::{Instance, Object, Resource, State};
use crate::CheckResult;

impl State {
    /// Whether storing one in place of the other would be no change. Serial, lineage, the order of checks and of
    /// sensitive paths, and what stands under the `terrane` key do not count.
    pub fn says_the_same_as(&self, other: &State) -> bool {
        self.resources.keys().eq(other.resources.keys())
            && self.resources.values().zip(other.resources.values()).all(|(a, b)| same_resource(a, b))
            && self.outputs == other.outputs
            && sorted_checks(self) == sorted_checks(other)
    }

    /// Whether they agree on what recovery needs: the only part of the `terrane` key that is a reason to write.
    pub fn recovers_the_same_as(&self, other: &State) -> bool {
        self.in_doubt == other.in_doubt && self.open_apply == other.open_apply && self.open_moves == other.open_moves
    }
}

fn sorted_checks(state: &State) -> Vec<CheckResult> {
    let mut checks = state.checks.clone();
    checks.sort_by(|a, b| (&a.module, &a.subject).cmp(&(&b.module, &b.subject)));
    for check in &mut checks {
        check.objects.sort_by(|a, b| (&a.module, &a.key).cmp(&(&b.module, &b.key)));
    }
    checks
}

fn same_resource(a: &Resource, b: &Resource) -> bool {
    // The two public registries compare equal, but a change of spelling is still to be stored.
    a.provider == b.provider
        && a.provider.source.host == b.provider.source.host
        && a.instances.keys().eq(b.instances.keys())
        && a.instances.values().zip(b.instances.values()).all(|(a, b)| same_instance(a, b))
}

fn same_instance(a: &Instance, b: &Instance) -> bool {
    a.objects().map(|(key, _)| key).eq(b.objects().map(|(key, _)| key))
        && a.objects().zip(b.objects()).all(|((_, a), (_, b))| Arc::ptr_eq(a, b) || a == b || same_object(a, b))
}

fn same_object(a: &Object, b: &Object) -> bool {
    let rest = |object: &Object| Object { sensitive_paths: Vec::new(), provisioners: None, ..object.clone() };
    let covers = |a: &Object, b: &Object| b.sensitive_paths.iter().all(|path| a.sensitive_paths.contains(path));
    rest(a) == rest(b) && covers(a, b) && covers(b, a)
}
