//! A provider of things that use each other, and the cloud that holds them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use terrane_diagnostic::Diagnostic;
use terrane_model::Mode;
use terrane_model::schema::{Attribute, Block, Schema};
use terrane_model::state::Attributes;
use terrane_provider::{Answer, ApplyRequest, PlanRequest, Planned, Provider, Remote, ResourceType, Written};
use terrane_value::{Path, Type, Value, json};

use crate::factory::Fake;

static THING: LazyLock<Arc<Schema>> = LazyLock::new(|| {
    let block = Block::new([
        ("id", Attribute::new(Type::String).computed()),
        ("size", Attribute::new(Type::Number).optional()),
        ("zone", Attribute::new(Type::Number).optional()),
        ("uses", Attribute::new(Type::list(Type::String)).optional()),
    ]);
    Arc::new(Schema { version: 1, block, ..Schema::default() })
});

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mishap {
    /// An error, and nothing done.
    Refusal,
    /// The work is done, and still an error comes with it.
    LateError,
    NoAnswer,
    PlansAnotherSize,
    WritesAnotherSize,
    LeavesUnknown,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ReadFault {
    Error,
    Warning,
    SeemsGone,
}

#[derive(Default)]
pub struct World {
    pub things: BTreeMap<String, Value>,
    /// What befalls the next calls that change something, the last one first.
    pub mishaps: Vec<Option<Mishap>>,
    /// Things that the running apply deletes, and whose order is to be checked.
    pub doomed: BTreeSet<String>,
    /// Says of each call that came out of order how it did.
    pub disorder: Vec<String>,
    pub legacy: bool,
    pub calls: Vec<&'static str>,
    /// What befalls every read of a thing, and what befalls only the next one.
    pub lasting_faults: BTreeMap<String, ReadFault>,
    pub passing_faults: BTreeMap<String, ReadFault>,
    pub reads: BTreeMap<String, usize>,
    /// A plan call waits until so many things have been read.
    pub reads_before_a_plan: usize,
    /// The existing things that have been planned, in order.
    pub planned: Vec<String>,
    /// How many copies of the cloud there were at each call to plan. Each running process is one.
    pub holders: Vec<usize>,
    made: usize,
}

#[derive(Clone, Default)]
pub struct Cloud(pub Arc<Mutex<World>>);

pub fn id_of(thing: &Value) -> String {
    thing.get("id").and_then(Value::as_str).unwrap().to_owned()
}

fn uses(thing: &Value) -> impl Iterator<Item = &str> {
    thing.get("uses").into_iter().flat_map(Value::children).filter_map(Value::as_str)
}

pub fn with(thing: &Value, name: &str, value: Value) -> Value {
    thing.entries().unwrap().map(|key, old| if &**key == name { &value } else { old }.clone()).into()
}

impl World {
    pub fn create(&mut self, planned: &Value) -> Value {
        self.made += 1;
        let thing = with(planned, "id", Value::string(format!("t{}", self.made)));
        self.things.insert(id_of(&thing), thing.clone());
        thing
    }

    /// Makes a thing behind the engine's back.
    pub fn stray(&mut self) -> String {
        id_of(&self.create(&THING.block.empty_value()))
    }

    fn change(&mut self, prior: &Value, planned: &Value) -> Value {
        for id in uses(planned) {
            if !self.things.contains_key(id) {
                self.disorder.push(format!("written while {id}, which it uses, does not exist"));
            }
        }
        if prior.is_null() {
            return self.create(planned);
        }
        let id = id_of(prior);
        if planned.is_null() {
            self.things.remove(&id);
            for (user, thing) in &self.things {
                if self.doomed.contains(user) && uses(thing).any(|used| used == id) {
                    self.disorder.push(format!("{id} deleted before {user}, which uses it"));
                }
            }
        } else {
            self.things.insert(id, planned.clone());
        }
        planned.clone()
    }
}

impl Cloud {
    fn note<T>(&self, call: &'static str, result: T) -> Answer<T> {
        self.0.lock().calls.push(call);
        Answer::ok(result)
    }

    fn await_reads(&self) {
        let started = Instant::now();
        let has_enough = |world: &World| world.reads.len() >= world.reads_before_a_plan;
        while !has_enough(&self.0.lock()) {
            // Only a test that has failed waits this long.
            assert!(started.elapsed() < Duration::from_secs(60), "the reads never came");
            std::thread::yield_now();
        }
    }

    fn find(&self, id: &str) -> Remote {
        Remote::new(self.0.lock().things.get(id).cloned().unwrap_or(Value::null(THING.block.ty().clone())))
    }
}

impl Provider for Cloud {
    fn validate_provider(&self, _: &Value) -> Answer<()> {
        Answer::ok(())
    }

    fn configure(&self, _: &Value) -> Answer<()> {
        self.note("configure", ())
    }

    fn validate(&self, _: ResourceType, _: &Value) -> Answer<()> {
        self.note("validate", ())
    }

    fn upgrade(&self, _: ResourceType, _: u64, stored: &Attributes) -> Answer<Value> {
        let Attributes::Json(text) = stored else { panic!("things were never flat") };
        self.note("upgrade", json::decode(text, THING.block.ty()).unwrap())
    }

    fn read(&self, _: ResourceType, current: &Remote) -> Answer<Remote> {
        let id = id_of(&current.value);
        let mut answer = self.note("read", self.find(&id));
        let mut world = self.0.lock();
        *world.reads.entry(id.clone()).or_default() += 1;
        match world.passing_faults.remove(&id).or(world.lasting_faults.get(&id).copied()) {
            Some(ReadFault::Error) => answer = Answer::failed(Diagnostic::error(format!("Cannot read {id}"))),
            Some(ReadFault::Warning) => answer.problems.push(Diagnostic::warning(format!("Mind {id}")).into()),
            Some(ReadFault::SeemsGone) => answer.result = Some(Remote::new(Value::null(THING.block.ty().clone()))),
            None => {}
        }
        answer
    }

    fn import(&self, _: ResourceType, requested: &Value) -> Answer<Vec<Remote>> {
        self.note("import", vec![self.find(requested.as_str().unwrap())])
    }

    fn plan(&self, _: ResourceType, request: PlanRequest) -> Answer<Planned> {
        self.await_reads();
        self.0.lock().holders.push(Arc::strong_count(&self.0));
        let mut value = request.proposed.clone();
        if request.prior.value.is_null() {
            value = with(&value, "id", Value::unknown(Type::String));
        } else {
            self.0.lock().planned.push(id_of(&request.prior.value));
        }
        if self.0.lock().mishaps.last() == Some(&Some(Mishap::PlansAnotherSize)) {
            value = with(&value, "size", Value::from(99_i64));
        }
        let requires_replace = vec![Path::new().attribute("zone")];
        let legacy = self.0.lock().legacy;
        self.note("plan", Planned { object: Remote::new(value), requires_replace, legacy })
    }

    fn apply(&self, _: ResourceType, request: ApplyRequest) -> Answer<Written> {
        let mut world = self.0.lock();
        world.calls.push("apply");
        let mishap = match world.mishaps.pop().flatten() {
            // The engine keeps an object whose delete has failed, so the state would rightly differ from the world.
            Some(Mishap::LateError) if request.planned.value.is_null() => None,
            mishap => mishap,
        };
        let value = match mishap {
            Some(Mishap::NoAnswer) => return Answer::failed(Diagnostic::error("Hung up")),
            Some(Mishap::Refusal) => request.prior.clone(),
            _ => world.change(request.prior, &request.planned.value),
        };
        let value = match mishap {
            Some(Mishap::WritesAnotherSize) => with(&value, "size", Value::from(99_i64)),
            Some(Mishap::LeavesUnknown) => with(&value, "size", Value::unknown(Type::Number)),
            _ => value,
        };
        let mut answer = Answer::ok(Written { object: Remote::new(value), legacy: world.legacy });
        if matches!(mishap, Some(Mishap::Refusal | Mishap::LateError)) {
            answer.problems.push(Diagnostic::error("Injected").into());
        }
        answer
    }

    fn read_data(&self, _: ResourceType, _: &Value) -> Answer<Value> {
        panic!("there is no data source")
    }
}

impl Fake for Cloud {
    fn schema_of(mode: Mode, type_name: &str) -> Option<Arc<Schema>> {
        if mode == Mode::Managed && type_name == "sim_thing" { Some(THING.clone()) } else { None }
    }
}
