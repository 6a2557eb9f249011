//! Operations on sets.

use rustc_hash::FxHashSet;
use terrane_eval::{Call, CallError, Parameter};
use terrane_value::{Marks, Refinements, Type, Value, convert, unify};

use crate::Library;
use crate::arguments::{
    Arguments, CallResult, any, check_elements, computed, element_type, function, has_known_length, unknown_result,
    wrong_type,
};

pub fn define(library: &mut Library) {
    let set = |name| Parameter::new(name, Type::set(Type::Dynamic)).allow_dynamic();
    library.add(
        "setunion",
        "Gives the elements that are in any of the sets.",
        function([set("first_set")], computed(common_set_type), union).variadic(set("other_sets")),
    );
    library.add(
        "setintersection",
        "Gives the elements that are in all of the sets.",
        function([set("first_set")], computed(common_set_type), |call| filter_first(call, true))
            .variadic(set("other_sets")),
    );
    library.add(
        "setsubtract",
        "Gives the elements of the first set that are not in the second.",
        function([set("a"), set("b")], computed(common_set_type), |call| filter_first(call, false)),
    );
    library.add(
        "setproduct",
        "Gives every combination of one element from each argument.",
        function([], computed(product_type), product).variadic(any("sets").allow_unknown().allow_marked()),
    );
}

fn common_set_type(arguments: &[Value]) -> CallResult<Type> {
    let is_untyped_and_empty = |set: &Value| set.element_count() == Some(0) && element_type(set.ty()).is_dynamic();
    let types: Vec<_> =
        arguments.iter().filter(|set| !is_untyped_and_empty(set)).map(|set| element_type(set.ty())).collect();
    let element = if types.is_empty() { Some(Type::Dynamic) } else { unify(&types) };
    element.map(Type::set).ok_or_else(mixed_sets)
}

fn convert_set(call: &Call, position: usize, set: &Value) -> CallResult {
    convert(set, call.return_type).map_err(|error| CallError::argument(position, error))
}

fn converted_sets(call: &Call) -> CallResult<Vec<Value>> {
    let sets = call.arguments.iter().enumerate().map(|(position, set)| convert_set(call, position, set));
    let sets = sets.collect::<CallResult<Vec<_>>>()?;
    if sets.iter().all(|set| set.ty() == sets[0].ty()) { Ok(sets) } else { Err(mixed_sets()) }
}

fn mixed_sets() -> CallError {
    CallError::general("the sets' elements cannot be converted to one type")
}

fn union(call: &Call) -> CallResult {
    let items = converted_sets(call)?.iter().flat_map(Value::children).cloned().collect();
    Value::try_set(&element_type(call.return_type), items).map_err(CallError::general)
}

/// The elements of the first set that all the others hold, or that none does.
fn filter_first(call: &Call, must_be_held: bool) -> CallResult {
    for (position, set) in call.arguments.iter().enumerate() {
        if convert_set(call, position, set)?.has_unknown() {
            return unknown_result(call);
        }
    }
    let sets = converted_sets(call)?;
    let others: Vec<FxHashSet<&Value>> = sets[1..].iter().map(|set| set.children().collect()).collect();
    let kept = sets[0].children().filter(|item| others.iter().all(|set| set.contains(item) == must_be_held));
    Ok(Value::set(element_type(sets[0].ty()), kept.cloned()))
}

fn factor_types(arguments: &[Value]) -> CallResult<Vec<Type>> {
    let factor = |position: usize| match arguments[position].ty() {
        Type::List(element) | Type::Set(element) => Ok((**element).clone()),
        Type::Tuple(elements) if elements.is_empty() => Ok(Type::Dynamic),
        Type::Tuple(elements) => {
            unify(elements).ok_or_else(|| CallError::argument(position, "all elements must have the same type"))
        }
        _ => wrong_type(arguments, position, "a list or set"),
    };
    (0..arguments.len()).map(factor).collect()
}

fn product_type(arguments: &[Value]) -> CallResult<Type> {
    if arguments.len() < 2 {
        return Err(CallError::general("at least two arguments are required"));
    }
    let combination = Type::tuple(factor_types(arguments)?);
    let has_set = arguments.iter().any(|argument| matches!(argument.ty(), Type::Set(_)));
    Ok(if has_set { Type::set(combination) } else { Type::list(combination) })
}

fn product(call: &Call) -> CallResult {
    let marks: Marks = call.arguments.iter().map(Value::marks).collect();
    if !call.arguments.iter().all(has_known_length) {
        return Ok(unknown_product(call).with_marks(marks));
    }
    let total = call.arguments.iter().filter_map(Value::element_count).fold(1, usize::saturating_mul);
    check_elements(total)?;
    let mut factors = Vec::new();
    let types = factor_types(call.arguments)?;
    if total > 0 {
        for (position, ty) in types.iter().enumerate() {
            let items = call.items(position).iter().map(|item| convert(item, ty));
            factors.push(items.collect::<Result<Vec<_>, _>>().map_err(|error| CallError::argument(position, error))?);
        }
    }
    let combination = |number: usize| {
        let mut stride = total;
        Value::tuple(factors.iter().map(|items| {
            stride /= items.len();
            items[number / stride % items.len()].clone()
        }))
    };
    let build = if matches!(call.return_type, Type::Set(_)) { Value::try_set } else { Value::try_list };
    let product = build(&element_type(call.return_type), (0..total).map(combination).collect());
    Ok(product.map_err(CallError::general)?.with_marks(marks))
}

/// Terraform bounds the length only while the bounds are small.
fn unknown_product(call: &Call) -> Value {
    let longest = call.arguments.iter().try_fold(1, |product: usize, factor| {
        Some(product * factor.length_bounds().1.filter(|length| *length <= 1024)?).filter(|product| *product <= 2048)
    });
    let refinements =
        Refinements { min_length: longest.unwrap_or(0).min(1), max_length: longest, ..Refinements::not_null() };
    Value::refined_unknown(call.return_type.clone(), refinements)
}
