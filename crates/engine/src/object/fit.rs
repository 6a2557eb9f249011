//! Whether a configuration describes an object that it was not planned against. In doubt, it does not.

use terrane_model::Name;
use terrane_model::schema::{Block, Nesting};
use terrane_value::{Value, ValueKind};

use super::members::{Nested, equal, member};

/// All values are without marks.
#[derive(Clone, Copy)]
pub struct Fit {
    /// The planned value is that of a new object, so what it has for a computed attribute is a default.
    pub is_planned_afresh: bool,
}

impl Fit {
    /// The arguments that do not describe the object. `planned` is what the provider made of the configuration, and
    /// shows its defaults.
    pub fn misfits<'a>(
        self,
        schema: &'a Block,
        config: &'a Value,
        planned: &'a Value,
        object: &'a Value,
    ) -> impl Iterator<Item = &'a Name> {
        let holds = move |name: &Name| {
            let [configured, planned, stored] = [config, planned, object].map(|whole| member(whole, name));
            self.holds_for_member(schema, name, &configured, &planned, &stored)
        };
        schema.attributes.keys().chain(schema.blocks.keys()).filter(move |name| !holds(name))
    }

    fn holds(self, schema: &Block, config: &Value, planned: &Value, object: &Value) -> bool {
        config.entries().is_some()
            && !object.is_null()
            && self.misfits(schema, config, planned, object).next().is_none()
    }

    fn holds_for_member(self, schema: &Block, name: &str, configured: &Value, planned: &Value, stored: &Value) -> bool {
        match (schema.attributes.get(name), Nested::of(schema, name)) {
            (Some(attribute), _) if attribute.write_only => true,
            (Some(attribute), _) if configured.is_null() => {
                alike(planned, stored) || (attribute.computed && (self.is_open(planned) || is_blank(planned)))
            }
            // The old SDK has computed blocks, though no schema says so.
            (None, _) if is_blank(configured) => {
                alike(planned, stored) || (!is_blank(planned) && self.is_open(planned))
            }
            (_, Some(nested)) => self.holds_inside(nested, configured, planned, stored),
            _ => alike(configured, stored),
        }
    }

    /// Whether a value that the provider chose says nothing of what it would choose for another object.
    fn is_open(self, planned: &Value) -> bool {
        !self.is_planned_afresh || planned.has_unknown()
    }

    fn holds_inside(self, nested: Nested, config: &Value, planned: &Value, object: &Value) -> bool {
        if nested.is_single() {
            return self.holds(nested.object, config, planned, object);
        }
        if config.element_count().is_none() || config.element_count() != object.element_count() {
            return false;
        }
        let schema = nested.object;
        let nothing = Value::null(schema.ty().clone());
        config.steps().all(|(step, element)| {
            if nested.nesting == Nesting::Set {
                // The elements of a set have no place, so any that fits will do.
                let planned = planned.children().find(|candidate| self.holds(schema, element, candidate, candidate));
                return object
                    .children()
                    .any(|stored| self.holds(schema, element, planned.unwrap_or(&nothing), stored));
            }
            let Some(stored) = object.child(&step) else { return false };
            self.holds(schema, element, planned.child(&step).unwrap_or(&nothing), stored)
        })
    }
}

/// Equal, but that the old SDK stores an unset value as the zero of its type.
fn alike(wanted: &Value, stored: &Value) -> bool {
    match wanted.kind() {
        _ if equal(wanted, stored) => true,
        ValueKind::Null => is_blank(stored),
        _ if wanted.element_count() == Some(0) => stored.is_null(),
        _ if wanted.element_count().is_none() || wanted.element_count() != stored.element_count() => false,
        ValueKind::Set(elements) => elements.iter().all(|element| stored.children().any(|other| alike(element, other))),
        _ => wanted.steps().all(|(step, element)| stored.child(&step).is_some_and(|other| alike(element, other))),
    }
}

fn is_blank(value: &Value) -> bool {
    value.is_null()
        || value.element_count() == Some(0)
        || value.as_str() == Some("")
        || value.as_bool() == Some(false)
        || value.as_i64() == Some(0)
}
