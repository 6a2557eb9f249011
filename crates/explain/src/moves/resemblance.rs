//! What the values of two objects have in common, as far as that can be told without their provider.

use std::collections::HashSet;
use std::hash::{BuildHasherDefault, DefaultHasher};

use terrane_model::Name;
use terrane_value::{Path, PathStep, Value};

/// A string, a number or `true`, with the argument that is it or holds it at any depth. It has no marks.
pub type Part = (Name, Value);

/// Their order is the same in every run, and so is what is suggested.
pub type Parts = HashSet<Part, BuildHasherDefault<DefaultHasher>>;

/// Empty strings, zeros and `false` are left out, since the old SDK stores those for what is not set.
pub fn parts_of(object: &Value) -> Parts {
    let mut parts = Parts::default();
    for (name, value) in object.entries().into_iter().flatten() {
        value.walk(&mut |_, part| {
            let is_blank = part.as_str() == Some("") || part.as_bool() == Some(false) || part.as_i64() == Some(0);
            if part.ty().is_primitive() && !part.is_null() && !part.is_unknown() && !is_blank {
                parts.insert((name.clone(), part.unmark().0));
            }
            true
        });
    }
    parts
}

/// A string that could name or describe an object. A JSON document does neither, and providers rewrite those.
pub fn as_wording(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty() && !text.trim_start().starts_with(['{', '[']))
}

/// Whether `wanted` has other words than the object for an argument, or for a `name` inside one, such as a tag.
pub fn rewords(object: &Value, wanted: &Value) -> bool {
    let mut found = false;
    object.walk(&mut |path, value| {
        let is_name = path.last().and_then(PathStep::name).is_some_and(|name| name.eq_ignore_ascii_case("name"));
        if (path.len() == 1 || is_name)
            && let Some(old) = as_wording(value)
            && let Some(other) = wanted.get_path(path)
        {
            found |= as_wording(&other).is_some_and(|new| new != old);
        }
        !found
    });
    found
}

/// The argument that a path leads into. The rest of a path may hold the keys of a secret.
pub fn argument_of(path: &Path) -> Option<&str> {
    path.first()?.name()
}
