//! Finds the attributes that an object type drops without a word, although they look like optional ones.

use std::sync::Arc;

use terrane_diagnostic::{Diagnostic, closest};
use terrane_value::{Marks, ObjectType, Path, PathStep, Type, Value};

/// An object that loses more than this, beside its misspelt attributes, is cut down to the type on purpose.
const MOST_OTHERS_DROPPED: usize = 3;

/// An attribute that a type drops, while an optional one with a similar name is not set.
#[derive(Clone, Debug)]
pub struct Misspelt {
    /// The way to the object, and the name in it. They are absent inside a secret, whose keys are part of it.
    written: Option<(Path, Arc<str>)>,
    meant: Arc<str>,
}

impl Misspelt {
    /// `subject` names the whole value.
    pub fn advice(&self, subject: &str) -> Diagnostic {
        let meant = &self.meant;
        let Some((path, name)) = &self.written else {
            return Diagnostic::advice(format!("An attribute of {subject} has no effect"))
                .detail(format!("The type drops it, and the optional {meant:?} is not set."))
                .hint(format!("Look for a misspelling of {meant:?}."));
        };
        Diagnostic::advice(format!("The attribute {name:?} has no effect"))
            .detail(format!("The type of {subject}{path} drops it, and the optional {meant:?} is not set."))
            .hint(format!("Did you mean {meant:?}?"))
    }
}

/// Each misspelling once, at the first place that has it.
pub fn misspelt_attributes(wanted: &Type, value: &Value) -> Vec<Misspelt> {
    let mut search = Search::default();
    search.look_at(wanted, value, false);
    search.found
}

#[derive(Default)]
struct Search {
    path: Path,
    found: Vec<Misspelt>,
}

impl Search {
    fn look_at(&mut self, wanted: &Type, value: &Value, is_in_secret: bool) {
        if !holds_objects(wanted) {
            return;
        }
        let is_secret = is_in_secret || value.marks().intersects(Marks::SENSITIVE | Marks::EPHEMERAL);
        if let Some(object) = wanted.as_object() {
            self.look_at_names(object, value, is_secret);
        }
        for (position, (step, part)) in value.steps().enumerate() {
            let inner = match wanted {
                Type::Object(object) => step.name().and_then(|name| object.get(name)),
                Type::Tuple(elements) => elements.get(position),
                _ => wanted.element_type(),
            };
            let Some(inner) = inner else { continue };
            // The step to an element of a set is that element, which may hold a secret.
            let is_step_shown = !matches!(value.ty(), Type::Set(_));
            self.path.push(if is_step_shown { step } else { PathStep::index(position as i64) });
            self.look_at(inner, part, is_secret);
            self.path.pop();
        }
    }

    fn look_at_names(&mut self, object: &ObjectType, value: &Value, is_secret: bool) {
        let Some(entries) = value.entries() else { return };
        let mut misspelt = Vec::new();
        let mut others = 0;
        for (name, _) in entries.iter().filter(|(name, part)| !object.contains_key(name) && !part.is_null()) {
            let unset = object.optional_names().filter(|optional| !entries.contains_key(optional));
            match closest(name, unset.filter(|optional| !differ_in_digits(name, optional))) {
                Some(meant) => misspelt.push((name, meant)),
                None if others == MOST_OTHERS_DROPPED => return,
                None => others += 1,
            }
        }
        for (name, meant) in misspelt {
            if !self.found.iter().any(|earlier| earlier.meant == *meant) {
                let written = (!is_secret).then(|| (self.path.clone(), name.clone()));
                self.found.push(Misspelt { written, meant: meant.clone() });
            }
        }
    }
}

fn holds_objects(ty: &Type) -> bool {
    match ty {
        Type::Object(_) => true,
        Type::Tuple(elements) => elements.iter().any(holds_objects),
        _ => ty.element_type().is_some_and(holds_objects),
    }
}

/// `cidr_ipv6` is another thing than `cidr_ipv4`, and no misspelling of it.
fn differ_in_digits(one: &str, other: &str) -> bool {
    let digits = |name: &str| name.chars().filter(char::is_ascii_digit).collect::<String>();
    let (one, other) = (digits(one), digits(other));
    !one.is_empty() && !other.is_empty() && one != other
}
