//! Kubernetes and Consul, whose servers take only small values, so that a large state takes many requests to write.

use base64::prelude::{BASE64_STANDARD, Engine};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use serde_json::{Value as Json, json};
use terrane_diagnostic::Sink;
use terrane_model::State;
use terrane_net::{Client, Request, Settings};

use crate::contract::{Locks, Subject, made, observe};
use crate::gateway::Gateway;
use crate::{environment, setting, terraforms_workspaces, unique};

fn get(url: String) -> Json {
    let request = Request::get(url.parse().unwrap()).bearer(&setting("TERRANE_TEST_KUBERNETES_TOKEN"));
    Client::new(&environment(), Settings::default()).send(&request).unwrap().json().unwrap()
}

fn decoded(base64: &Json) -> Vec<u8> {
    BASE64_STANDARD.decode(base64.as_str().unwrap()).unwrap()
}

/// Its one object has a name that does not compress.
fn noisy_state(size: usize, seed: u64) -> State {
    let mut noise = vec![0; size];
    SmallRng::seed_from_u64(seed).fill_bytes(&mut noise);
    let mut state = State::default();
    state.apply(&made(&format!("n{}", BASE64_STANDARD.encode(noise).replace(['+', '/', '='], "_"))));
    state
}

impl Subject {
    /// A state grows past one value, is rewritten, and shrinks. Each write is cut off after every request in turn.
    /// `large` bytes of noise need two values.
    fn a_cut_write_leaves_the_old_state_or_the_new(&self, gateway: &Gateway, large: usize) {
        let store = self.store("default");
        let read = || store.read(&Sink::ignoring()).unwrap().unwrap_or_default();
        let mut old = read();
        let mut seed = 0;
        for size in [large, large, 10] {
            for requests in 1.. {
                seed += 1;
                let new = noisy_state(size, seed);
                gateway.rules().requests_left = Some(requests);
                let is_written = observe(|sink| store.write(&new, sink)).is_ok();
                let was_cut = gateway.rules().requests_left.take() == Some(0);
                let found = read();
                let is_sound = found.says_the_same_as(&new) || (!is_written && found.says_the_same_as(&old));
                assert!(is_sound, "{size} bytes, cut after {requests} requests");
                old = found;
                if !was_cut {
                    assert!(is_written);
                    break;
                }
            }
        }
    }
}

fn kubernetes_arguments(gateway: &Gateway, suffix: &str) -> Json {
    json!({"secret_suffix": suffix, "host": gateway.url, "token": setting("TERRANE_TEST_KUBERNETES_TOKEN")})
}

fn secrets(gateway: &Gateway, suffix: &str, more_labels: &str) -> Vec<Json> {
    let labels = format!("tfstateSecretSuffix={suffix}{more_labels}");
    let listed = get(format!("{}/api/v1/namespaces/default/secrets?labelSelector={labels}", gateway.url));
    listed["items"].as_array().unwrap().clone()
}

#[test]
#[ignore = "needs Kubernetes"]
fn kubernetes() {
    let gateway = Gateway::before(&setting("TERRANE_TEST_KUBERNETES"), 0);
    let subject_at = |suffix: &str| Subject::new("kubernetes", kubernetes_arguments(&gateway, suffix));
    subject_at(&unique()).check(Locks::Forceable);

    let suffix = unique();
    subject_at(&suffix).leave_a_journal_in("a");
    let mut for_terraform = kubernetes_arguments(&gateway, &suffix);
    // Terraform takes a host only beside the name of a kubeconfig.
    for_terraform["config_path"] = json!("absent");
    let is_listed = || assert_eq!(terraforms_workspaces("kubernetes", for_terraform), "* default\n  a");
    subject_at(&suffix).check_runners(&gateway, is_listed);

    let suffix = unique();
    subject_at(&suffix).an_encrypted_journal_is_recovered(|| {
        let expand = |piece: &Json| {
            std::io::read_to_string(flate2::read::GzDecoder::new(&*decoded(&piece["data"]["tfstate"]))).unwrap()
        };
        secrets(&gateway, &suffix, ",terraneJournal").iter().map(expand).collect()
    });
    assert_eq!(secrets(&gateway, &suffix, "").len(), 1);
}

#[test]
#[ignore = "needs Kubernetes"]
fn kubernetes_splits_safely() {
    let gateway = Gateway::before(&setting("TERRANE_TEST_KUBERNETES"), 0);
    let suffix = unique();
    let subject = Subject::new("kubernetes", kubernetes_arguments(&gateway, &suffix));
    subject.a_cut_write_leaves_the_old_state_or_the_new(&gateway, 1_100_000);
    assert_eq!(secrets(&gateway, &suffix, "").len(), 1);
}

#[test]
#[ignore = "needs Consul"]
fn consul() {
    let gateway = Gateway::before(&setting("TERRANE_TEST_CONSUL"), 0);
    let arguments = |path: &str| json!({"address": gateway.url, "path": path});
    let subject_at = |path: &str| Subject::new("consul", arguments(path));
    subject_at(&format!("{}/a b%/é", unique())).check(Locks::Forceable);
    subject_at(&format!("{}/", unique())).check(Locks::Forceable);

    let path = unique();
    subject_at(&path).leave_a_journal_in("a");
    let is_listed = || assert_eq!(terraforms_workspaces("consul", arguments(&path)), "* default\n  a");
    subject_at(&path).check_runners(&gateway, is_listed);
    subject_at(&unique()).an_encrypted_journal_is_recovered(|| gateway.rules().pieces.clone());
}

#[test]
#[ignore = "needs Consul"]
fn consul_splits_safely() {
    let gateway = Gateway::before(&setting("TERRANE_TEST_CONSUL"), 0);
    let path = unique();
    let subject = Subject::new("consul", json!({"address": gateway.url, "path": path}));
    subject.a_cut_write_leaves_the_old_state_or_the_new(&gateway, 400_000);
    assert_eq!(get(format!("{}/v1/kv/{path}?keys", gateway.url)), json!([path]));
}
