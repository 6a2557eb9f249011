//! The configuration that is written for an imported object.
//!
//! A schema says nothing of defaults or of conflicts, so the provider is asked: it validates and plans the block with
//! some arguments left out. Invariant: nothing is left out whose absence would change the object.

mod draft;
mod pruning;

use terrane_diagnostic::{OrReport, Reported};
use terrane_provider::{PlanRequest, Remote};
use terrane_value::{Marks, Value};

use self::draft::Draft;
use self::pruning::{Oracle, prune};
use crate::instance::Instance;
use crate::object::{config_from_state, proposed_object, unmarked, without_write_only};

pub struct Generated {
    /// What the file is written from. It lacks the members that are left out, and holds no secret.
    pub text: Value,
    /// What that file decodes to.
    pub written: Value,
    /// The same, once `ignore_changes` has put the secrets back.
    pub effective: Value,
}

pub fn generate(instance: &Instance, object: &Remote) -> Result<Generated, Reported> {
    let full = full_config(instance, &object.value)?;
    let questioner = Questioner { instance, prior: unmarked(object) };
    let draft = prune(Draft::new(instance.schema(), &full), &questioner);
    Ok(Generated { text: draft.text(), written: draft.written(), effective: draft.effective() })
}

fn full_config(instance: &Instance, object: &Value) -> Result<Value, Reported> {
    if !instance.block.capabilities.generates_config {
        return Ok(config_from_state(instance.schema(), object));
    }
    let answer = instance.provider.generate_config(instance.ty(), &object.without_marks_deep(Marks::ALL));
    let config = instance.accept(answer)?;
    instance.check_conforms(&config).or_report(instance.walk.sink)?;
    Ok(instance.remarked(&config, object))
}

/// Nothing that the provider says here is reported. The plan of the final block says it again.
struct Questioner<'a> {
    instance: &'a Instance<'a>,
    prior: Remote,
}

impl Questioner<'_> {
    fn plan(&self, prior: &Remote, config: &Value) -> Option<Value> {
        let (instance, schema) = (self.instance, self.instance.schema());
        let config = &config.without_marks_deep(Marks::ALL);
        let proposed = &without_write_only(schema, &proposed_object(schema, &prior.value, config));
        let answer =
            instance.provider.plan(instance.ty(), PlanRequest { prior, proposed, config, planned_private: &[] });
        if answer.has_errors() { None } else { Some(answer.result?.object.value) }
    }
}

impl Oracle for Questioner<'_> {
    fn object(&self) -> &Value {
        &self.prior.value
    }

    fn count_errors(&self, config: &Value) -> usize {
        let answer = self.instance.provider.validate(self.instance.ty(), config);
        answer.problems.iter().filter(|problem| problem.diagnostic.is_error()).count()
    }

    fn plan_update(&self, config: &Value) -> Option<Value> {
        self.plan(&self.prior, config)
    }

    fn plan_create(&self, config: &Value) -> Option<Value> {
        self.plan(&Remote::new(self.instance.null()), config)
    }
}
