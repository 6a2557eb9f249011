//! Which items an expression reads. A resource is where the reading ends: its objects are in the state.

use std::sync::Arc;

use terrane_config::Config;
use terrane_eval::{Reference, Subject, Use, for_each_use};
use terrane_model::ModulePath;
use terrane_syntax::Expression;

use super::item::Item;

/// What the expressions of one item refer to.
#[derive(Default)]
pub struct Reads {
    pub items: Vec<Item>,
    /// Those of them that it hands to `sensitive`.
    pub made_sensitive: Vec<Item>,
    pub calls_sensitive: bool,
    pub reads_files: bool,
}

/// Where an expression stands.
pub struct Place<'a> {
    pub config: &'a Config,
    pub module: &'a ModulePath,
    /// What `each.value` comes from.
    pub repetition: Option<Item>,
}

impl Reads {
    /// `bound` are the iterators of the `dynamic` blocks around it.
    pub fn add(&mut self, place: &Place, expression: &Expression, bound: &[Arc<str>]) {
        for_each_use(expression, bound, &mut |used| match used {
            Use::Name(name) => {
                if let Ok(reference) = Reference::parse(name) {
                    place.add_named(&reference.subject, &mut self.items);
                }
            }
            Use::Call(call) => {
                let function = call.name.value.trim_start_matches("core::");
                self.reads_files |= reads_the_disk(function);
                if function == "sensitive" {
                    self.calls_sensitive = true;
                    let mut inner = Reads::default();
                    call.arguments.iter().for_each(|argument| inner.add(place, argument, bound));
                    self.made_sensitive.extend(inner.items);
                }
            }
        });
    }
}

pub fn reads_the_disk(function: &str) -> bool {
    function.starts_with("file") || function == "templatefile"
}

impl Place<'_> {
    fn add_named(&self, subject: &Subject, items: &mut Vec<Item>) {
        let module = self.module;
        match subject {
            Subject::Variable(name) if module.is_root() => items.push(Item::Input(name.clone())),
            Subject::Variable(name) => items.push(Item::Declaration(module.clone(), name.clone())),
            Subject::Local(name) => items.push(Item::Local(module.clone(), name.clone())),
            Subject::Workspace => items.push(Item::Workspace),
            Subject::EachValue => items.extend(self.repetition.clone()),
            Subject::Module { name, key, output } => {
                let path = module.child(name);
                let (Some(callee), Some(call)) = (self.config.module(&path), self.config.call(&path)) else { return };
                // Without a key, the name after a repeated call is its key.
                let names_output = call.repetition.expression().is_none() || !key.is_none();
                match output.as_ref().filter(|_| names_output) {
                    Some(name) => items.push(Item::Output(path, name.clone())),
                    None => items.extend(callee.outputs.keys().map(|name| Item::Output(path.clone(), name.clone()))),
                }
            }
            _ => {}
        }
    }
}
