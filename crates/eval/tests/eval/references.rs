//! The references that an expression makes, and how a scope answers them.

use terrane_diagnostic::Diagnostic;
use terrane_eval::{Functions, Reference, Scope, Subject, evaluate, references};
use terrane_value::Value;

use crate::{Library, library, parse, run, show};

#[test]
fn a_traversal_splits_into_a_subject_and_the_rest() {
    for (text, expected) in [
        ("var.a.b[0]", "var.a|.b[0]"),
        ("aws_instance.web[0].id", "aws_instance.web[0]|.id"),
        ("resource.data.x", "data.x|"),
        ("data.a.b[\"k\"].c", "data.a.b[\"k\"]|.c"),
        ("module.m[0].out.x", "module.m[0].out|.x"),
        ("tofu.workspace", "terraform.workspace|"),
        ("self.id", "self|.id"),
        ("var", "Invalid reference"),
        ("var[\"a\"]", "Invalid reference"),
        ("data.a", "Invalid reference"),
        ("word", "Invalid reference"),
        ("count.idx", "Invalid \"count\" attribute"),
        ("a.b[1.5]", "Invalid index key"),
    ] {
        let shown = match Reference::parse(&parse(text).as_traversal().unwrap()) {
            Ok(it) => format!("{}|{}", it.subject, it.rest().iter().map(ToString::to_string).collect::<String>()),
            Err(mistake) => mistake.summary.clone(),
        };
        assert_eq!(shown, expected, "{text}");
    }
}

#[test]
fn references_include_untaken_branches_but_not_loop_variables_or_types() {
    let found = references(&parse(
        "true ? [for var in var.a : var.b[local.c]] : \"%{for x in a.b[*].c}${convert(provider::p::f(x), string)}%{endfor}\"",
    ));
    assert_eq!(found.named.iter().map(|it| it.subject.to_string()).collect::<Vec<_>>(), ["var.a", "local.c", "a.b"]);
    assert_eq!((&*found.provider_calls[0].provider, &*found.provider_calls[0].name), ("p", "f"));
    assert!(found.mistakes.is_empty());
}

struct Module(Library);

impl Scope for Module {
    fn value(&self, reference: &Reference) -> Result<Value, Diagnostic> {
        match reference.subject {
            Subject::Resource { .. } | Subject::Module { .. } => Ok(run("[{ id = 1 }, { id = 2 }]").unwrap()),
            _ => Err(Diagnostic::error("Undeclared")),
        }
    }

    fn functions(&self) -> Option<&dyn Functions> {
        Some(&self.0)
    }
}

#[test]
fn the_scope_gives_the_whole_and_its_errors_cannot_be_caught() {
    for (text, expected) in [
        ("[a.b[1].id, module.m[0].id, a.b[*].id]", "[2, 1, [1, 2]]"),
        ("try(a.b[2].id, 0)", "0"),
        ("try(var.absent, 0)", "Undeclared"),
        ("true ? 0 : word", "Invalid reference"),
    ] {
        assert_eq!(show(evaluate(&parse(text), &Module(library()))), expected, "{text}");
    }
}
