//! Checks the attributes that a reference reads against the schema, so that a mistake shows before any value exists.

use terrane_diagnostic::{Diagnostic, did_you_mean};
use terrane_eval::Reference;
use terrane_model::Mode;
use terrane_syntax::Step;
use terrane_value::{Type, Value};

use super::block::Block;
use super::list::{refuse_display_name, type_of_results};

pub fn check_attributes(block: &Block, reference: &Reference) -> Result<(), Diagnostic> {
    if block.mode() == Mode::List {
        refuse_display_name(reference)?;
    }
    let results = block.listed_schema.as_deref().map(type_of_results);
    let mut ty = results.as_ref().unwrap_or(block.schema.block.ty());
    for step in reference.rest() {
        ty = follow(ty, step).map_err(|error| error.at(step.span()))?;
    }
    Ok(())
}

/// The type that one step leads to.
fn follow<'t>(ty: &'t Type, step: &Step) -> Result<&'t Type, Diagnostic> {
    let name = match step.attribute() {
        Some(name) => Some(&**name),
        None => step.key().and_then(Value::as_str),
    };
    let unsupported = |detail: String, hint: &str| Diagnostic::error("Unsupported attribute").detail(detail).hint(hint);
    match (ty, name) {
        (Type::Object(attributes), Some(name)) => attributes.get(name).ok_or_else(|| {
            let hint = did_you_mean(name, attributes.keys());
            let hint = hint.as_deref().unwrap_or("The provider's documentation lists the attributes.");
            unsupported(format!("This object has no argument, nested block or attribute named {name:?}."), hint)
        }),
        (Type::List(_), _) if step.attribute().is_some() => Err(unsupported(
            "This is a list, which has no attributes.".into(),
            &format!("Write [0]{step} or [*]{step}."),
        )),
        (Type::List(element) | Type::Map(element), _) => Ok(element),
        (Type::Set(_), _) => Err(Diagnostic::error("Cannot index a set")
            .detail("The elements of a set have no keys and no order.")
            .hint("Use a `for` expression, `one(…)` for a set of one element, or `tolist(…)`.")),
        _ if ty.is_primitive() => {
            Err(unsupported(format!("This is a {ty}, which has no parts."), &format!("Remove {step}.")))
        }
        _ => Ok(&Type::Dynamic),
    }
}
