//! A configuration in memory that has been applied and then edited, and the commands that explain its next plan.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use serde_json::json;
use terrane_config::{Config, Input, InputOrigin, Inputs};
use terrane_diagnostic::{Diagnostic, Sink};
use terrane_engine::{Context, Overall, Parallelism, Policy};
use terrane_environment::Environment;
use terrane_explain::{Certainty, Completion, Recording, Suggestions};
use terrane_model::state::Memory;
use terrane_model::{
    DeposedKey, Event, InstanceAddress, Journal, Observer, Plan, PlanMode, PlanOptions, ProviderSource, Record,
    Refresh, State, Target,
};
use terrane_provider::{Cancellation, Providers};
use terrane_value::Value;

use crate::cloud::{Cloud, Drift};
use crate::shell::Shell;
use crate::text;

#[derive(Default)]
pub struct Project {
    configuration: String,
    cloud: Cloud,
    state: State,
    options: PlanOptions,
    inputs: Inputs,
}

impl Project {
    /// Applies the configuration as it was before the edit, and then makes the edit.
    pub fn edited(diff: &str) -> Project {
        let mut project = Project { configuration: text::before_edit(diff), ..Project::default() };
        // A random salt would let one digest in 65,536 pass for another.
        project.state.last_apply = Some(Memory::new("salt".into(), false, Vec::new()));
        project.applied().with_configuration(&text::after_edit(diff))
    }

    /// Applies with the flags that it has been given, and then drops them.
    pub fn applied(self) -> Project {
        let state = self.with_plan(|context, plan| {
            let state = without_errors(|sink| terrane_engine::apply(context, plan, &Inputs::default(), &Unheard, sink));
            State {
                last_apply: Recording::new(context, plan).finish(&self.state, &state, Completion::Succeeded),
                ..state
            }
        });
        Project { state, options: PlanOptions::default(), ..self }
    }

    pub fn with_configuration(self, configuration: &str) -> Project {
        Project { configuration: configuration.into(), ..self }
    }

    /// As after an apply by Terraform.
    pub fn without_memory(mut self) -> Project {
        self.state.last_apply = None;
        self
    }

    pub fn without_object(mut self, address: &str) -> Project {
        self.state.remove_instance(&instance_address(address)).unwrap();
        self
    }

    pub fn memory(&self) -> Option<&Memory> {
        self.state.last_apply.as_ref()
    }

    pub fn drifted(mut self, drift: Drift) -> Project {
        self.cloud.drift = drift;
        self
    }

    pub fn tainted(mut self, address: &str) -> Project {
        let instance = self.state.instance_mut(&instance_address(address)).unwrap();
        Arc::make_mut(instance.current.as_mut().unwrap()).tainted = true;
        self
    }

    /// Leaves a copy of the object behind, as a replacement does that fails halfway.
    pub fn with_deposed(mut self, address: &str) -> Project {
        let instance = self.state.instance_mut(&instance_address(address)).unwrap();
        instance.deposed.insert(DeposedKey(1), instance.current.clone().unwrap());
        self
    }

    /// Adds to the root module.
    pub fn with_blocks(mut self, blocks: &str) -> Project {
        self.configuration.insert_str(0, blocks);
        self
    }

    /// Takes a flag of `terrane plan`.
    pub fn with_flag(mut self, flag: &str) -> Project {
        match flag.split_once('=').unwrap_or((flag, "")) {
            ("-destroy", "") => self.options.mode = PlanMode::Destroy,
            ("-refresh-only", "") => self.options.mode = PlanMode::RefreshOnly,
            ("-minimal-refresh", "") => self.options.refresh = Refresh::Minimal,
            ("-replace", address) => self.options.replace.push(instance_address(address)),
            ("-target", address) => self.options.targets.push(address.parse().unwrap()),
            ("-exclude", address) => self.options.excludes.push(address.parse().unwrap()),
            ("-var", setting) => {
                let (name, value) = setting.split_once('=').unwrap();
                let input = Input { value: Value::string(value), origin: InputOrigin::Flag, span: None };
                self.inputs.values.insert(name.into(), input);
            }
            _ => panic!("{flag} is no flag"),
        }
        self
    }

    pub fn why(&self, question: &str) -> String {
        let question = question.parse().unwrap();
        match self.with_plan(|context, plan| terrane_explain::why(context, plan, &question)) {
            Ok(causes) => text::of_causes(&causes),
            Err(error) => text::of_diagnostics(&[error]),
        }
    }

    /// The subjects of the first answer's roots: the certain ones, and then the others by rank.
    pub fn roots(&self, question: &str) -> Vec<String> {
        let question = question.parse().unwrap();
        let answers = self.with_plan(|context, plan| terrane_explain::why(context, plan, &question)).unwrap();
        let certain = answers[0].roots(Certainty::Certain).into_iter().map(|root| format!("{} CERTAIN", root.subject));
        certain.chain(answers[0].roots(Certainty::Possible).into_iter().map(|root| root.subject.clone())).collect()
    }

    pub fn advice(&self) -> String {
        text::of_diagnostics(&self.with_plan(terrane_explain::advice))
    }

    /// The advice on the first plan of `-converge`.
    pub fn advice_on_first_round(&self) -> String {
        self.with_context(|context| {
            let plan = without_errors(|sink| {
                terrane_engine::plan_round(context, &self.state, &self.options, &self.inputs, &[], sink)
            });
            text::of_diagnostics(&terrane_explain::advice(context, &plan.unwrap()))
        })
    }

    /// How often the advice has the provider plan, beyond what the plan does.
    pub fn plans_for_advice(&self) -> usize {
        self.with_plan(|context, plan| {
            self.cloud.plans.store(0, Ordering::Relaxed);
            terrane_explain::advice(context, plan);
            terrane_explain::rename_hint(plan);
            self.cloud.plans.load(Ordering::Relaxed)
        })
    }

    pub fn suggest_moves(&self) -> Suggestions {
        self.with_plan(terrane_explain::suggest_moves)
    }

    /// The errors of a plan that fails, with the sources of unknown values named.
    pub fn errors(&self) -> Vec<Diagnostic> {
        self.with_context(|context| {
            let (plan, mut errors) =
                Sink::collect(|sink| terrane_engine::plan(context, &self.state, &self.options, &self.inputs, sink));
            terrane_explain::name_unknown_sources(context, &plan.unwrap(), &mut errors);
            errors
        })
    }

    pub fn with_plan<T>(&self, work: impl FnOnce(&Context, &Plan) -> T) -> T {
        self.with_context(|context| {
            let plan =
                without_errors(|sink| terrane_engine::plan(context, &self.state, &self.options, &self.inputs, sink));
            let mut plan = plan.unwrap();
            terrane_explain::note_origins(&mut plan, context.config, &self.state, &self.inputs);
            work(context, &plan)
        })
    }

    fn with_context<T>(&self, work: impl FnOnce(&Context) -> T) -> T {
        let mut providers = Providers::default();
        providers.insert(ProviderSource::implied("test"), Arc::new(self.cloud.clone()));
        work(&Context {
            config: &load(&self.configuration),
            providers: &providers,
            provisioners: &Shell::new(),
            workspace: "default",
            environment: &Environment::isolated("/".as_ref()),
            parallelism: &Parallelism::of(Overall::Fixed(1)),
            observer: &Unheard,
            cancellation: &Cancellation::default(),
            profile: None,
            policy: Policy::default(),
            upstreams: None,
            accounts: None,
        })
    }
}

fn instance_address(text: &str) -> InstanceAddress {
    text.parse::<Target>().unwrap().into_instance().unwrap()
}

#[track_caller]
fn without_errors<T>(work: impl FnOnce(&Sink) -> T) -> T {
    let (result, diagnostics) = Sink::collect(work);
    assert!(!diagnostics.iter().any(Diagnostic::is_error), "{}", text::of_diagnostics(&diagnostics));
    result
}

/// Each module is one file, which is named for its folder: `main.tf` for the root, and `net.tf` for `./net`.
fn load(configuration: &str) -> Config {
    let mut texts = BTreeMap::from([("main", String::new())]);
    let mut folder = "main";
    for line in configuration.lines() {
        match line.strip_prefix("-- ").and_then(|rest| rest.strip_suffix(" --")) {
            Some(name) => folder = name,
            None => *texts.entry(folder).or_default() += &format!("{line}\n"),
        }
    }

    let mut snapshot = json!({ "folders": {}, "modules": { "": { "folder": "main" } } });
    for (folder, text) in &texts {
        snapshot["folders"][folder] = json!({ format!("{folder}.tf"): text });
    }
    for (name, folder) in calls(&texts["main"]) {
        snapshot["modules"][format!("module.{name}")] = json!({ "folder": folder, "source": format!("./{folder}") });
    }
    without_errors(|sink| Config::from_snapshot(&serde_json::from_value(snapshot).unwrap(), sink))
}

/// The name and the folder of each `module` block. Only the root calls modules.
fn calls(root: &str) -> Vec<(&str, &str)> {
    let mut calls = Vec::new();
    for block in root.split("module \"").skip(1) {
        let (name, body) = block.split_once('"').unwrap();
        let (_, source) = body.split_once("\"./").unwrap();
        let (folder, _) = source.split_once('"').unwrap();
        calls.push((name, folder));
    }
    calls
}

/// Keeps no event and no record.
struct Unheard;

impl Observer for Unheard {
    fn observe(&self, _: &Event) {}
}

impl Journal for Unheard {
    fn record(&self, _: &Record) -> Result<(), Diagnostic> {
        Ok(())
    }

    fn may_start(&self) -> Result<(), Diagnostic> {
        Ok(())
    }
}
