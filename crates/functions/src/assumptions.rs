//! OpenTofu's `assume…` functions. Each says what an unknown value will be like, and fails once it turns out otherwise.

use terrane_eval::{Call, CallError, Function, Parameter};
use terrane_value::{Marks, Refinements, Type, Value, convert};

use crate::Library;
use crate::arguments::{Arguments, CallResult, anything, computed, number, string, type_of_first};

pub fn define(library: &mut Library) {
    library.add(
        "assumeequal",
        "Gives the second value, and fails if the first turns out to differ.",
        Function::new(
            [anything("actual").allow_marked(), anything("expected").allow_marked()],
            computed(|arguments| Ok(arguments[1].ty().clone())),
            assume_equal,
        ),
    );
    library.add(
        "assumenotnull",
        "Gives a value, and fails if it turns out to be null.",
        Function::new([anything("value").allow_marked()], type_of_first(), assume_not_null),
    );
    library.add(
        "assumestringprefix",
        "Gives a string, and fails if it turns out not to begin with the prefix.",
        Function::new([string("string").allow_null().allow_unknown(), string("prefix")], Type::String, assume_prefix),
    );
    define_lengths(
        library,
        Type::list(Type::Dynamic),
        ["assumelistlength", "assumelistlengthmin", "assumelistlengthmax"],
    );
    define_lengths(library, Type::set(Type::Dynamic), ["assumesetlength", "assumesetlengthmin", "assumesetlengthmax"]);
    define_lengths(library, Type::map(Type::Dynamic), ["assumemaplength", "assumemaplengthmin", "assumemaplengthmax"]);
}

fn define_lengths(library: &mut Library, ty: Type, [between, at_least, at_most]: [&'static str; 3]) {
    let collection = || Parameter::new("collection", ty.clone()).allow_null().allow_unknown().allow_marked();
    library.add(
        between,
        "Gives a collection, and fails if its length turns out to be outside the bounds.",
        Function::new([collection(), number("min_length"), number("max_length")], type_of_first(), |call| {
            assume_length(call, call.natural(1)?, Some(call.natural(2)?))
        }),
    );
    library.add(
        at_least,
        "Gives a collection, and fails if it turns out to be shorter.",
        Function::new([collection(), number("min_length")], type_of_first(), |call| {
            assume_length(call, call.natural(1)?, None)
        }),
    );
    library.add(
        at_most,
        "Gives a collection, and fails if it turns out to be longer.",
        Function::new([collection(), number("max_length")], type_of_first(), |call| {
            assume_length(call, 0, Some(call.natural(1)?))
        }),
    );
}

fn broken(how: impl ToString) -> CallResult {
    Err(CallError::argument(0, how))
}

fn assume_equal(call: &Call) -> CallResult {
    let (actual, expected) = (call.arguments[0].without_marks_deep(Marks::ALL), &call.arguments[1]);
    let Ok(actual) = convert(&actual, expected.ty()) else { return broken("it is not of the expected type") };
    match actual.known_equality(&expected.without_marks_deep(Marks::ALL)) {
        Some(false) => broken("it is not the expected value"),
        _ => Ok(expected.clone()),
    }
}

fn assume_not_null(call: &Call) -> CallResult {
    let value = &call.arguments[0];
    if value.is_null() { broken("it is null") } else { Ok(value.clone().refine_not_null()) }
}

fn assume_prefix(call: &Call) -> CallResult {
    let (value, prefix) = (&call.arguments[0], call.text(1));
    let known = value.refinements();
    let start = value.as_str().or(known.prefix.as_deref()).unwrap_or_default();
    if value.is_null() || start.starts_with(prefix) {
        return Ok(value.clone());
    }
    if !value.is_unknown() || !prefix.starts_with(start) {
        return broken("it does not begin with the prefix");
    }
    // The caller vouches for the whole prefix, so no character need be held back for one that might combine with it.
    Ok(Value::refined_unknown(Type::String, Refinements { prefix: Some(prefix.into()), ..known.clone() }))
}

fn assume_length(call: &Call, least: usize, most: Option<usize>) -> CallResult {
    let value = &call.arguments[0];
    if most.is_some_and(|most| most < least) {
        return Err(CallError::argument(2, "it is less than the minimum"));
    }
    if value.is_null() {
        return Ok(value.clone());
    }
    let (shortest, longest) = value.length_bounds();
    let (min_length, max_length) = (shortest.max(least), longest.into_iter().chain(most).min());
    if max_length.is_some_and(|max_length| max_length < min_length) {
        return broken("its length is outside the bounds");
    }
    if !value.is_unknown() {
        return Ok(value.clone());
    }
    let refinements = Refinements { min_length, max_length, ..value.refinements().clone() };
    Ok(Value::refined_unknown(value.ty().clone(), refinements).with_marks(value.marks()))
}
