//! A provider that lists the books on a shelf. A shelf's name is its length, and any other name is an error.

use std::sync::{Arc, LazyLock};

use terrane_diagnostic::Diagnostic;
use terrane_model::Mode;
use terrane_model::schema::{Attribute, Block, IdentitySchema, Schema};
use terrane_model::state::Attributes;
use terrane_provider::{
    Answer, ApplyRequest, ListRequest, Listed, PlanRequest, Planned, Provider, Remote, ResourceType, Written,
};
use terrane_value::{Type, Value, json};

use crate::factory::Fake;

static BOOK: LazyLock<Arc<Schema>> = LazyLock::new(|| {
    let title = ("title", Attribute::new(Type::String).required());
    let block = Block::new([title.clone(), ("ending", Attribute::new(Type::String).optional().sensitive())]);
    let identity = Some(IdentitySchema { version: 0, block: Block::new([title]) });
    Arc::new(Schema { block, identity, ..Schema::default() })
});

pub const ENDING: &str = "the butler";
/// No block may have this title, although the third book of each shelf does.
const BANNED: &str = "2";

#[derive(Clone)]
pub struct Library;

fn identity_of(book: &Value) -> Value {
    Value::object([("title", book.get("title").unwrap().clone())])
}

impl Provider for Library {
    fn list(&self, _: ResourceType, _: ResourceType, request: &ListRequest) -> Answer<Vec<Listed>> {
        let Ok(length) = request.config.get("shelf").unwrap().as_str().unwrap().parse::<i64>() else {
            return Answer::failed(Diagnostic::error("No such shelf"));
        };
        let mut found = Vec::new();
        for title in (0..length.min(request.limit.as_i64().unwrap())).map(|number| number.to_string()) {
            let book = Value::object([("title", Value::from(&*title)), ("ending", ENDING.into())]);
            let identity = identity_of(&book);
            let is_included = request.include_resource.as_bool().unwrap();
            let object = if is_included { book } else { Value::null(BOOK.block.ty().clone()) };
            found.push(Listed { display_name: title, identity, object });
        }
        Answer::ok(found)
    }

    fn validate_list(&self, _: ResourceType, _: &ListRequest) -> Answer<()> {
        Answer::ok(())
    }

    fn validate(&self, _: ResourceType, config: &Value) -> Answer<()> {
        let is_banned = config.get("title").unwrap().as_str() == Some(BANNED);
        if is_banned { Answer::failed(Diagnostic::error("Banned")) } else { Answer::ok(()) }
    }

    fn validate_provider(&self, _: &Value) -> Answer<()> {
        Answer::ok(())
    }

    fn configure(&self, _: &Value) -> Answer<()> {
        Answer::ok(())
    }

    fn upgrade(&self, _: ResourceType, _: u64, stored: &Attributes) -> Answer<Value> {
        let Attributes::Json(text) = stored else { panic!("books were never flat") };
        Answer::ok(json::decode(text, BOOK.block.ty()).unwrap())
    }

    fn read(&self, _: ResourceType, _: &Remote) -> Answer<Remote> {
        panic!("a query refreshes nothing")
    }

    fn plan(&self, _: ResourceType, request: PlanRequest) -> Answer<Planned> {
        let object = Remote { identity: Some(identity_of(request.proposed)), ..Remote::new(request.proposed.clone()) };
        Answer::ok(Planned { object, requires_replace: Vec::new(), legacy: false })
    }

    fn apply(&self, _: ResourceType, request: ApplyRequest) -> Answer<Written> {
        Answer::ok(Written { object: request.planned.clone(), legacy: false })
    }

    fn read_data(&self, _: ResourceType, _: &Value) -> Answer<Value> {
        panic!("there is no data source")
    }
}

impl Fake for Library {
    fn schema_of(mode: Mode, type_name: &str) -> Option<Arc<Schema>> {
        match (mode, type_name) {
            (Mode::Managed, "library_book") => Some(BOOK.clone()),
            (Mode::List, "library_book" | "library_ghost") => {
                let block = Block::new([("shelf", Attribute::new(Type::String).required())]);
                Some(Arc::new(Schema { block, ..Schema::default() }))
            }
            _ => None,
        }
    }
}
