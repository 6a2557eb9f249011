//! Functions on maps and objects.

use std::collections::BTreeMap;

use terrane_eval::{Call, CallError, Function, Parameter};
use terrane_value::{Marks, Type, Value, convert};

use crate::Library;
use crate::arguments::{
    Arguments, CallResult, any, anything, computed, function, list_of, string, string_list, unknown_result, wrong_type,
};

pub fn define(library: &mut Library) {
    let lists_by_key = Type::map(Type::list(Type::String));
    library.add(
        "keys",
        "Lists the keys of a map, in order.",
        function([any("inputMap").allow_unknown().allow_marked()], computed(keys_type), keys),
    );
    library.add(
        "values",
        "Lists the values of a map, in the order of its keys.",
        function([any("mapping").allow_marked()], computed(values_type), values),
    );
    library.add(
        "lookup",
        "Gives the value that a map has for a key, or else a default.",
        Function::new(
            [any("inputMap").allow_unknown().allow_marked(), string("key").allow_unknown().allow_marked()],
            computed(lookup_type),
            lookup,
        )
        .variadic(anything("default").allow_marked()),
    );
    library.add(
        "merge",
        "Combines maps or objects. Where they share a key, the last one wins.",
        function([], computed(merge_type), merge).variadic(any("maps").allow_null().allow_dynamic().allow_marked()),
    );
    library.add(
        "zipmap",
        "Makes a map from a list of keys and a list of values.",
        function(
            [list_of("keys", Type::String).allow_marked(), any("values").allow_marked()],
            computed(zipmap_type),
            zipmap,
        ),
    );
    library.add(
        "transpose",
        "Swaps the keys and the values in a map of lists of strings.",
        function([Parameter::new("values", lists_by_key.clone())], lists_by_key, transpose),
    );
}

fn keys_type(arguments: &[Value]) -> CallResult<Type> {
    match arguments[0].ty() {
        Type::Map(_) => Ok(Type::list(Type::String)),
        Type::Object(object) => Ok(Type::tuple(object.keys().map(|_| Type::String))),
        _ => wrong_type(arguments, 0, "a map or object"),
    }
}

fn keys(call: &Call) -> CallResult {
    let map = &call.arguments[0];
    let keys = match (map.ty(), map.entries()) {
        (Type::Object(object), _) => Value::tuple(object.keys().cloned().map(Value::from)),
        (_, Some(entries)) => string_list(entries.keys().cloned()),
        (_, None) => unknown_result(call)?,
    };
    Ok(keys.with_marks(map.marks()))
}

fn values_type(arguments: &[Value]) -> CallResult<Type> {
    match arguments[0].ty() {
        Type::Map(element) => Ok(Type::List(element.clone())),
        Type::Object(object) => Ok(Type::tuple(object.values().cloned())),
        _ => wrong_type(arguments, 0, "a map or object"),
    }
}

fn values(call: &Call) -> CallResult {
    let map = &call.arguments[0];
    let values = match map.ty() {
        Type::Map(element) => Value::list((**element).clone(), map.children().cloned()),
        _ => Value::tuple(map.children().cloned()),
    };
    Ok(values.with_marks(map.marks()))
}

fn no_such_key(arguments: &[Value]) -> CallError {
    CallError::argument(1, format!("there is no key {:?}, and no default was given", arguments.text(1)))
}

fn lookup_default(default: &Value, ty: &Type) -> CallResult {
    convert(default, ty)
        .map_err(|error| CallError::argument(2, format!("the default must suit the map's elements: {error}")))
}

fn lookup_type(arguments: &[Value]) -> CallResult<Type> {
    if arguments.len() > 3 {
        return Err(CallError::argument(3, "only one default can be given"));
    }
    match (arguments[0].ty(), arguments.get(2)) {
        (Type::Object(_), _) if arguments[1].is_unknown() => Ok(Type::Dynamic),
        (Type::Object(object), default) => {
            object.get(arguments.text(1)).or(default.map(Value::ty)).cloned().ok_or_else(|| no_such_key(arguments))
        }
        (Type::Map(element), Some(default)) => lookup_default(default, element).map(|_| (**element).clone()),
        (Type::Map(element), None) => Ok((**element).clone()),
        _ => wrong_type(arguments, 0, "a map or object"),
    }
}

fn lookup(call: &Call) -> CallResult {
    let (map, key) = (&call.arguments[0], &call.arguments[1]);
    let found = match (map.get(call.text(1)), call.arguments.get(2)) {
        _ if map.is_unknown() || key.is_unknown() => unknown_result(call)?,
        (Some(value), _) => value.clone(),
        (None, Some(default)) => lookup_default(default, call.return_type)?,
        (None, None) => return Err(no_such_key(call.arguments)),
    };
    Ok(found.with_marks(map.marks() | key.marks()))
}

fn merge_type(arguments: &[Value]) -> CallResult<Type> {
    for (position, argument) in arguments.iter().enumerate() {
        match argument.ty() {
            Type::Dynamic => return Ok(Type::Dynamic),
            Type::Map(_) | Type::Object(_) => {}
            _ => return wrong_type(arguments, position, "a map or object"),
        }
    }
    if arguments.iter().all(|argument| argument.is_null() && argument.ty().as_object().is_some()) {
        return Ok(Type::Dynamic);
    }
    if let Some(first) = arguments.first()
        && arguments.iter().all(|argument| argument.ty() == first.ty())
    {
        return Ok(first.ty().clone());
    }
    // With every argument known the result speaks for itself, and its type would only be wasted work.
    if !arguments.iter().any(Value::is_unknown) {
        return Ok(Type::Dynamic);
    }
    let mut attributes = Vec::new();
    for argument in arguments.iter().filter(|argument| !argument.is_null()) {
        match (argument.ty(), argument.entries()) {
            (Type::Object(object), _) => attributes.extend_from_slice(object.as_slice()),
            (_, Some(entries)) => attributes.extend(entries.map(|_, value| value.ty().clone())),
            (_, None) => return Ok(Type::Dynamic),
        }
    }
    Ok(Type::object(attributes))
}

fn merge(call: &Call) -> CallResult {
    let (mut merged, mut marks) = (Vec::new(), Marks::NONE);
    for (position, map) in call.arguments.iter().enumerate().filter(|(_, map)| !map.is_null()) {
        marks |= map.marks();
        // After an untyped null Terraform checks nothing more: an empty list or a set of strings passes for a map.
        match (map.entries(), map.elements()) {
            (Some(entries), _) => merged.extend_from_slice(entries.as_slice()),
            (_, Some(items)) if map.steps().all(|(step, _)| step.name().is_some()) => {
                merged.extend(items.iter().filter_map(|item| Some((item.as_shared_str()?.clone(), item.clone()))));
            }
            _ => return wrong_type(call.arguments, position, "a map or object"),
        }
    }
    let merged = match call.return_type {
        Type::Map(element) => Value::map((**element).clone(), merged),
        _ => Value::object(merged),
    };
    Ok(merged.with_marks(marks))
}

fn zipmap_keys(arguments: &[Value], values: usize) -> CallResult<Vec<&str>> {
    match arguments.strings(0)? {
        keys if keys.len() == values => Ok(keys),
        keys => Err(CallError::general(format!("there are {} keys for {values} values", keys.len()))),
    }
}

fn zipmap_type(arguments: &[Value]) -> CallResult<Type> {
    match arguments[1].ty() {
        Type::List(element) => Ok(Type::Map(element.clone())),
        Type::Tuple(_) if arguments[0].has_unknown() => Ok(Type::Dynamic),
        Type::Tuple(types) => {
            Ok(Type::object(zipmap_keys(arguments, types.len())?.into_iter().zip(types.iter().cloned())))
        }
        _ => wrong_type(arguments, 1, "a list or tuple"),
    }
}

fn zipmap(call: &Call) -> CallResult {
    let (keys, values) = (&call.arguments[0], &call.arguments[1]);
    if keys.has_unknown() {
        return Ok(unknown_result(call)?.with_marks(keys.marks() | values.marks()));
    }
    let entries = zipmap_keys(call.arguments, call.items(1).len())?.into_iter().zip(values.children().cloned());
    let zipped = match call.return_type {
        Type::Map(element) => Value::map((**element).clone(), entries),
        _ => Value::object(entries),
    };
    Ok(zipped.with_marks(keys.deep_marks() | values.marks()))
}

fn transpose(call: &Call) -> CallResult {
    if call.has_unknown() {
        return unknown_result(call);
    }
    let mut transposed: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for (key, list) in call.arguments[0].entries().into_iter().flatten() {
        let holds_null = || CallError::argument(0, format!("the list for {key:?} is null, or holds a null"));
        for item in list.elements().ok_or_else(holds_null)? {
            transposed.entry(item.as_str().ok_or_else(holds_null)?).or_default().push(key);
        }
    }
    Ok(Value::map(Type::list(Type::String), transposed.into_iter().map(|(key, list)| (key, string_list(list)))))
}
