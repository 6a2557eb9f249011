//! How one run looks up a provider's schemas: in those that all runs share, or afresh where those are damaged.

use std::sync::{Arc, LazyLock};

use terrane_model::schema::{Capabilities, FunctionSchema, ProviderSchema, Schema};
use terrane_model::{Mode, Name};

use super::catalog::{Damaged, DecodedSchemas, Lookup};
use super::encoded::{EncodedSchemas, Section};

type Refetch = Box<dyn FnOnce() -> Option<DecodedSchemas> + Send>;

pub struct PluginSchemas {
    shared: Arc<DecodedSchemas>,
    /// Stands in for any entry that was damaged on disk. It takes a launch, which only a run can make.
    refetched: LazyLock<Option<DecodedSchemas>, Refetch>,
}

impl PluginSchemas {
    pub fn new(
        shared: Arc<DecodedSchemas>,
        refetch: impl FnOnce() -> Option<EncodedSchemas> + Send + 'static,
    ) -> PluginSchemas {
        PluginSchemas { shared, refetched: LazyLock::new(Box::new(|| refetch().map(DecodedSchemas::new))) }
    }

    /// Whether each process must be asked for the schemas before any other call.
    pub fn must_be_asked(&self) -> bool {
        !self.shared.encoded.capabilities().schema_optional
    }

    fn find<T>(&self, look_in: impl Fn(&DecodedSchemas) -> Lookup<T>) -> Option<Arc<T>> {
        match look_in(&self.shared) {
            Ok(found) => found,
            Err(Damaged) => look_in(self.refetched.as_ref()?).ok().flatten(),
        }
    }

    fn schema(&self, section: Section, name: &str) -> Option<Arc<Schema>> {
        self.find(|schemas| schemas.schema(section, name))
    }

    fn names(&self, section: Section) -> Vec<Name> {
        self.shared.encoded.names(section).map(Name::from).collect()
    }
}

fn section_of(mode: Mode) -> Section {
    match mode {
        Mode::Managed => Section::Resource,
        Mode::Data => Section::DataSource,
        Mode::Ephemeral => Section::Ephemeral,
        Mode::Action => Section::Action,
        Mode::List => Section::List,
    }
}

impl ProviderSchema for PluginSchemas {
    fn provider(&self) -> Arc<Schema> {
        self.schema(Section::Provider, "").unwrap_or_default()
    }

    fn provider_meta(&self) -> Option<Arc<Schema>> {
        self.schema(Section::ProviderMeta, "")
    }

    fn resource(&self, mode: Mode, type_name: &str) -> Option<Arc<Schema>> {
        self.schema(section_of(mode), type_name)
    }

    fn type_names(&self, mode: Mode) -> Vec<Name> {
        self.names(section_of(mode))
    }

    fn function(&self, name: &str) -> Option<Arc<FunctionSchema>> {
        self.find(|schemas| schemas.function(name))
    }

    fn function_names(&self) -> Vec<Name> {
        self.names(Section::Function)
    }

    fn capabilities(&self) -> Capabilities {
        let declared = self.shared.encoded.capabilities();
        Capabilities {
            plans_destroy: declared.plan_destroy,
            moves_resources: declared.move_state,
            generates_config: declared.generate_config,
        }
    }
}
