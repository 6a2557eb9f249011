//! Picking from a sequence, and asking about one.

use terrane_eval::{Call, CallError, Function};
use terrane_value::{Bound, Refinements, Type, Value, ValueKind, convert, unify};
use unicode_segmentation::UnicodeSegmentation;

use crate::Library;
use crate::arguments::{
    Arguments, CallResult, any, anything, computed, element_type, function, has_known_length, is_sequence, list_of,
    number, unknown_result, wrong_type,
};

pub fn define(library: &mut Library) {
    library.add(
        "length",
        "Counts the elements of a collection, or the characters of a string.",
        function([any("value").allow_unknown().allow_dynamic().allow_marked()], Type::Number, length),
    );
    library.add(
        "element",
        "Gives the element of a list at an index, which wraps around.",
        Function::new([any("list").allow_marked(), number("index")], computed(element_result), element),
    );
    library.add(
        "index",
        "Finds the first position of a value in a list.",
        function([any("list"), any("value")], Type::Number, index),
    );
    library.add(
        "contains",
        "Tells whether a list or set holds a value.",
        function([any("list"), any("value").allow_null().allow_dynamic()], Type::Bool, contains),
    );
    library.add(
        "slice",
        "Gives the elements of a list from a start index up to, but without, an end index.",
        function([any("list").allow_marked(), number("start_index"), number("end_index")], computed(slice_type), slice),
    );
    library.add(
        "one",
        "Gives the only element of a list or set, or null if it is empty.",
        Function::new([any("list")], computed(one_type), one),
    );
    let bools = || [list_of("list", Type::Bool)];
    library.add("alltrue", "Tells whether every element is true.", function(bools(), Type::Bool, alltrue));
    library.add("anytrue", "Tells whether any element is true.", function(bools(), Type::Bool, anytrue));
    library.add(
        "coalesce",
        "Gives the first argument that is neither null nor an empty string.",
        function([], computed(coalesce_type), coalesce).variadic(anything("vals")),
    );
    library.add(
        "coalescelist",
        "Gives the first list that is not empty.",
        function([], computed(coalescelist_type), coalescelist).variadic(anything("vals")),
    );
}

fn length(call: &Call) -> CallResult {
    let value = &call.arguments[0];
    let count = match (value.ty(), value.as_str()) {
        (Type::Bool | Type::Number, _) => return wrong_type(call.arguments, 0, "a string, collection or structure"),
        (Type::Dynamic, _) => Value::unknown(Type::Number),
        (_, Some(text)) => text.graphemes(true).count().into(),
        (Type::String, None) => {
            let known = value.refinements().prefix.as_deref().unwrap_or_default().graphemes(true).count();
            let lower = Some(Bound::inclusive(known));
            Value::refined_unknown(Type::Number, Refinements { lower, ..Refinements::not_null() })
        }
        _ => value.length(),
    };
    Ok(count.with_marks(value.marks()))
}

fn wrapped_index(arguments: &[Value], length: usize) -> CallResult<usize> {
    let position = arguments.integer(1)?.checked_rem_euclid(length as i64);
    position.map(|position| position as usize).ok_or_else(|| CallError::argument(0, "the list is empty"))
}

fn element_result(arguments: &[Value]) -> CallResult<Type> {
    match arguments[0].ty() {
        Type::List(element) => Ok((**element).clone()),
        Type::Tuple(_) if arguments[1].is_unknown() => Ok(Type::Dynamic),
        Type::Tuple(elements) => Ok(elements[wrapped_index(arguments, elements.len())?].clone()),
        _ => wrong_type(arguments, 0, "a list or tuple"),
    }
}

fn element(call: &Call) -> CallResult {
    let items = call.items(0);
    Ok(items[wrapped_index(call.arguments, items.len())?].clone().with_marks(call.arguments[0].marks()))
}

fn index(call: &Call) -> CallResult {
    let (ValueKind::List(items) | ValueKind::Tuple(items)) = call.arguments[0].kind() else {
        return wrong_type(call.arguments, 0, "a list or tuple");
    };
    let absent = || CallError::argument(1, "the list does not hold this value");
    if !call.arguments.iter().any(Value::has_unknown) {
        return call.arguments[0].find(&call.arguments[1]).map(Value::from).ok_or_else(absent);
    }
    for (position, item) in items.iter().enumerate() {
        match item.known_equality(&call.arguments[1]) {
            None => return unknown_result(call),
            Some(true) => return Ok(position.into()),
            Some(false) => {}
        }
    }
    Err(absent())
}

/// True as soon as one answer is; otherwise unknown if any is.
fn any_true(answers: impl Iterator<Item = Option<bool>>) -> Value {
    let mut result = Value::bool(false);
    for answer in answers {
        match answer {
            Some(true) => return true.into(),
            Some(false) => {}
            None => result = Value::unknown(Type::Bool),
        }
    }
    result
}

fn contains(call: &Call) -> CallResult {
    if !is_sequence(call.arguments[0].ty()) {
        return wrong_type(call.arguments, 0, "a list, set or tuple");
    }
    if !call.arguments.iter().any(Value::has_unknown) && !call.arguments[1].is_null() {
        return Ok(call.arguments[0].find(&call.arguments[1]).is_some().into());
    }
    Ok(any_true(call.items(0).iter().map(|item| call.arguments[1].known_equality(item))))
}

fn anytrue(call: &Call) -> CallResult {
    Ok(any_true(call.items(0).iter().map(|item| (!item.is_unknown()).then(|| item.as_bool() == Some(true)))))
}

fn alltrue(call: &Call) -> CallResult {
    match call.items(0).iter().find(|item| item.as_bool() != Some(true)) {
        Some(item) if item.is_unknown() => unknown_result(call),
        other => Ok(other.is_none().into()),
    }
}

/// The start and the end of a slice, if both are known. Whatever is known is checked.
fn slice_bounds(arguments: &[Value]) -> CallResult<Option<(usize, usize)>> {
    let list = &arguments[0];
    let length = if let Type::Tuple(elements) = list.ty() { Some(elements.len()) } else { list.element_count() };
    let bound = |position: usize| {
        let bound = (!arguments[position].is_unknown()).then(|| arguments.natural(position)).transpose()?;
        match bound.zip(length) {
            Some((bound, length)) if bound > length => Err(CallError::argument(
                position,
                format!("it is beyond the end of the list, whose length is {length}"),
            )),
            _ => Ok(bound),
        }
    };
    match bound(1)?.zip(bound(2)?) {
        Some((start, end)) if start > end => Err(CallError::argument(1, "the start is after the end")),
        bounds => Ok(bounds),
    }
}

fn slice_type(arguments: &[Value]) -> CallResult<Type> {
    match arguments[0].ty() {
        list @ Type::List(_) => slice_bounds(arguments).map(|_| list.clone()),
        Type::Tuple(elements) => {
            Ok(slice_bounds(arguments)?.map_or(Type::Dynamic, |(start, end)| Type::Tuple(elements[start..end].into())))
        }
        Type::Set(_) => Err(CallError::argument(0, "a set has no indexes; convert it with tolist first")),
        _ => wrong_type(arguments, 0, "a list or tuple"),
    }
}

fn slice(call: &Call) -> CallResult {
    let Some((start, end)) = slice_bounds(call.arguments)? else { return unknown_result(call) };
    let items = call.items(0)[start..end].iter().cloned();
    let slice = match call.return_type {
        Type::List(element) => Value::list((**element).clone(), items),
        _ => Value::tuple(items),
    };
    Ok(slice.with_marks(call.arguments[0].marks()))
}

fn more_than_one() -> CallError {
    CallError::argument(0, "it has more than one element")
}

fn one_type(arguments: &[Value]) -> CallResult<Type> {
    match arguments[0].ty() {
        ty @ (Type::List(_) | Type::Set(_)) => Ok(element_type(ty)),
        Type::Tuple(elements) if elements.len() > 1 => Err(more_than_one()),
        Type::Tuple(elements) => Ok(elements.first().cloned().unwrap_or(Type::Dynamic)),
        _ => wrong_type(arguments, 0, "a list, set or tuple"),
    }
}

fn one(call: &Call) -> CallResult {
    match call.items(0) {
        _ if !has_known_length(&call.arguments[0]) => unknown_result(call),
        [] => Ok(Value::null(call.return_type.clone())),
        [only] => Ok(only.clone()),
        _ => Err(more_than_one()),
    }
}

fn coalesce_type(arguments: &[Value]) -> CallResult<Type> {
    let types: Vec<_> = arguments.iter().map(|argument| argument.ty().clone()).collect();
    unify(&types).ok_or_else(|| CallError::general("one or more arguments, all of one type, are required"))
}

fn coalesce(call: &Call) -> CallResult {
    // Terraform passes over an argument that fails to convert.
    for value in call.arguments.iter().filter_map(|argument| convert(argument, call.return_type).ok()) {
        if value.is_unknown() {
            return unknown_result(call);
        }
        if !value.is_null() && value.as_str() != Some("") {
            return Ok(value);
        }
    }
    Err(CallError::general("every argument is null or an empty string"))
}

fn coalescelist_type(arguments: &[Value]) -> CallResult<Type> {
    let first = arguments.first().ok_or_else(|| CallError::general("at least one list is required"))?.ty();
    for (position, argument) in arguments.iter().enumerate() {
        if argument.is_unknown() {
            return Ok(Type::Dynamic);
        }
        if !matches!(argument.ty(), Type::List(_) | Type::Tuple(_)) {
            return wrong_type(arguments, position, "a list or tuple");
        }
    }
    Ok(if arguments.iter().all(|argument| argument.ty() == first) { first.clone() } else { Type::Dynamic })
}

fn coalescelist(call: &Call) -> CallResult {
    match call.arguments.iter().find(|list| list.is_unknown() || list.element_count().is_some_and(|count| count > 0)) {
        Some(list) if list.is_unknown() => unknown_result(call),
        Some(list) => Ok(list.clone()),
        None => Err(CallError::general("every list is null or empty")),
    }
}
