//! `regex`, `regexall` and `replace`.

use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use regex::{Captures, Regex, RegexBuilder};
use rustc_hash::FxHashMap;
use terrane_eval::{Call, CallError};
use terrane_value::{Type, Value};

use super::re2;
use super::strings::replace_all;
use crate::Library;
use crate::arguments::{
    Arguments, CallResult, check_elements, check_string_length, computed, element_type, function, string,
};

pub fn define(library: &mut Library) {
    let parameters = || [string("pattern"), string("string")];
    library.add(
        "regex",
        "Gives the first match of a regular expression, or its groups.",
        function(parameters(), computed(match_type), regex),
    );
    library.add(
        "regexall",
        "Lists every match of a regular expression, or their groups.",
        function(parameters(), computed(|arguments| match_type(arguments).map(Type::list)), regexall),
    );
    library.add(
        "replace",
        "Replaces every occurrence of a string, or of a regular expression between slashes.",
        function([string("str"), string("substr"), string("replace")], Type::String, replace),
    );
}

struct Pattern {
    regex: Regex,
    /// The name of each group, from the first.
    groups: Vec<Option<String>>,
}

/// A pattern is typically used once for each instance, and compiling costs far more than matching.
fn compile(pattern: &str, position: usize) -> CallResult<Arc<Pattern>> {
    const MAX_CACHED: usize = 512;
    static CACHE: LazyLock<Mutex<FxHashMap<String, Arc<Pattern>>>> = LazyLock::new(Mutex::default);

    if let Some(compiled) = CACHE.lock().get(pattern) {
        return Ok(compiled.clone());
    }
    let invalid = |problem: &str| CallError::argument(position, format!("invalid regular expression: {problem}"));
    let translated = re2::translate(pattern).map_err(invalid)?;
    let regex = RegexBuilder::new(&translated.pattern).size_limit(128 << 20).build().map_err(|error| {
        // The rest of the message draws the translated pattern, which the user never wrote.
        invalid(error.to_string().lines().last().unwrap_or_default().trim_start_matches("error: "))
    })?;
    let compiled = Arc::new(Pattern { regex, groups: translated.groups });
    let mut cache = CACHE.lock();
    if cache.len() == MAX_CACHED {
        cache.clear();
    }
    cache.insert(pattern.to_owned(), compiled.clone());
    Ok(compiled)
}

impl Pattern {
    /// The matched text if there are no groups, a tuple of unnamed ones, or an object of named ones.
    fn result(&self, captures: &Captures) -> Value {
        let groups =
            captures.iter().skip(1).map(|group| group.map_or(Value::null(Type::String), |group| group.as_str().into()));
        match self.groups.first() {
            None => captures[0].into(),
            Some(None) => Value::tuple(groups),
            Some(Some(_)) => Value::object(self.groups.iter().flatten().map(String::as_str).zip(groups)),
        }
    }

    /// Appends a replacement, with `$1`, `$name` and `${name}` filled in, and `$$` as a dollar sign.
    fn expand(&self, captures: &Captures, mut template: &str, out: &mut String) -> CallResult<()> {
        while let Some((literal, after)) = template.split_once('$') {
            out.push_str(literal);
            match reference(after) {
                Some((name, rest)) => {
                    out.push_str(self.group(captures, name).unwrap_or_default());
                    template = rest;
                }
                None => {
                    out.push('$');
                    template = after.strip_prefix('$').unwrap_or(after);
                }
            }
            check_string_length(out.len())?;
        }
        out.push_str(template);
        check_string_length(out.len())
    }

    fn group<'a>(&self, captures: &Captures<'a>, name: &str) -> Option<&'a str> {
        let found = match name.parse() {
            Ok(number) if name == "0" || !name.starts_with('0') => captures.get(number),
            _ => self
                .groups
                .iter()
                .zip(1..)
                .filter(|(own, _)| own.as_deref() == Some(name))
                .find_map(|(_, at)| captures.get(at)),
        };
        found.map(|group| group.as_str())
    }
}

/// The name at the start of the text, bare or in braces, and what follows it.
fn reference(text: &str) -> Option<(&str, &str)> {
    let inside = text.strip_prefix('{').unwrap_or(text);
    let rest = inside.trim_start_matches(|character: char| character.is_alphanumeric() || character == '_');
    let name = Some(&inside[..inside.len() - rest.len()]).filter(|name| !name.is_empty())?;
    Some((name, if text.starts_with('{') { rest.strip_prefix('}')? } else { rest }))
}

fn match_type(arguments: &[Value]) -> CallResult<Type> {
    let Some(pattern) = arguments[0].as_str() else { return Ok(Type::Dynamic) };
    let groups = &compile(pattern, 0)?.groups;
    match groups.iter().flatten().count() {
        _ if groups.is_empty() => Ok(Type::String),
        0 => Ok(Type::tuple(groups.iter().map(|_| Type::String))),
        named if named == groups.len() => Ok(Type::object(groups.iter().flatten().map(|name| (&**name, Type::String)))),
        _ => Err(CallError::argument(0, "name every group or none; (?:...) groups without capturing")),
    }
}

fn regex(call: &Call) -> CallResult {
    let pattern = compile(call.text(0), 0)?;
    let captures = pattern.regex.captures(call.text(1));
    Ok(pattern.result(&captures.ok_or_else(|| CallError::general("the pattern matches no part of the string"))?))
}

fn regexall(call: &Call) -> CallResult {
    let pattern = compile(call.text(0), 0)?;
    let mut matches = Vec::new();
    for captures in pattern.regex.captures_iter(call.text(1)) {
        matches.push(pattern.result(&captures));
        check_elements(matches.len())?;
    }
    Ok(Value::list(element_type(call.return_type), matches))
}

fn replace(call: &Call) -> CallResult {
    let (text, old, new) = (call.text(0), call.text(1), call.text(2));
    let Some(pattern) = old.strip_prefix('/').and_then(|rest| rest.strip_suffix('/')) else {
        return replace_all(text, old, new);
    };
    let pattern = compile(pattern, 1)?;
    let (mut out, mut copied) = (String::new(), 0);
    for captures in pattern.regex.captures_iter(text) {
        let matched = captures.get_match();
        out.push_str(&text[copied..matched.start()]);
        pattern.expand(&captures, new, &mut out)?;
        copied = matched.end();
    }
    Ok((out + &text[copied..]).into())
}
