//! Works out which state each `terraform_remote_state` of a root reads.

use std::sync::Arc;

use terrane_config::{Module, Resource};
use terrane_diagnostic::{Diagnostic, Sink, Span};
use terrane_engine::Each;
use terrane_model::{InstanceAddress, InstanceKey, ResourceName};
use terrane_store::{BackendConfig, DEFAULT_WORKSPACE, StatePlace};
use terrane_syntax::{BodySchema, Content};
use terrane_value::{Type, Value, convert};

use super::folders::Loaded;
use super::frame::Frame;

const ARGUMENTS: BodySchema = BodySchema { optional: &["backend", "config", "workspace"], ..BodySchema::EMPTY };

pub struct Link {
    /// Without a key if the instances are not known, or if there are none.
    pub address: InstanceAddress,
    pub span: Span,
    pub end: LinkEnd,
    pub(crate) module: Arc<Loaded>,
}

pub enum LinkEnd {
    /// The position of the root that writes the state.
    Root(usize),
    /// A state that no root here writes. It is secret if a sensitive value names it.
    Outside { place: StatePlace, is_secret: bool },
    /// Holds a clause that says why only a plan can tell.
    Unresolved(String),
    /// The block's `count` or `for_each` makes no instance.
    Off,
}

/// Every state is outside so far, since the other roots may not have been surveyed.
pub fn links_in(frame: &Frame, links: &mut Vec<Link>) {
    for (name, block) in frame.module().resources.iter().filter(|(name, _)| name.is_remote_state()) {
        add_links_of(frame, name, block, links);
    }
    let reads_a_state = |module: &Module| module.resources.keys().any(ResourceName::is_remote_state);
    for call in frame.module().calls.values().filter(|call| frame.leads_to(call, &reads_a_state)) {
        for child in frame.children(call).iter() {
            links_in(child, links);
        }
    }
}

fn add_links_of(frame: &Frame, name: &ResourceName, block: &Resource, links: &mut Vec<Link>) {
    let link = |key, end| {
        let address = InstanceAddress { module: frame.address.clone(), resource: name.clone(), key };
        Link { address, span: block.span.clone(), end, module: frame.loaded.clone() }
    };
    let instances = frame.instances(&block.repetition);
    if instances.each.is_empty() {
        return links.push(link(InstanceKey::None, LinkEnd::Off));
    }
    if let Some(doubt) = frame.doubt.as_ref().or(instances.doubt.as_ref()) {
        let end = LinkEnd::Unresolved(format!("its instances are not known, as {doubt}"));
        return links.push(link(InstanceKey::None, end));
    }
    let (arguments, _) = block.body.partial_content(&ARGUMENTS, &Sink::ignoring());
    for (key, each) in instances.each {
        let instance = RemoteState { frame, arguments: &arguments, each: &each };
        links.push(link(key, instance.state().unwrap_or_else(LinkEnd::Unresolved)));
    }
}

struct RemoteState<'r, 'a> {
    frame: &'r Frame<'a>,
    arguments: &'r Content,
    each: &'r Each,
}

impl RemoteState<'_, '_> {
    /// Only the arguments that place the state need be known.
    fn state(&self) -> Result<LinkEnd, String> {
        let backend = self.text("backend")?.ok_or("it has no `backend`")?;
        let workspace = self.text("workspace")?.unwrap_or_else(|| Value::from(DEFAULT_WORKSPACE));
        let config = self.value("config");
        if config.is_unknown() {
            return Err(self.why_unknown("config"));
        }
        let kind = backend.as_str().unwrap_or_default();
        let mut placing = Vec::new();
        for &name in BackendConfig::placing_arguments(kind).map_err(as_clause)? {
            match config.get(name) {
                Some(value) if value.has_unknown() => return Err(self.why_unknown("config")),
                Some(value) => placing.push((name, value.clone())),
                None => {}
            }
        }
        let (placing, marks) = Value::object(placing).unmark_deep();
        let settings = BackendConfig::from_value(kind, &placing).map_err(as_clause)?;
        let place = settings.place(workspace.as_str().unwrap_or_default(), &self.frame.ground.root.environment);
        let is_secret = !marks.is_empty() || !config.marks().is_empty() || workspace.has_marks();
        Ok(LinkEnd::Outside { place: place.map_err(as_clause)?, is_secret })
    }

    fn value(&self, name: &str) -> Value {
        match self.arguments.expression(name) {
            Some(expression) => self.frame.evaluate(expression, self.each),
            None => Value::null(Type::Dynamic),
        }
    }

    fn text(&self, name: &str) -> Result<Option<Value>, String> {
        let value = convert(&self.value(name), &Type::String).map_err(|_| format!("its `{name}` is not a string"))?;
        if value.is_unknown() {
            return Err(self.why_unknown(name));
        }
        Ok(if value.is_null() { None } else { Some(value) })
    }

    fn why_unknown(&self, name: &str) -> String {
        let why = self.arguments.expression(name).map(|expression| self.frame.why_unknown(expression, self.each));
        why.unwrap_or_default()
    }
}

pub fn as_clause(error: Diagnostic) -> String {
    error.summary.clone()
}
