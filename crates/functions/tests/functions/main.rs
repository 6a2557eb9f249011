//! Tables of expressions and their results. Outside `library`, every row has been checked against Terraform 1.15.5.

mod collections;
mod files;
mod formats;
mod library;
mod numbers;
mod text;
mod unknowns;

use terrane_diagnostic::{Errors, Source};
use terrane_environment::Environment;
use terrane_eval::{PlainScope, evaluate};
use terrane_functions::{Context, Library};
use terrane_syntax::parse_expression;
use terrane_value::{Marks, Type, Value};

const FILES: [(&str, &str); 4] =
    [("a.txt", "größe\r\n"), ("é.txt", ""), ("lone.tftpl", "${a}"), ("deep/loop.tftpl", "")];

fn locals() -> Value {
    let unknowns = [
        ("any", Type::Dynamic),
        ("text", Type::String),
        ("number", Type::Number),
        ("bool", Type::Bool),
        ("list", Type::list(Type::String)),
        ("numbers", Type::list(Type::Number)),
        ("tuple", Type::tuple([Type::String, Type::Number])),
        ("object", Type::object([("a", Type::String), ("b", Type::Number)])),
    ];
    Value::object(unknowns.map(|(name, ty)| (name, Value::unknown(ty))).into_iter().chain([("lone", "${a}".into())]))
}

fn context() -> Context {
    Context::new(&Environment::isolated("/".as_ref()))
}

fn run(context: &Context, text: &str) -> Result<Value, Errors> {
    let library = Library::new(context.clone());
    let session = Value::object([("session", Value::from("brief").with_marks(Marks::EPHEMERAL))]);
    let variables = [("local".into(), locals()), ("var".into(), session)].into();
    let expression = parse_expression(&Source::new("test", text)).unwrap();
    evaluate(&expression, &PlainScope { variables, functions: Some(&library) })
}

/// The result without its refinements, which rows bring out by comparing.
fn describe(value: &Value) -> String {
    let plain = value.transform(&mut |_, part| {
        if part.is_unknown() { Value::unknown(part.ty().clone()).with_marks(part.marks()) } else { part }
    });
    format!("{plain:?}")
}

fn check_in(context: &Context, rows: &[(&str, &str)]) {
    for (text, expected) in rows {
        assert_eq!(run(context, text).map_or("error".to_owned(), |value| describe(&value)), *expected, "{text}");
    }
}

fn check(rows: &[(&str, &str)]) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir_all(folder.path().join("data/deep")).unwrap();
    for (name, text) in FILES {
        std::fs::write(folder.path().join("data").join(name), text).unwrap();
    }
    check_in(&Context::new(&Environment::isolated(folder.path()).with_home("/home/tester".as_ref())), rows);
}
