//! The pure part of planning an instance.

use terrane_model::{Action, Reason, ReplaceOrder};
use terrane_value::{Path, Value};

use crate::object::equal;

#[derive(Clone, Copy, Default)]
pub struct Facts {
    pub exists: bool,
    pub tainted: bool,
    /// Why it must be replaced, if `-replace` or `replace_triggered_by` says so.
    pub forced: Option<Reason>,
    pub cannot_update: bool,
    pub value_differs: bool,
    pub sensitivity_differs: bool,
}

pub fn choose_action(facts: Facts, order: ReplaceOrder) -> (Action, Option<Reason>) {
    let replace = |reason| (Action::Replace(order), Some(reason));
    match facts {
        // Terraform names the trigger even when it makes no difference.
        Facts { exists: false, forced: forced @ Some(Reason::ReplaceByTriggers), .. } => (Action::Create, forced),
        Facts { exists: false, .. } => (Action::Create, None),
        Facts { forced: Some(reason @ Reason::ReplaceByTriggers), .. } => replace(reason),
        Facts { tainted: true, .. } => replace(Reason::ReplaceBecauseTainted),
        Facts { forced: Some(reason), .. } => replace(reason),
        Facts { cannot_update: true, .. } => replace(Reason::ReplaceBecauseCannotUpdate),
        Facts { value_differs: false, sensitivity_differs: false, .. } => (Action::NoOp, None),
        _ => (Action::Update, None),
    }
}

/// Of the paths that a provider cannot update, those that do change. Fails with one that exists on neither side.
pub fn forcing_paths(
    named: Vec<Path>,
    prior: &Value,
    planned: &Value,
    is_write_only: impl Fn(&Path) -> bool,
) -> Result<Vec<Path>, Path> {
    let mut forcing = Vec::new();
    for path in named {
        let changes = match (prior.get_path(&path), planned.get_path(&path)) {
            (None, None) => return Err(path),
            (Some(prior), Some(planned)) => !equal(&prior, &planned),
            (Some(only), None) | (None, Some(only)) => !only.is_null(),
        };
        if (changes || is_write_only(&path)) && !forcing.contains(&path) {
            forcing.push(path);
        }
    }
    Ok(forcing)
}

#[cfg(test)]
mod tests {
    use terrane_value::Type;

    use super::*;

    #[test]
    fn the_strongest_reason_decides() {
        let existing = Facts { exists: true, ..Facts::default() };
        let replace = Action::Replace(ReplaceOrder::CreateFirst);
        let requested = Some(Reason::ReplaceByRequest);
        for (facts, expected) in [
            (Facts { forced: requested, ..Facts::default() }, (Action::Create, None)),
            (existing, (Action::NoOp, None)),
            (Facts { sensitivity_differs: true, ..existing }, (Action::Update, None)),
            (Facts { value_differs: true, ..existing }, (Action::Update, None)),
            (Facts { cannot_update: true, ..existing }, (replace, Some(Reason::ReplaceBecauseCannotUpdate))),
            (Facts { cannot_update: true, forced: requested, ..existing }, (replace, requested)),
            (Facts { tainted: true, forced: requested, ..existing }, (replace, Some(Reason::ReplaceBecauseTainted))),
        ] {
            assert_eq!(choose_action(facts, ReplaceOrder::CreateFirst), expected);
        }
    }

    #[test]
    fn a_path_forces_replacement_only_if_it_changes() {
        let object = |b: Value| Value::object([("a", Value::from(1_i64)), ("b", b)]);
        let path = |name| Path::new().attribute(name);
        let forcing = |planned, names: &[&'static str]| {
            let named = names.iter().map(|name| path(*name)).collect();
            forcing_paths(named, &object("x".into()), &object(planned), |_| false)
        };
        assert_eq!(forcing("x".into(), &["a", "b"]), Ok(vec![]));
        assert_eq!(forcing("y".into(), &["a", "b"]), Ok(vec![path("b")]));
        assert_eq!(forcing(Value::unknown(Type::String), &["b"]), Ok(vec![path("b")]));
        assert_eq!(forcing("x".into(), &["c"]), Err(path("c")));
    }
}
