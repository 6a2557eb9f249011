//! A provisioner that answers to any name, and runs nothing.

use std::sync::Arc;

use terrane_diagnostic::Errors;
use terrane_model::schema::{Attribute, Block};
use terrane_provider::{Problem, Provisioned, Provisioner, ProvisionerRun, Provisioners};
use terrane_value::{Type, Value};

#[derive(Clone)]
pub struct Shell {
    schema: Block,
}

impl Shell {
    pub fn new() -> Shell {
        Shell { schema: Block::new([("command", Attribute::new(Type::String).optional())]) }
    }
}

impl Provisioners for Shell {
    fn get(&self, _: &str) -> Result<Arc<dyn Provisioner>, Errors> {
        Ok(Arc::new(self.clone()))
    }

    fn connection_schema(&self) -> &Block {
        &self.schema
    }

    fn validate_connection(&self, _: &Value) -> Vec<Problem> {
        Vec::new()
    }
}

impl Provisioner for Shell {
    fn schema(&self) -> &Block {
        &self.schema
    }

    fn validate(&self, _: &Value) -> Vec<Problem> {
        Vec::new()
    }

    fn describe(&self, _: &Value) -> String {
        String::new()
    }

    fn run(&self, _: ProvisionerRun<'_>) -> Provisioned {
        Provisioned::default()
    }
}
