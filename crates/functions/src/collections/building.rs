//! Making one sequence out of others.

use rustc_hash::FxHashSet;
use terrane_eval::{Call, CallError};
use terrane_value::{Marks, Refinements, Type, Value, convert, unify};

use crate::Library;
use crate::arguments::{
    Arguments, CallResult, any, check_elements, computed, element_type, function, has_known_length, is_sequence,
    list_of, number, string_list, type_of_first, unknown_result, wrong_type,
};

pub fn define(library: &mut Library) {
    let (list, strings) = (|name| list_of(name, Type::Dynamic), || Type::list(Type::String));
    library.add(
        "concat",
        "Joins lists end to end.",
        function([], computed(concat_type), concat).variadic(any("seqs").allow_marked()),
    );
    library.add(
        "flatten",
        "Replaces each list inside a list with its elements, at any depth.",
        function([any("list").allow_marked()], Type::Dynamic, flatten),
    );
    library.add(
        "compact",
        "Drops the nulls and empty strings from a list of strings.",
        function([list_of("list", Type::String)], strings(), compact),
    );
    library.add(
        "distinct",
        "Drops repeated elements from a list.",
        function([list("list")], type_of_first(), distinct),
    );
    library.add(
        "reverse",
        "Gives a sequence in reverse order.",
        function([any("list").allow_marked()], computed(reverse_type), reverse),
    );
    library.add(
        "sort",
        "Orders a list of strings by their code points.",
        function([list_of("list", Type::String).allow_unknown()], strings(), sort),
    );
    library.add(
        "chunklist",
        "Splits a list into lists of a given size.",
        function(
            [list("list").allow_marked(), number("size").allow_marked()],
            computed(|arguments| Ok(Type::list(arguments[0].ty().clone()))),
            chunklist,
        ),
    );
    library.add(
        "matchkeys",
        "Picks the values whose counterparts among the keys are in a search set.",
        function([list("values"), list("keys"), list("searchset")], computed(matchkeys_type), matchkeys),
    );
}

fn concat_type(arguments: &[Value]) -> CallResult<Type> {
    if arguments.is_empty() {
        return Err(CallError::general("at least one list is required"));
    }
    let types: Vec<_> = arguments.iter().map(|argument| argument.ty().clone()).collect();
    if types.iter().all(|ty| matches!(ty, Type::List(_)))
        && let Some(list) = unify(&types)
    {
        return Ok(list);
    }
    let mut elements = Vec::new();
    for (position, ty) in types.iter().enumerate() {
        match (ty, arguments[position].element_count()) {
            (Type::Tuple(types), _) => elements.extend(types.iter().cloned()),
            (Type::List(_), None) => return Ok(Type::Dynamic),
            (Type::List(element), Some(count)) => elements.extend(std::iter::repeat_n((**element).clone(), count)),
            _ => return wrong_type(arguments, position, "a list or tuple"),
        }
        check_elements(elements.len())?;
    }
    Ok(Type::tuple(elements))
}

fn concat(call: &Call) -> CallResult {
    check_elements(call.arguments.iter().filter_map(Value::element_count).sum())?;
    let joined = if let Type::List(element) = call.return_type {
        let mut items = Vec::new();
        for (position, list) in call.arguments.iter().enumerate() {
            let list = convert(list, call.return_type).map_err(|error| CallError::argument(position, error))?;
            items.extend(list.children().cloned());
        }
        Value::try_list(element, items).map_err(CallError::general)?
    } else {
        Value::tuple(call.arguments.iter().flat_map(Value::children).cloned())
    };
    Ok(joined.with_marks(call.arguments.iter().map(Value::marks).collect()))
}

#[derive(Default)]
struct Flattened {
    items: Vec<Value>,
    marks: Marks,
    has_unknown_length: bool,
}

impl Flattened {
    fn take_in(&mut self, sequence: &Value) -> CallResult<()> {
        self.marks |= sequence.marks();
        if !has_known_length(sequence) {
            self.has_unknown_length = true;
            return Ok(());
        }
        for item in sequence.children() {
            if is_sequence(item.ty()) && !item.is_null() {
                self.take_in(item)?;
            } else {
                // An unknown of any type may be a list, but Terraform takes a marked one for a single element.
                self.has_unknown_length |= item.is_unknown() && item.ty().is_dynamic() && !item.has_marks();
                self.items.push(item.clone());
            }
        }
        check_elements(self.items.len())
    }
}

fn flatten(call: &Call) -> CallResult {
    // Terraform checks the type only once everything is known.
    if !is_sequence(call.arguments[0].ty()) && !call.has_unknown() {
        return wrong_type(call.arguments, 0, "a list, set or tuple");
    }
    let mut flat = Flattened::default();
    flat.take_in(&call.arguments[0])?;
    let result = if flat.has_unknown_length { Value::unknown(Type::Dynamic) } else { Value::tuple(flat.items) };
    Ok(result.with_marks(flat.marks))
}

fn compact(call: &Call) -> CallResult {
    if call.has_unknown() {
        return unknown_result(call);
    }
    Ok(string_list(call.items(0).iter().filter(|item| item.as_str().is_some_and(|text| !text.is_empty())).cloned()))
}

fn distinct(call: &Call) -> CallResult {
    if call.has_unknown() {
        return unknown_result(call);
    }
    let mut seen = FxHashSet::default();
    Ok(Value::list(element_type(call.return_type), call.items(0).iter().filter(|item| seen.insert(*item)).cloned()))
}

fn reverse_type(arguments: &[Value]) -> CallResult<Type> {
    match arguments[0].ty() {
        Type::Tuple(elements) => Ok(Type::tuple(elements.iter().rev().cloned())),
        Type::List(element) | Type::Set(element) => Ok(Type::List(element.clone())),
        _ => wrong_type(arguments, 0, "a list, set or tuple"),
    }
}

fn reverse(call: &Call) -> CallResult {
    let items = call.items(0).iter().rev().cloned();
    let reversed = match call.return_type {
        Type::List(element) => Value::list((**element).clone(), items),
        _ => Value::tuple(items),
    };
    Ok(reversed.with_marks(call.arguments[0].marks()))
}

fn sort(call: &Call) -> CallResult {
    if call.has_unknown() {
        let (min_length, max_length) = call.arguments[0].length_bounds();
        let refinements = Refinements { min_length, max_length, ..Refinements::not_null() };
        return Ok(Value::refined_unknown(call.return_type.clone(), refinements));
    }
    let mut strings = call.strings(0)?;
    strings.sort_unstable();
    Ok(string_list(strings))
}

fn chunklist(call: &Call) -> CallResult {
    let (list, size) = (call.arguments[0].ty(), call.natural(1)?);
    let chunks = call.items(0).chunks(if size == 0 { usize::MAX } else { size });
    let chunks = chunks.map(|chunk| Value::list(element_type(list), chunk.iter().cloned()));
    Ok(Value::list(list.clone(), chunks).with_marks(call.arguments.iter().map(Value::marks).collect()))
}

fn key_list_type(arguments: &[Value]) -> CallResult<Type> {
    let unified = unify(&[arguments[1].ty().clone(), arguments[2].ty().clone()]);
    unified.ok_or_else(|| CallError::general("the keys and the search set must be of one type"))
}

fn matchkeys_type(arguments: &[Value]) -> CallResult<Type> {
    key_list_type(arguments).map(|_| arguments[0].ty().clone())
}

fn matchkeys(call: &Call) -> CallResult {
    if call.items(0).len() != call.items(1).len() {
        return Err(CallError::general("there must be as many keys as values"));
    }
    let ty = key_list_type(call.arguments)?;
    let as_keys =
        |position| convert(&call.arguments[position], &ty).map_err(|error| CallError::argument(position, error));
    let (keys, wanted) = (as_keys(1)?, as_keys(2)?);
    if !call.items(2).is_empty() && call.arguments[..2].has_unknown() {
        return unknown_result(call);
    }
    let known: FxHashSet<_> = wanted.children().collect();
    // Terraform gives no values at all, rather than an unknown, once a key is compared with an unknown one.
    let is_undecided = |key: &Value| {
        wanted.children().map(|other| key.known_equality(other)).find(|equal| *equal != Some(false)) == Some(None)
    };
    let gives_up = wanted.has_unknown() && keys.children().any(is_undecided);
    let matches = keys.children().zip(call.items(0)).filter(|(key, _)| !gives_up && known.contains(key));
    Ok(Value::list(element_type(call.return_type), matches.map(|(_, value)| value.clone())))
}
