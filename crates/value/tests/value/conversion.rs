//! Converting values, and unifying types.

use terrane_value::{Marks, Refinements, Type, Value, convert, unify};

use crate::{plain, secret, ty};

#[test]
fn values_convert_to_fit_constraints() {
    for (given, wanted, expected) in [
        ("'1'", "'bool'", "true"),
        ("'True'", "'bool'", "a bool is required"),
        ("1", "'bool'", "bool required, but have number"),
        ("[1, 'a', null]", "['list','dynamic']", r#"list(string)["1", "a", null(string)]"#),
        ("[1, true]", "['list','dynamic']", "all elements must have the same type"),
        ("['2', 10, 2]", "['set','number']", "set(number)[2, 10]"),
        ("[[1], []]", "['list',['list','dynamic']]", "list(list(number))[list(number)[1], list(number)[]]"),
        ("{'a':[],'b':[1]}", "['map','dynamic']", r#"map(list(number)){"a": list(number)[], "b": list(number)[1]}"#),
        ("{'a':1,'x':2}", "['object',{'a':'string','b':'bool'},['b']]", r#"{"a": "1", "b": null(bool)}"#),
        ("{}", "['object',{'a':'bool','b':'bool'}]", r#"attributes "a" and "b" are required"#),
        ("{'a':[1,'x']}", "['object',{'a':['list','number']}]", r#"attribute "a": element 1: a number is required"#),
        ("null", "['object',{'a':'bool'},['a']]", "null(object({a = bool}))"),
    ] {
        let result = convert(&plain(given), &ty(wanted)).map_or_else(|error| error.to_string(), |it| format!("{it:?}"));
        assert!(result.starts_with(expected), "{given} to {wanted} gave {result}");
    }
}

#[test]
fn types_decide_even_when_there_is_no_value() {
    let bools = Type::list(Type::Bool);
    for value in [Value::null(bools.clone()), Value::unknown(bools), Value::list(Type::Bool, [])] {
        assert!(convert(&value, &Type::list(Type::Number)).is_err(), "{value:?}");
    }
}

#[test]
fn an_unknown_keeps_what_is_certain() {
    let pair = Value::unknown(ty("['tuple',['number','string']]")).refine_not_null();
    let list = convert(&pair, &Type::list(Type::Dynamic)).unwrap();
    assert_eq!(format!("{list:?}"), "list(string)[unknown(string), unknown(string)]");
    let set = convert(&pair, &Type::set(Type::Dynamic)).unwrap();
    assert_eq!(*set.refinements(), Refinements { min_length: 1, max_length: Some(2), ..Refinements::not_null() });
}

#[test]
fn marks_stay_on_elements_except_in_sets_and_on_some_nulls() {
    let tuple = Value::tuple([secret(1), 2.into()]);
    let list = convert(&tuple, &Type::list(Type::String)).unwrap();
    assert_eq!(list, Value::list(Type::String, [secret("1"), "2".into()]));
    assert_eq!(convert(&tuple, &Type::set(Type::Number)).unwrap().marks(), Marks::SENSITIVE);

    let object = Value::object([("a", secret(Value::null(Type::Dynamic)))]);
    assert!(!convert(&object, &ty("['object',{'a':'string'}]")).unwrap().has_marks());
    assert!(convert(&object, &Type::map(Type::String)).unwrap().has_marks());
}

#[test]
fn types_unify_as_in_a_conditional() {
    for (types, expected) in [
        ("['number','string','bool']", "string"),
        ("['number','bool']", "none"),
        ("['number','dynamic']", "number"),
        ("[['list','bool'],'dynamic']", "any"),
        ("[['tuple',['number']],['tuple',['string']]]", "tuple([string])"),
        ("[['tuple',['number']],['tuple',[]]]", "list(number)"),
        ("[['set','string'],['list','string']]", "list(string)"),
        ("[['tuple',['number']],['set','string']]", "set(string)"),
        ("[['object',{'a':'number'}],['object',{'b':'string'}]]", "map(string)"),
        ("[['object',{'a':'string'}],['map','number']]", "map(string)"),
        ("[['object',{}],['tuple',[]]]", "none"),
    ] {
        let Type::Tuple(members) = ty(&format!("['tuple',{types}]")) else { unreachable!() };
        assert_eq!(unify(&members).map_or("none".to_owned(), |ty| ty.to_string()), expected, "{types}");
    }
}

#[test]
fn conformance_names_every_fault() {
    let given = ty("['object',{'a':['tuple',['bool']],'extra':'bool','free':'bool'}]");
    let wanted = ty("['object',{'a':['tuple',['number']],'free':'dynamic','lost':'bool'}]");
    let errors: Vec<_> = given.conformance_errors(&wanted).iter().map(ToString::to_string).collect();
    let inner = r#"attribute "a": element 0: number required, but have bool"#;
    assert_eq!(errors, [r#"unsupported attribute "extra""#, inner, r#"attribute "lost" is required"#]);
}
