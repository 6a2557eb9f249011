//! A configuration in memory, and its state.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;
use terrane_config::{Config, Inputs, LocalModules, StaticValues};
use terrane_diagnostic::{Diagnostic, Errors, Sink, Source};
use terrane_engine::{Context, Generate, Overall, Parallelism, Policy};
use terrane_environment::Environment;
use terrane_model::schema::Block;
use terrane_model::state::{Attributes, Object};
use terrane_model::{Event, Journal, Listing, Observer, Plan, PlanOptions, ProviderSource, Record, State};
use terrane_provider::{Cancellation, Problem, ProviderFactory, Providers, Provisioner, Provisioners};
use terrane_value::{Value, json};

use crate::cloud::{Cloud, id_of};
use crate::factory::Fake;

#[derive(Default)]
pub struct Project {
    pub cloud: Cloud,
    pub other_provider: Option<(ProviderSource, Arc<dyn ProviderFactory>)>,
    pub state: State,
    pub root: String,
    /// The module that the root calls as `module.m`, if it does.
    pub module: Option<String>,
    /// The root's query file, if it has one. Then it calls no module.
    pub query: Option<String>,
    pub parallelism: Parallelism,
    /// How many records the journal takes before its disk is full.
    pub journal_room: Option<usize>,
}

/// Keeps nothing, and fills up if it has a limit.
struct Counter {
    room: Option<usize>,
    records: AtomicUsize,
}

impl Journal for Counter {
    fn record(&self, _: &Record) -> Result<(), Diagnostic> {
        let earlier = self.records.fetch_add(1, Ordering::SeqCst);
        if self.room.is_some_and(|room| earlier >= room) { Err(Diagnostic::error("No room")) } else { Ok(()) }
    }

    fn may_start(&self) -> Result<(), Diagnostic> {
        Ok(())
    }
}

/// Observes nothing, and knows no provisioner.
#[derive(Default)]
struct Nothing(Block);

impl Observer for Nothing {
    fn observe(&self, _: &Event) {}
}

impl Provisioners for Nothing {
    fn get(&self, _: &str) -> Result<Arc<dyn Provisioner>, Errors> {
        Err(Diagnostic::error("No provisioners").into())
    }

    fn connection_schema(&self) -> &Block {
        &self.0
    }

    fn validate_connection(&self, _: &Value) -> Vec<Problem> {
        Vec::new()
    }
}

impl Project {
    pub fn of(root: &str) -> Project {
        Project { root: root.to_owned(), parallelism: Parallelism::of(Overall::Fixed(1)), ..Project::default() }
    }

    pub fn plan(&self, options: &PlanOptions) -> (Option<Plan>, Vec<Diagnostic>) {
        self.with_context(|context| {
            Sink::collect(|sink| terrane_engine::plan(context, &self.state, options, &Inputs::default(), sink).ok())
        })
    }

    pub fn query(&self, generate: Generate) -> (Vec<Listing>, Vec<Diagnostic>) {
        self.with_context(|context| {
            Sink::collect(|sink| terrane_engine::query(context, &self.state, &Inputs::default(), generate, sink))
        })
    }

    pub fn sound_plan(&self, options: &PlanOptions) -> Plan {
        let (plan, diagnostics) = self.plan(options);
        assert!(!diagnostics.iter().any(|found| found.is_error()), "{diagnostics:?}\n{}\n{:?}", self.root, self.module);
        plan.unwrap()
    }

    pub fn apply(&mut self, plan: &Plan) -> Vec<Diagnostic> {
        self.apply_with(plan, &Counter { room: self.journal_room, records: AtomicUsize::new(0) })
    }

    pub fn apply_with(&mut self, plan: &Plan, journal: &dyn Journal) -> Vec<Diagnostic> {
        let (state, diagnostics) = self.with_context(|context| {
            Sink::collect(|sink| terrane_engine::apply(context, plan, &Inputs::default(), journal, sink))
        });
        self.state = state;
        diagnostics
    }

    pub fn plan_and_apply(&mut self) -> Vec<Diagnostic> {
        let plan = self.sound_plan(&PlanOptions::default());
        self.apply(&plan)
    }

    fn with_context<T>(&self, run: impl FnOnce(&Context) -> T) -> T {
        let mut snapshot =
            json!({ "folders": { ".": { "main.tf": self.root } }, "modules": { "": { "folder": "." } } });
        if let Some(module) = &self.module {
            snapshot["folders"]["m"] = json!({ "m/main.tf": module });
            snapshot["modules"]["module.m"] = json!({ "folder": "m", "source": "./m" });
        }
        let environment = &Environment::isolated("/".as_ref());
        let (config, diagnostics) = Sink::collect(|sink| {
            let config = Config::from_snapshot(&serde_json::from_value(snapshot).unwrap(), sink);
            let Some(query) = &self.query else { return config };
            let root = config.root().clone().with_queries(&[Source::new("main.tfquery.hcl", query)], sink);
            let values = StaticValues { inputs: &Inputs::default(), workspace: "default", environment };
            Config::load(root, values, &mut LocalModules, sink)
        });
        assert!(!diagnostics.iter().any(|found| found.is_error()), "{diagnostics:?}");
        let mut providers = Providers::default();
        providers.insert(ProviderSource::implied("sim"), self.cloud.factory());
        if let Some((source, factory)) = &self.other_provider {
            providers.insert(source.clone(), factory.clone());
        }
        run(&Context {
            config: &config,
            providers: &providers,
            provisioners: &Nothing::default(),
            workspace: "default",
            environment,
            parallelism: &self.parallelism,
            observer: &Nothing::default(),
            cancellation: &Cancellation::default(),
            profile: None,
            policy: Policy::default(),
            upstreams: None,
            accounts: None,
        })
    }
}

pub fn stored_id(object: &Object) -> String {
    let Attributes::Json(text) = &object.attributes else { panic!("things were never flat") };
    id_of(&json::decode_implied(text).unwrap())
}

/// The ids are sorted, and one comes twice if its object is at two addresses.
pub fn stored_ids(state: &State) -> Vec<String> {
    let objects = state.instances().flat_map(|(_, _, instance)| instance.objects());
    let mut ids: Vec<_> = objects.map(|(_, object)| stored_id(object)).collect();
    ids.sort();
    ids
}
