//! Tells the work of other resources from that of outsiders.
//!
//! A security group shows its rules, and a route table its routes, even where those are resources of their own. An
//! apply stores the group before it makes the rules, so the next refresh finds the group changed.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap, HashSet};

use terrane_model::{InstanceAddress, Mode, Plan, ResourceChange, change_at};
use terrane_value::{Value, ValueKind};

use crate::essence::{essence, is_zero};

/// Resources whose types are named otherwise than the attribute that shows them.
const OTHER_NAMES: [(&str, &str); 1] = [("acl", "grant")];

/// The stored objects, by each string that they hold at their top level.
pub struct Neighbourhood<'a> {
    naming: HashMap<&'a str, Vec<&'a ResourceChange>>,
}

/// The objects that name one object, as the state has them.
#[derive(Default)]
pub struct Neighbours<'a> {
    centre: Option<&'a ResourceChange>,
    all: Vec<Neighbour<'a>>,
}

struct Neighbour<'a> {
    stored: &'a ResourceChange,
    leaves: OnceCell<HashSet<String>>,
}

impl<'a> Neighbourhood<'a> {
    pub fn of(plan: &'a Plan) -> Neighbourhood<'a> {
        let mut naming: HashMap<_, Vec<_>> = HashMap::new();
        let steady = plan.changes.iter().filter(|change| change_at(&plan.drift, &change.address).is_none());
        for stored in steady.chain(&plan.drift).filter(|it| it.address.resource.mode == Mode::Managed) {
            for member in stored.before.children() {
                for text in member.elements().unwrap_or(std::slice::from_ref(member)).iter().filter_map(Value::as_str) {
                    naming.entry(text).or_default().push(stored);
                }
            }
        }
        Neighbourhood { naming }
    }

    pub fn around(&self, centre: &'a ResourceChange) -> Neighbours<'a> {
        let mut found: BTreeMap<&InstanceAddress, &ResourceChange> = BTreeMap::new();
        for name in ["id", "arn"].into_iter().filter_map(|name| centre.before.get(name)?.as_str()) {
            for &stored in self.naming.get(name).into_iter().flatten() {
                if !name.is_empty() && stored.address.resource.type_name != centre.address.resource.type_name {
                    found.insert(&stored.address, stored);
                }
            }
        }
        let all = found.into_values().map(|stored| Neighbour { stored, leaves: OnceCell::new() }).collect();
        Neighbours { centre: Some(centre), all }
    }
}

impl Neighbours<'_> {
    pub fn exist(&self) -> bool {
        !self.all.is_empty()
    }

    /// Whether one stands for just this attribute, as `aws_s3_bucket_policy` does for the `policy` of its bucket.
    pub fn own(&self, attribute: &str) -> bool {
        let Some(centre) = self.centre else { return false };
        let prefix = format!("{}_", centre.address.resource.type_name);
        let subject = first_word(attribute);
        self.all.iter().any(|neighbour| {
            let Some(part) = neighbour.stored.address.resource.type_name.strip_prefix(&prefix) else { return false };
            let is_the_only_one = neighbour.stored.before.get("id") == centre.before.get("id");
            (is_the_only_one && first_word(part) == subject) || OTHER_NAMES.contains(&(part, attribute))
        })
    }

    /// Whether they hold all that has appeared in an attribute. One element may join several of them, as a group joins
    /// the rules for one port, so each item of its lists is sought beside its plain members.
    pub fn hold(&self, attribute: &str, appeared: &Value) -> bool {
        let (mut plain, mut listed) = (HashSet::new(), HashSet::new());
        match appeared.kind() {
            ValueKind::String(_) => add_leaves(appeared, &mut plain),
            _ => {
                for member in appeared.children() {
                    add_leaves(member, if member.element_count().is_some() { &mut listed } else { &mut plain });
                }
            }
        }
        if plain.is_empty() && listed.is_empty() {
            return false;
        }
        let twins = self.twins_of(attribute);
        let fits = |it: &&Neighbour| plain.is_subset(it.leaves()) && !twins.iter().any(|twin| it.is_about(twin));
        let fitting: Vec<_> = self.all.iter().filter(fits).collect();
        !fitting.is_empty() && listed.iter().all(|item| fitting.iter().any(|it| it.leaves().contains(item)))
    }

    /// The other collections of the very same objects. A rule for `egress` must not pass for one for `ingress`.
    fn twins_of(&self, attribute: &str) -> Vec<&str> {
        let mut twins = Vec::new();
        let Some(members) = self.centre.and_then(|centre| centre.after.entries()) else { return twins };
        let Some(ty) = members.get(attribute).map(Value::ty) else { return twins };
        let holds_objects = ty.element_type().is_some_and(|element| element.as_object().is_some());
        for (name, member) in members {
            if holds_objects && &**name != attribute && member.ty() == ty {
                twins.push(&**name);
            }
        }
        twins
    }
}

impl Neighbour<'_> {
    fn leaves(&self) -> &HashSet<String> {
        self.leaves.get_or_init(|| {
            let mut leaves = HashSet::new();
            add_leaves(&self.stored.before, &mut leaves);
            leaves
        })
    }

    fn is_about(&self, attribute: &str) -> bool {
        let stored = &self.stored.before;
        self.stored.address.resource.type_name.contains(attribute)
            || stored.children().any(|member| member.as_str() == Some(attribute))
            || stored.get(attribute).and_then(Value::as_bool) == Some(true)
    }
}

fn first_word(name: &str) -> &str {
    name.split('_').next().unwrap_or(name)
}

/// The strings and numbers at any depth. A bool would match anything.
fn add_leaves(value: &Value, leaves: &mut HashSet<String>) {
    if matches!(value.kind(), ValueKind::String(_) | ValueKind::Number(_)) && !is_zero(value) {
        leaves.insert(essence(value, None));
    }
    for child in value.children() {
        add_leaves(child, leaves);
    }
}
