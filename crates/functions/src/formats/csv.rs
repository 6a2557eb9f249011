//! RFC 4180, read strictly. The `csv` crate never fails on a misplaced quote, where Terraform does.

use rustc_hash::FxHashSet;
use terrane_eval::CallError;
use terrane_value::{Type, Value};

use crate::Library;
use crate::arguments::{Arguments, function, string};
use crate::unfit::Unfit;

pub fn define(library: &mut Library) {
    library.add(
        "csvdecode",
        "Reads CSV as a list of objects, whose attributes the first row names.",
        function([string("str")], Type::Dynamic, |call| {
            decode(call.text(0)).map_err(|error| CallError::argument(0, error))
        }),
    );
}

fn decode(text: &str) -> Result<Value, Unfit> {
    let text = text.strip_suffix('\r').unwrap_or(text).replace("\r\n", "\n");
    let mut rest = text.as_str();
    let line_of = |rest: &str| text[..text.len() - rest.len()].matches('\n').count() + 1;
    let names = record(&mut rest).map_err(|problem| Unfit::new(format!("in the first row, {problem}")))?;
    let names = names.ok_or("there is no first row to name the columns")?;
    let mut seen = FxHashSet::default();
    if let Some(repeated) = names.iter().find(|name| !seen.insert(*name)) {
        return Err(Unfit::new(format!("two columns are named {repeated:?}")));
    }
    let names: Vec<std::sync::Arc<str>> = names.into_iter().map(Into::into).collect();
    let mut rows = Vec::new();
    loop {
        let start = rest.trim_start_matches('\n');
        let located = |problem: &str| Unfit::new(format!("in the row at line {}, {problem}", line_of(start)));
        let Some(fields) = record(&mut rest).map_err(located)? else { break };
        if fields.len() != names.len() {
            return Err(located(&format!("there are {} fields for {} columns", fields.len(), names.len())));
        }
        rows.push(Value::object(names.iter().cloned().zip(fields.into_iter().map(Value::from))));
    }
    Ok(Value::list(Type::object(names.into_iter().map(|name| (name, Type::String))), rows))
}

/// Reads the next row that is not blank.
fn record(rest: &mut &str) -> Result<Option<Vec<String>>, &'static str> {
    *rest = rest.trim_start_matches('\n');
    if rest.is_empty() {
        return Ok(None);
    }
    let mut fields = vec![field(rest)?];
    while let Some(after) = rest.strip_prefix(',') {
        *rest = after;
        fields.push(field(rest)?);
    }
    if rest.is_empty() || rest.starts_with('\n') {
        Ok(Some(fields))
    } else {
        Err("a quote is in the middle of a field")
    }
}

fn field(rest: &mut &str) -> Result<String, &'static str> {
    if !rest.starts_with('"') {
        let plain;
        (plain, *rest) = rest.split_at(rest.find([',', '\n', '"']).unwrap_or(rest.len()));
        return Ok(plain.to_owned());
    }
    // A doubled quote looks like one quoted part straight after another.
    let mut parts = Vec::new();
    while let Some(inside) = rest.strip_prefix('"') {
        let part;
        (part, *rest) = inside.split_once('"').ok_or("a quoted field is not closed")?;
        parts.push(part);
    }
    Ok(parts.join("\""))
}
