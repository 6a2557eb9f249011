//! Puts the blocks of one type together into the value that the provider expects.

use std::collections::BTreeMap;
use std::sync::Arc;

use terrane_diagnostic::Diagnostic;
use terrane_model::schema::{NestedBlock, Nesting};
use terrane_syntax::Body;
use terrane_value::{Type, Value, ValueError, convert, unify};

/// One written or generated block.
pub(super) struct Decoded {
    pub value: Value,
    pub label: Arc<str>,
    pub body: Body,
    /// It stands for any number of blocks, since a `dynamic` around it has an unknown `for_each`.
    pub is_placeholder: bool,
}

pub(super) fn gather(
    name: &str,
    schema: &NestedBlock,
    blocks: Vec<Decoded>,
    parent: &Body,
) -> Result<Value, Diagnostic> {
    let is_single = matches!(schema.nesting, Nesting::Single | Nesting::Group);
    if !is_single && blocks.iter().any(|block| block.is_placeholder) {
        return Ok(Value::unknown(schema.ty()));
    }
    match schema.nesting {
        Nesting::Single => check_count(name, &blocks, schema.min_items.min(1), 1, parent)?,
        Nesting::Group => check_count(name, &blocks, 0, 1, parent)?,
        Nesting::List | Nesting::Set => check_count(name, &blocks, schema.min_items, schema.max_items, parent)?,
        Nesting::Map => check_labels(name, &blocks)?,
    }
    let Some(first) = blocks.first() else { return Ok(schema.empty_value()) };
    if is_single {
        return Ok(first.value.clone());
    }
    let element = schema.block.ty();
    let entries = blocks.into_iter().map(|block| (block.label, block.value));
    Ok(match (schema.nesting, schema.is_irregular()) {
        (Nesting::Map, true) => Value::object(entries),
        (Nesting::Map, false) => Value::map(element.clone(), entries),
        (Nesting::List, true) => Value::tuple(entries.map(|(_, value)| value)),
        (Nesting::List, false) => Value::list(element.clone(), entries.map(|(_, value)| value)),
        _ if element.has_dynamic() => unified_set(entries.map(|(_, value)| value).collect()).map_err(|_| {
            Diagnostic::error(format!("Inconsistent argument types in {name} blocks"))
                .at(&parent.missing_item_span())
                .detail("An argument must have the same type in all of these blocks.")
                .hint("Convert the values to one type.")
        })?,
        _ => Value::set(element.clone(), entries.map(|(_, value)| value)),
    })
}

fn unified_set(elements: Vec<Value>) -> Result<Value, ValueError> {
    let types: Vec<Type> = elements.iter().map(|element| element.ty().clone()).collect();
    let ty = unify(&types).unwrap_or(Type::Dynamic);
    Value::try_set(&ty, elements.iter().map(|element| convert(element, &ty)).collect::<Result<_, _>>()?)
}

/// A `most` of zero means no limit.
fn check_count(name: &str, blocks: &[Decoded], least: u64, most: u64, parent: &Body) -> Result<(), Diagnostic> {
    if (blocks.len() as u64) < least {
        return Err(Diagnostic::error(format!("Insufficient {name} blocks"))
            .at(&parent.missing_item_span())
            .detail(format!("At least {least} must be given, but there are {}.", blocks.len()))
            .hint(format!("Add {name} {{ … }}.")));
    }
    match blocks.get(most as usize) {
        Some(extra) if most > 0 => Err(Diagnostic::error(format!("Too many {name} blocks"))
            .at(&extra.body.missing_item_span())
            .detail(format!("At most {most} may be given, but there are {}.", blocks.len()))
            .hint("Merge them, or remove those that are not needed.")),
        _ => Ok(()),
    }
}

fn check_labels(name: &str, blocks: &[Decoded]) -> Result<(), Diagnostic> {
    let mut seen = BTreeMap::new();
    for block in blocks {
        if let Some(earlier) = seen.insert(&block.label, &block.body) {
            return Err(Diagnostic::error(format!("Duplicate {name} block"))
                .at(&block.body.missing_item_span())
                .detail(format!("The block at {} has the same label.", earlier.span()))
                .hint("Give each a label of its own."));
        }
    }
    Ok(())
}
