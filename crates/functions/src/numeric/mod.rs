//! Functions on numbers.

mod power;

use dashu_int::IBig;
use terrane_eval::{Call, CallError, Function};
use terrane_value::limits::MAX_EXPONENT;
use terrane_value::{Number, NumberError, Type, Value, convert};

use crate::Library;
use crate::arguments::{
    Arguments, CallResult, any, computed, function, is_sequence, number, unknown_result, wrong_type,
};

const MAX_RANGE: usize = 1024;

pub fn define(library: &mut Library) {
    let unary = |change: fn(&Number) -> Number| {
        function([number("num")], Type::Number, move |call| Ok(change(&call.number(0)).into()))
    };
    library.add(
        "abs",
        "Gives a number without its sign.",
        function([number("num").allow_marked()], Type::Number, |call| {
            Ok(Value::from(call.number(0).abs()).with_marks(call.arguments[0].marks()))
        }),
    );
    library.add("ceil", "Rounds a number up to a whole one.", unary(Number::ceil));
    library.add("floor", "Rounds a number down to a whole one.", unary(Number::floor));
    library.add(
        "signum",
        "Gives -1, 0 or 1 by the sign of a whole number.",
        function([number("num")], Type::Number, |call| Ok(call.integer(0)?.signum().into())),
    );
    library.add("max", "Gives the greatest of some numbers.", extreme(std::cmp::Ordering::Greater));
    library.add("min", "Gives the least of some numbers.", extreme(std::cmp::Ordering::Less));
    library.add("pow", "Raises a number to a power.", on_floats("power", power::power));
    library.add(
        "log",
        "Gives the logarithm of a number in a base.",
        on_floats("base", |number, base| libm::log(number) / libm::log(base)),
    );
    library.add(
        "parseint",
        "Reads a string as a whole number in a base from 2 to 62.",
        function([any("number"), number("base")], computed(parseint_type), parseint),
    );
    library.add("sum", "Adds up a list or set of numbers.", function([any("list")], Type::Number, sum));
    library.add(
        "range",
        "Lists the numbers from a start up to, but without, a limit.",
        function([], Type::list(Type::Number), range).variadic(number("params")),
    );
}

fn extreme(better: std::cmp::Ordering) -> Function {
    function([], Type::Number, move |call| {
        let numbers = call.arguments.iter().filter_map(Value::as_number);
        let best = numbers.reduce(|best, next| if next.compare(best) == better { next } else { best });
        best.cloned().map(Value::from).ok_or_else(|| CallError::general("at least one number is required"))
    })
    .variadic(number("numbers"))
}

fn on_floats(second: &'static str, compute: fn(f64, f64) -> f64) -> Function {
    function([number("num"), number(second)], Type::Number, move |call| {
        let float = |position: usize| match (call.number(position), call.number(position).to_f64()) {
            (number, float) if float.is_infinite() && !number.is_infinite() => {
                Err(CallError::argument(position, "the number is too large for a 64-bit float"))
            }
            (_, float) => Ok(float),
        };
        let result = Number::from_f64(compute(float(0)?, float(1)?));
        result.map(Value::from).ok_or_else(|| CallError::general("the result is not a real number"))
    })
}

fn parseint_type(arguments: &[Value]) -> CallResult<Type> {
    if *arguments[0].ty() == Type::String { Ok(Type::Number) } else { wrong_type(arguments, 0, "a string") }
}

fn parseint(call: &Call) -> CallResult {
    let base = call.integer(1)?;
    if !(2..=62).contains(&base) {
        return Err(CallError::argument(1, "the base must be from 2 to 62"));
    }
    let text = call.text(0);
    let digits = text.strip_prefix(['-', '+']).unwrap_or(text);
    let invalid = || CallError::argument(0, format!("it is not a whole number in base {base}"));
    if digits.is_empty() {
        return Err(invalid());
    }
    if digits.trim_start_matches('0').len() > 4 * MAX_EXPONENT.unsigned_abs() {
        return Err(CallError::argument(0, NumberError::Exponent));
    }
    let mut total = IBig::ZERO;
    for character in digits.chars() {
        // Past base 36, capitals are digits of their own.
        let shift = if base > 36 && character.is_ascii_uppercase() { 26 } else { 0 };
        let digit = character.to_digit(36).map(|digit| i64::from(digit) + shift).filter(|digit| *digit < base);
        total = total * base + digit.ok_or_else(invalid)?;
    }
    Ok(Number::from_integer(if text.starts_with('-') { -total } else { total }).map_err(CallError::general)?.into())
}

fn sum(call: &Call) -> CallResult {
    if !is_sequence(call.arguments[0].ty()) {
        return wrong_type(call.arguments, 0, "a list, set or tuple");
    }
    if call.has_unknown() {
        return unknown_result(call);
    }
    let mut numbers = call.items(0).iter().enumerate().map(|(position, item)| {
        let number = convert(item, &Type::Number).ok().and_then(|item| item.as_number().cloned());
        number.ok_or_else(|| CallError::argument(0, format!("element {position} is not a number")))
    });
    let first = numbers.next().ok_or_else(|| CallError::argument(0, "an empty list has no sum"))??;
    numbers.try_fold(first, |total, next| total.add(&next?).map_err(CallError::general)).map(Value::from)
}

fn range(call: &Call) -> CallResult {
    let (start, end) = match call.arguments.len() {
        1 => (Number::from(0), call.number(0)),
        2 | 3 => (call.number(0), call.number(1)),
        _ => return Err(CallError::general("one, two or three arguments are required")),
    };
    let step = match call.arguments.len() {
        3 => call.number(2),
        _ => Number::from(if end.compare(&start).is_lt() { -1 } else { 1 }),
    };
    let beyond = if step.is_negative() { std::cmp::Ordering::Less } else { std::cmp::Ordering::Greater };
    if start.compare(&end) == beyond {
        return Err(CallError::argument(1, "the step leads away from this limit"));
    }
    let (mut next, mut numbers) = (start, Vec::new());
    while next != end && next.compare(&end) != beyond {
        if numbers.len() == MAX_RANGE {
            return Err(CallError::general(format!("the range has more than the limit of {MAX_RANGE} numbers")));
        }
        numbers.push(Value::from(next.clone()));
        next = next.add(&step).map_err(CallError::general)?;
    }
    Ok(Value::list(Type::Number, numbers))
}
