//! Compares plain values, by their declared type or, without one, as the JSON that they look like.

use std::mem::discriminant;

use terrane_value::{Type, Value, ValueKind};

use super::{Change, Diff, Named, Origin, Pair, Paths, Shape};

pub fn compare_typed<'a>(pair: Pair<'a>, ty: &'a Type) -> Diff<'a> {
    let pair = pair.empty_strings_as_null();
    if let Some(diff) = pair.obscured(|inner| compare_typed(inner, ty)) {
        return diff;
    }
    match ty {
        // Terraform never writes "forces replacement" beside a known value of no declared type.
        Type::Dynamic => compare_untyped(pair.forcing_replacement_at(Paths::default())),
        Type::Bool | Type::Number | Type::String => scalar(&pair),
        Type::List(element) => {
            let elements = pair.elements_in_sequence(|_| element.as_object().is_some());
            sequence(&pair, elements.into_iter().map(|it| compare_typed(it, element)), |it| {
                Shape::List(it, Origin::Value)
            })
        }
        Type::Set(element) => {
            let elements = pair.elements_as_set().into_iter().map(|it| compare_typed(it, element));
            sequence(&pair, elements, |it| Shape::Set(it, Origin::Value))
        }
        Type::Tuple(types) => {
            let elements = pair.elements_by_position().zip(types.iter()).map(|(it, ty)| compare_typed(it, ty));
            sequence(&pair, elements, |it| Shape::List(it, Origin::Value))
        }
        Type::Map(element) => {
            let entries = pair.entries().map(|(key, it)| (key, compare_typed(it, element)));
            named(&pair, entries.collect(), |it| Shape::Map(it, Origin::Value))
        }
        Type::Object(object) => {
            let set = object.iter().filter_map(|(name, ty)| attribute(&pair, name, |it| compare_typed(it, ty)));
            named(&pair, set.collect(), |it| Shape::Object(it, Origin::Value))
        }
    }
}

pub fn compare_untyped(pair: Pair<'_>) -> Diff<'_> {
    if let Some(diff) = pair.obscured(compare_untyped) {
        return diff;
    }
    let (before, after) = (pair.before.value, pair.after.value);
    if !pair.before.is_absent() && !pair.after.is_absent() && !is_same_kind(before, after) {
        let sides = [compare_untyped(pair.removal()), compare_untyped(pair.addition())];
        return pair.diff(Change::Changed, Shape::Retyped(Box::new(sides)));
    }
    match before.or(after) {
        Some(value) if value.elements().is_some() => {
            let elements = pair.elements_in_sequence(|element| element.entries().is_some());
            sequence(&pair, elements.into_iter().map(compare_untyped), |it| Shape::List(it, Origin::Value))
        }
        Some(value) if value.entries().is_some() => {
            let entries = pair.entries().map(|(key, it)| (key, compare_untyped(it)));
            named(&pair, entries.collect(), |it| Shape::Object(it, Origin::Value))
        }
        _ => scalar(&pair),
    }
}

fn is_same_kind<'a>(before: Option<&'a Value>, after: Option<&'a Value>) -> bool {
    let kind = |value: &'a Value| match value.kind() {
        ValueKind::List(items) | ValueKind::Set(items) => discriminant(&ValueKind::Tuple(items)),
        ValueKind::Map(entries) => discriminant(&ValueKind::Object(entries)),
        other => discriminant(&other),
    };
    before.map(kind) == after.map(kind)
}

fn scalar<'a>(pair: &Pair<'a>) -> Diff<'a> {
    let (before, after) = (pair.before.value, pair.after.value);
    let change = match (pair.before.is_absent(), pair.after.is_absent()) {
        (true, false) => Change::Added,
        (false, true) => Change::Removed,
        _ if before.map(|value| value.unmark().0) == after.map(|value| value.unmark().0) => Change::Same,
        _ => Change::Changed,
    };
    pair.diff(change, Shape::Scalar { before, after })
}

/// An attribute that is null on both sides is left out.
pub(super) fn attribute<'a>(
    parent: &Pair<'a>,
    name: &'a str,
    compare: impl FnOnce(Pair<'a>) -> Diff<'a>,
) -> Option<(&'a str, Diff<'a>)> {
    let pair = parent.entry(name).nulls_unset();
    (!pair.is_unset()).then(|| (name, compare(pair)))
}

pub(super) fn sequence<'a>(
    pair: &Pair<'a>,
    elements: impl Iterator<Item = Diff<'a>>,
    shape: impl FnOnce(Vec<Diff<'a>>) -> Shape<'a>,
) -> Diff<'a> {
    let elements: Vec<Diff> = elements.collect();
    pair.diff(elements.iter().map(|it| it.change).fold(pair.outline(), Change::including), shape(elements))
}

pub(super) fn named<'a>(pair: &Pair<'a>, entries: Named<'a>, shape: impl FnOnce(Named<'a>) -> Shape<'a>) -> Diff<'a> {
    pair.diff(entries.iter().map(|(_, it)| it.change).fold(pair.outline(), Change::including), shape(entries))
}
