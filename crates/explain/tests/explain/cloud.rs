//! A provider that runs in process, with one type: `test_thing`, a resource and a data source.
//!
//! A new `name` replaces a thing, and any other argument is updated in place. `password` is sensitive. The provider
//! sets the `id`, which is `id-` and the name, and the data source's `size`. `labels` is a set, `rule` a block, and
//! `key_wo` is write-only.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use terrane_diagnostic::Errors;
use terrane_model::schema::{
    Attribute, Block, Capabilities, FunctionSchema, NestedBlock, Nesting, ProviderSchema, Schema,
};
use terrane_model::state::Attributes;
use terrane_model::{Mode, Name};
use terrane_provider::{
    Answer, ApplyRequest, PlanRequest, Planned, Provider, ProviderFactory, Remote, ResourceType, Written,
};
use terrane_value::{Path, Type, Value, json};

/// What has happened to every thing since the apply.
#[derive(Clone, Copy, Default)]
pub enum Drift {
    #[default]
    None,
    Resized(i64),
    Deleted,
}

#[derive(Clone, Default)]
pub struct Cloud {
    pub drift: Drift,
    /// How often it has been asked to plan.
    pub plans: Arc<AtomicUsize>,
}

impl Cloud {
    fn as_found(&self, thing: &Value) -> Value {
        match self.drift {
            Drift::None => thing.clone(),
            Drift::Resized(size) => with(thing, "size", &Value::from(size)),
            Drift::Deleted => Value::null(thing.ty().clone()),
        }
    }
}

fn with(thing: &Value, name: &str, value: &Value) -> Value {
    let attributes = thing.entries().unwrap();
    attributes.map(|key, old| if &**key == name { value.clone() } else { old.clone() }).into()
}

fn with_id(thing: &Value) -> Value {
    let name = thing.get("name").and_then(Value::as_str).unwrap_or("unnamed");
    with(thing, "id", &Value::string(format!("id-{name}")))
}

impl Provider for Cloud {
    fn validate_provider(&self, _: &Value) -> Answer<()> {
        Answer::ok(())
    }

    fn configure(&self, _: &Value) -> Answer<()> {
        Answer::ok(())
    }

    fn validate(&self, _: ResourceType, _: &Value) -> Answer<()> {
        Answer::ok(())
    }

    fn upgrade(&self, thing: ResourceType, _: u64, stored: &Attributes) -> Answer<Value> {
        let Attributes::Json(text) = stored else { panic!("things are stored as JSON") };
        Answer::ok(json::decode(text, thing.schema.block.ty()).unwrap())
    }

    fn read(&self, _: ResourceType, current: &Remote) -> Answer<Remote> {
        Answer::ok(Remote::new(self.as_found(&current.value)))
    }

    fn plan(&self, _: ResourceType, request: PlanRequest) -> Answer<Planned> {
        self.plans.fetch_add(1, Ordering::Relaxed);
        let mut thing = request.proposed.clone();
        if request.prior.value.is_null() {
            thing = with(&thing, "id", &Value::unknown(Type::String));
        }
        let requires_replace = vec![Path::new().attribute("name")];
        Answer::ok(Planned { object: Remote::new(thing), requires_replace, legacy: false })
    }

    fn apply(&self, _: ResourceType, request: ApplyRequest) -> Answer<Written> {
        let planned = &request.planned.value;
        let thing = if planned.is_null() { planned.clone() } else { with_id(planned) };
        Answer::ok(Written { object: Remote::new(thing), legacy: false })
    }

    fn read_data(&self, _: ResourceType, config: &Value) -> Answer<Value> {
        Answer::ok(self.as_found(&with_id(config)))
    }
}

impl ProviderFactory for Cloud {
    fn schema(&self) -> Result<Arc<dyn ProviderSchema>, Errors> {
        Ok(Arc::new(self.clone()))
    }

    fn start(&self) -> Result<Arc<dyn Provider>, Errors> {
        Ok(Arc::new(self.clone()))
    }
}

impl ProviderSchema for Cloud {
    fn provider(&self) -> Arc<Schema> {
        let block = Block::new([("token", Attribute::new(Type::String).optional())]);
        Arc::new(Schema { version: 0, block, ..Schema::default() })
    }

    fn provider_meta(&self) -> Option<Arc<Schema>> {
        None
    }

    fn resource(&self, mode: Mode, type_name: &str) -> Option<Arc<Schema>> {
        if type_name != "test_thing" {
            return None;
        }
        let size = match mode {
            Mode::Data => Attribute::new(Type::Number).computed(),
            _ => Attribute::new(Type::Number).optional(),
        };
        let block = Block::new([
            ("id", Attribute::new(Type::String).computed()),
            ("key_wo", Attribute { write_only: true, ..Attribute::new(Type::String).optional() }),
            ("labels", Attribute::new(Type::set(Type::String)).optional()),
            ("name", Attribute::new(Type::String).optional()),
            ("password", Attribute::new(Type::String).optional().sensitive()),
            ("size", size),
            ("tags", Attribute::new(Type::map(Type::String)).optional()),
            ("uses", Attribute::new(Type::list(Type::String)).optional()),
        ]);
        let rule = Block::new([("port", Attribute::new(Type::Number).optional())]);
        let rules = NestedBlock::new(Nesting::List, rule);
        Some(Arc::new(Schema { version: 0, block: block.with_blocks([("rule", rules)]), ..Schema::default() }))
    }

    fn type_names(&self, _: Mode) -> Vec<Name> {
        vec!["test_thing".into()]
    }

    fn function(&self, _: &str) -> Option<Arc<FunctionSchema>> {
        None
    }

    fn function_names(&self) -> Vec<Name> {
        Vec::new()
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities::default()
    }
}
