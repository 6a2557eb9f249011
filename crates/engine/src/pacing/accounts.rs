//! The pacers that the roots of one run share, since a cloud throttles an account and not a process.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use terrane_environment::Environment;
use terrane_model::{Name, ProviderSource};
use terrane_value::Value;

use super::pacer::{KindId, Pacer};

/// Settings that often differ between roots, and choose no account.
const LABELLING: [&str; 3] = ["default_tags", "ignore_tags", "default_labels"];

pub struct Accounts {
    /// The moment from which every pacer's times count.
    pub(super) origin: Instant,
    pacers: Mutex<FxHashMap<u64, SharedPacer>>,
}

pub type SharedPacer = Arc<Mutex<AccountPacer>>;

#[derive(Default)]
pub struct AccountPacer {
    pub pacer: Pacer,
    kinds: FxHashMap<(Name, &'static str), KindId>,
}

impl AccountPacer {
    pub fn kind(&mut self, type_name: &Name, verb: &'static str) -> KindId {
        *self.kinds.entry((type_name.clone(), verb)).or_insert_with(|| self.pacer.add_kind())
    }
}

impl Default for Accounts {
    fn default() -> Accounts {
        Accounts { origin: Instant::now(), pacers: Mutex::default() }
    }
}

impl Accounts {
    /// No provider says which account it has reached. Equal settings under equal variables reach the same one.
    pub(super) fn pacer(&self, source: &ProviderSource, settings: &Value, environment: &Environment) -> SharedPacer {
        let mut account = DefaultHasher::new();
        source.hash(&mut account);
        // Releases of one provider differ in which settings they have.
        for (name, value) in settings.entries().into_iter().flatten() {
            if !value.is_null() && value.element_count() != Some(0) && !LABELLING.contains(&&**name) {
                (name, value).hash(&mut account);
            }
        }
        for (name, value) in environment.variables() {
            if !name.as_encoded_bytes().starts_with(b"TF_") {
                (name, value).hash(&mut account);
            }
        }
        self.pacers.lock().entry(account.finish()).or_default().clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn roots_share_a_pacer_unless_their_settings_or_logins_differ() {
        let accounts = Accounts::default();
        let pacer = |source, (setting, value): (&str, &str), variable: &str| {
            let settings = Value::object([("region", Value::from("north")), (setting, Value::from(value))]);
            let environment = Environment::isolated("/".as_ref()).with_variable(variable, "x");
            accounts.pacer(&ProviderSource::implied(source), &settings, &environment)
        };
        let first = pacer("aws", ("default_tags", "a"), "TF_WORKSPACE");
        for (source, setting, variable, is_shared) in [
            ("aws", ("default_tags", "b"), "TF_DATA_DIR", true),
            ("aws", ("profile", "b"), "TF_WORKSPACE", false),
            ("aws", ("default_tags", "a"), "AWS_PROFILE", false),
            ("google", ("default_tags", "a"), "TF_WORKSPACE", false),
        ] {
            assert_eq!(Arc::ptr_eq(&first, &pacer(source, setting, variable)), is_shared, "{setting:?} {variable}");
        }
    }
}
