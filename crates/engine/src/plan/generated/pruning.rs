//! Finds, by asking the provider, what a generated block must leave out, and what it need not say.

use std::cmp::Reverse;

use terrane_value::{PathStep, Value};

use super::draft::{Draft, Kind, Part};
use crate::object::equal;

/// The old SDK lets a configuration set these, although they only name the object.
const OWN_NAMES: [&str; 2] = ["id", "arn"];

/// A provider, with one imported object.
pub trait Oracle {
    fn object(&self) -> &Value;
    fn count_errors(&self, config: &Value) -> usize;
    /// The plans are absent if they fail. Only a valid configuration is planned.
    fn plan_update(&self, config: &Value) -> Option<Value>;
    fn plan_create(&self, config: &Value) -> Option<Value>;
}

pub fn prune<'a>(full: Draft<'a>, oracle: &dyn Oracle) -> Draft<'a> {
    let draft = repaired(full, oracle);
    let Some(planned) = planned(&draft, oracle) else { return draft };
    let object = oracle.object();
    // A value that the provider refuses, and would then change, is for the user to decide on.
    let is_lost = |part: &&Part| !part.is_blank() && part.path.first().is_some_and(|top| !agree(top, &planned, object));
    let lost: Vec<_> = draft.left_out().iter().filter(is_lost).cloned().collect();
    if !lost.is_empty() {
        return draft.with(&lost);
    }
    // Each attribute must be planned as it is, or as it was planned with the whole block.
    let changes_no_more = |trial: &Draft| {
        self::planned(trial, oracle).is_some_and(|now| {
            object.steps().all(|(step, _)| agree(&step, &now, object) || agree(&step, &now, &planned))
        })
    };
    // A computed `false` may be a choice against what the cloud would choose.
    let says_nothing = |part: &Part| match part.kind {
        Kind::Member => false,
        Kind::ComputedArgument if is_own_name(part) => true,
        Kind::ComputedArgument if part.value.as_bool().is_some() => false,
        _ => part.is_blank(),
    };
    let blanks: Vec<_> = draft.parts().into_iter().filter(says_nothing).collect();
    let mut draft = as_many_as_fit(draft, &blanks, Draft::without, &changes_no_more);
    for part in draft.parts().into_iter().filter(|part| matches!(part.kind, Kind::Argument | Kind::ComputedArgument)) {
        let trial = draft.without(std::slice::from_ref(&part));
        if is_default(&part, &trial, oracle) && changes_no_more(&trial) {
            draft = trial;
        }
    }
    draft
}

/// Leaves out as little as makes the block valid. If nothing does, the errors that stay are the user's to correct.
fn repaired<'a>(mut draft: Draft<'a>, oracle: &dyn Oracle) -> Draft<'a> {
    let mut faults = count_faults(&draft, oracle);
    if faults == 0 {
        return draft;
    }
    // Blanks may need each other, so that leaving out only one mends nothing.
    let blanks: Vec<_> = draft.parts().into_iter().filter(Part::is_blank).collect();
    draft = as_many_as_fit(draft, &blanks, Draft::without, &|trial| count_faults(trial, oracle) <= faults);
    faults = count_faults(&draft, oracle);
    let mut try_out = |draft: &mut Draft<'a>, trial: Draft<'a>| {
        if faults > 0
            && let fewer = count_faults(&trial, oracle)
            && fewer < faults
        {
            (*draft, faults) = (trial, fewer);
        }
    };
    for secret in draft.secret_strings() {
        let trial = draft.with_stand_in(secret);
        try_out(&mut draft, trial);
    }
    // Of two that conflict, the inner one goes, or a block, or the longer name: `zone_id` before `zone`.
    let mut others = draft.parts();
    others
        .sort_by_cached_key(|part| Reverse((part.path.len(), part.kind == Kind::Blocks, part.path.to_string().len())));
    for part in others {
        let trial = draft.without(&[part]);
        try_out(&mut draft, trial);
    }
    if faults > 0 {
        return draft;
    }
    // Whether a blank matters shows only in a plan, and there can be one now.
    as_many_as_fit(draft, &blanks, Draft::with, &|trial| count_faults(trial, oracle) == 0)
}

/// Makes the edit with all the parts at once, or else with each half.
fn as_many_as_fit<'a>(
    draft: Draft<'a>,
    parts: &[Part],
    edit: fn(&Draft<'a>, &[Part]) -> Draft<'a>,
    fits: &dyn Fn(&Draft) -> bool,
) -> Draft<'a> {
    let trial = edit(&draft, parts);
    if parts.is_empty() || fits(&trial) {
        return trial;
    }
    if parts.len() == 1 {
        return draft;
    }
    let (first, second) = parts.split_at(parts.len() / 2);
    as_many_as_fit(as_many_as_fit(draft, first, edit, fits), second, edit, fits)
}

/// A block that is valid but cannot be planned has one.
fn count_faults(draft: &Draft, oracle: &dyn Oracle) -> usize {
    match oracle.count_errors(&draft.written()) {
        0 => usize::from(oracle.plan_update(&draft.effective()).is_none()),
        errors => errors + 1,
    }
}

fn planned(draft: &Draft, oracle: &dyn Oracle) -> Option<Value> {
    if oracle.count_errors(&draft.written()) > 0 { None } else { oracle.plan_update(&draft.effective()) }
}

/// Whether a new object would get this very value without being given it. An element of a set cannot be found again.
fn is_default(part: &Part, without_it: &Draft, oracle: &dyn Oracle) -> bool {
    if part.path.iter().any(|step| matches!(step, PathStep::Index(key) if key.entries().is_some()))
        || oracle.count_errors(&without_it.written()) > 0
    {
        return false;
    }
    let default = oracle.plan_create(&without_it.effective()).and_then(|created| created.get_path(&part.path));
    default.is_some_and(|default| equal(&default, &part.value))
}

fn is_own_name(part: &Part) -> bool {
    matches!(part.path.steps(), [PathStep::Attribute(name)] if OWN_NAMES.contains(&&**name))
}

fn agree(attribute: &PathStep, one: &Value, other: &Value) -> bool {
    one.child(attribute) == other.child(attribute)
}

#[cfg(test)]
mod tests {
    use terrane_model::schema::{Attribute, Block};
    use terrane_value::{Type, convert, json};

    use super::*;

    fn schema() -> Block {
        let optional = |ty| Attribute::new(ty).optional();
        Block::new([
            ("zone", optional(Type::String).computed()),
            ("zone_id", optional(Type::String).computed()),
            ("days", optional(Type::Number)),
            ("enabled", optional(Type::Bool)),
            ("password", optional(Type::String).sensitive()),
        ])
    }

    /// `zone` conflicts with `zone_id`, `days` is from 1 to 9, `enabled` is true by default, and a password is needed.
    struct Cloud(Value);

    impl Cloud {
        fn plan(&self, config: &Value, computed: impl Fn(&str) -> Value) -> Option<Value> {
            let planned = config.entries()?.map(|name, value| match &**name {
                _ if !value.is_null() => value.unmark().0,
                "enabled" => true.into(),
                "days" => 0.into(),
                _ => computed(name),
            });
            Some(planned.into())
        }
    }

    impl Oracle for Cloud {
        fn object(&self) -> &Value {
            &self.0
        }

        fn count_errors(&self, config: &Value) -> usize {
            let is_set = |name| !config.get(name).unwrap().is_null();
            let days = config.get("days").unwrap().as_i64().unwrap_or(1);
            let errors = [is_set("zone") && is_set("zone_id"), !(1..=9).contains(&days), !is_set("password")];
            errors.into_iter().filter(|error| *error).count()
        }

        fn plan_update(&self, config: &Value) -> Option<Value> {
            self.plan(config, |name| self.0.get(name).unwrap().clone())
        }

        fn plan_create(&self, config: &Value) -> Option<Value> {
            self.plan(config, |_| Value::unknown(Type::String))
        }
    }

    #[test]
    fn conflicts_and_defaults_go_and_nothing_whose_absence_would_change_the_object() {
        for (days, enabled, expected) in [
            (0, true, "lifecycle password zone"),
            (0, false, "enabled lifecycle password zone"),
            (5, true, "days lifecycle password zone"),
            (77, true, "days enabled lifecycle password zone"),
        ] {
            let text = format!(r#"{{"zone":"a","zone_id":"1","days":{days},"enabled":{enabled},"password":"pin"}}"#);
            let schema = schema();
            let object = convert(&json::decode_implied(&text).unwrap(), schema.ty()).unwrap();
            let written = prune(Draft::new(&schema, &schema.mark_sensitive(&object)), &Cloud(object)).text();
            let names: Vec<_> = written.entries().unwrap().keys().map(|name| &**name).collect();
            assert_eq!((&*names.join(" "), written.get("password").unwrap().as_str()), (expected, Some("")), "{text}");
        }
    }
}
