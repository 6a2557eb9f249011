//! The instances of a provider and of an ephemeral resource start side by side: their calls wait for each other.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use terrane_diagnostic::Diagnostic;
use terrane_engine::{Overall, Parallelism};
use terrane_model::schema::Schema;
use terrane_model::state::Attributes;
use terrane_model::{Mode, PlanMode, PlanOptions, ProviderSource};
use terrane_provider::{
    Answer, ApplyRequest, Lease, Opened, PlanRequest, Planned, Provider, Remote, ResourceType, Written,
};
use terrane_value::Value;

use crate::factory::Fake;
use crate::project::Project;

const PARTY: usize = 3;
/// Only a test that has failed waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

/// Lets calls go on in groups of [`PARTY`].
#[derive(Default)]
struct Door {
    arrived: Mutex<usize>,
    opened: Condvar,
}

impl Door {
    fn pass<T>(&self, result: T) -> Answer<T> {
        let mut arrived = self.arrived.lock();
        *arrived += 1;
        let full = arrived.next_multiple_of(PARTY);
        self.opened.notify_all();
        if self.opened.wait_while_for(&mut arrived, |arrived| *arrived < full, PATIENCE).timed_out() {
            return Answer::failed(Diagnostic::error("The other calls never came"));
        }
        Answer::ok(result)
    }
}

/// A provider whose resources hold nothing.
#[derive(Clone, Default)]
struct Host {
    configuring: Arc<Door>,
    opening: Arc<Door>,
}

impl Provider for Host {
    fn validate_provider(&self, _: &Value) -> Answer<()> {
        Answer::ok(())
    }

    fn configure(&self, _: &Value) -> Answer<()> {
        self.configuring.pass(())
    }

    fn open(&self, _: ResourceType, config: &Value) -> Answer<Opened> {
        self.opening.pass(Opened { value: config.clone(), lease: Lease::default() })
    }

    fn close(&self, _: ResourceType, _: &Lease) -> Answer<()> {
        Answer::ok(())
    }

    fn validate(&self, _: ResourceType, _: &Value) -> Answer<()> {
        Answer::ok(())
    }

    fn upgrade(&self, _: ResourceType, _: u64, _: &Attributes) -> Answer<Value> {
        Answer::ok(Value::empty_object())
    }

    fn read(&self, _: ResourceType, current: &Remote) -> Answer<Remote> {
        Answer::ok(current.clone())
    }

    fn import(&self, _: ResourceType, _: &Value) -> Answer<Vec<Remote>> {
        panic!("nothing is imported")
    }

    fn plan(&self, _: ResourceType, request: PlanRequest) -> Answer<Planned> {
        let object = Remote::new(request.proposed.clone());
        Answer::ok(Planned { object, requires_replace: Vec::new(), legacy: false })
    }

    fn apply(&self, _: ResourceType, request: ApplyRequest) -> Answer<Written> {
        Answer::ok(Written { object: request.planned.clone(), legacy: false })
    }

    fn read_data(&self, _: ResourceType, _: &Value) -> Answer<Value> {
        panic!("there is no data source")
    }
}

impl Fake for Host {
    fn schema_of(_: Mode, _: &str) -> Option<Arc<Schema>> {
        Some(Arc::default())
    }
}

const ROOT: &str = r#"
    provider "host" {
      alias    = "by"
      for_each = { a = 1, b = 2, c = 3 }
    }
    ephemeral "host_token" "repeated" {
      count    = 3
      provider = host.by["a"]
    }
    module "m" {
      source     = "./m"
      for_each   = toset(["a", "b", "c"])
      providers  = { host = host.by[each.key] }
      depends_on = [ephemeral.host_token.repeated]
    }"#;

const MODULE: &str = r#"
    ephemeral "host_token" "single" {}
    resource "host_thing" "a" { depends_on = [ephemeral.host_token.single] }"#;

#[test]
fn instances_are_configured_and_opened_side_by_side_in_every_walk() {
    let host = Host::default();
    let parallelism = Parallelism::of(Overall::Fixed(PARTY));
    let mut project = Project { module: Some(MODULE.into()), parallelism, ..Project::of(ROOT) };
    project.other_provider = Some((ProviderSource::implied("host"), host.factory()));
    let calls = || (*host.configuring.arrived.lock(), *host.opening.arrived.lock());

    let plan = project.sound_plan(&PlanOptions::default());
    assert_eq!(calls(), (3, 6));
    assert_eq!(project.apply(&plan), []);
    assert_eq!(calls(), (6, 12));
    let plan = project.sound_plan(&PlanOptions { mode: PlanMode::Destroy, ..PlanOptions::default() });
    assert_eq!(project.apply(&plan), []);
    assert_eq!((calls(), project.state.instances().count()), ((12, 18), 0));
}
