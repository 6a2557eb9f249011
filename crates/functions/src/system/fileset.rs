//! `fileset`. Patterns become regular expressions here, because glob crates match `?` and `[…]` against bytes rather
//! than characters, or lack `{a,b}`.

use std::path::Path;
use std::sync::Arc;

use regex::Regex;
use terrane_diagnostic::{Diagnostic, bullets};
use terrane_eval::{Call, CallError};
use terrane_os::paths::{PATHS, portable};
use terrane_value::{Type, Value};
use walkdir::WalkDir;

use super::add_reader;
use crate::arguments::{Arguments, CallResult, string};
use crate::{Context, Library};

pub fn define(library: &mut Library, context: &Arc<Context>) {
    let signature = (vec![string("path"), string("pattern")], Type::set(Type::String));
    add_reader(
        library,
        context,
        ("fileset", "Lists the files under a folder that match a pattern."),
        signature,
        fileset,
    );
}

fn fileset(context: &Context, call: &Call) -> CallResult {
    let folder = PATHS.clean(call.text(0));
    let pattern = PATHS.clean(&format!("{folder}/{}", call.text(1)));
    // Only the folders from the first wildcard on need to be searched.
    let plain = &pattern[..pattern.find(['*', '?', '[', '{', '\\']).unwrap_or(pattern.len())];
    let (start, wild) = pattern.split_at(plain.rfind('/').map_or(0, |slash| slash + 1));
    let matcher =
        compile(wild).ok_or_else(|| CallError::argument(1, "the pattern has an unclosed or empty [ ] or { }"))?;
    let depth = if wild.contains("**") { usize::MAX } else { wild.split('/').count() };

    let root = context.environment.locate(PATHS.clean(start));
    let mut found = Vec::new();
    let mut dangling = Vec::new();
    for entry in WalkDir::new(&root).follow_links(true).min_depth(1).max_depth(depth) {
        let (path, list) = match &entry {
            Ok(entry) if entry.file_type().is_file() => (entry.path(), &mut found),
            Err(error) if let Some(link) = error.path().filter(|path| error.depth() > 0 && dangles(path)) => {
                (link, &mut dangling)
            }
            // Like Terraform, this passes over folders that it cannot read.
            _ => continue,
        };
        let below = portable(path.strip_prefix(&root).unwrap_or(path));
        if matcher.is_match(&below) {
            list.push(relative(&folder, &format!("{start}{below}")));
        }
    }
    // Terraform skips them too if the pattern ends like this.
    let takes_everything = wild.rsplit('/').next() == Some("**");
    if let Some(witness) = &context.witness
        && !dangling.is_empty()
        && !takes_everything
    {
        witness.advise(skipped_links(call, dangling));
    }
    Ok(Value::set(Type::String, found.into_iter().map(Value::from)))
}

fn dangles(path: &Path) -> bool {
    path.is_symlink() && !path.exists()
}

fn skipped_links(call: &Call, mut links: Vec<String>) -> Diagnostic {
    links.sort();
    let list = if call.marks.is_empty() { bullets(links, 5) } else { String::new() };
    let advice = Diagnostic::advice("fileset skipped a link that leads nowhere")
        .detail(format!("In Terraform this call fails. Here it gives the files that do exist.{list}"))
        .hint("Repair or delete the link, or narrow the pattern.");
    match call.expression(0) {
        Some(path) => advice.at(path.span()),
        None => advice,
    }
}

/// The way from one clean path to another.
fn relative(from: &str, to: &str) -> String {
    let [from, to] =
        [from, to].map(|path| path.split('/').filter(|part| !matches!(*part, "" | ".")).collect::<Vec<_>>());
    let shared = from.iter().zip(&to).take_while(|(a, b)| a == b).count();
    PATHS.clean(&[&vec![".."; from.len() - shared], &to[shared..]].concat().join("/"))
}

fn compile(pattern: &str) -> Option<Regex> {
    let mut out = String::from("(?s)^");
    let (mut rest, mut open_braces) = (pattern, 0);
    while let Some(character) = rest.chars().next() {
        let starts_part = rest.len() == pattern.len() || pattern[..pattern.len() - rest.len()].ends_with('/');
        if starts_part && (rest == "**" || rest.starts_with("**/")) {
            out.push_str(if rest == "**" { ".*" } else { "(?:.*/)?" });
            rest = rest.get(3..).unwrap_or_default();
            continue;
        }
        let mut characters = rest[character.len_utf8()..].chars();
        match character {
            '*' => out.push_str("[^/]*"),
            '?' => out.push_str("[^/]"),
            '[' => push_class(&mut out, &mut characters)?,
            '{' => {
                open_braces += 1;
                out.push_str("(?:");
            }
            ',' if open_braces > 0 => out.push('|'),
            '}' if open_braces > 0 => {
                open_braces -= 1;
                out.push(')');
            }
            '\\' => push_literal(&mut out, characters.next()?),
            _ => push_literal(&mut out, character),
        }
        rest = characters.as_str();
    }
    Regex::new(&(out + "$")).ok()
}

fn push_literal(out: &mut String, character: char) {
    out.push_str(&regex::escape(character.encode_utf8(&mut [0; 4])));
}

fn push_class(out: &mut String, characters: &mut std::str::Chars) -> Option<()> {
    out.push_str("[[^/]&&[");
    let start = out.len();
    loop {
        match characters.next()? {
            ']' if out.len() == start => return None,
            ']' => break,
            '^' if out.len() == start => out.push('^'),
            '-' => out.push('-'),
            '\\' => push_literal(out, characters.next()?),
            character => push_literal(out, character),
        }
    }
    out.push_str("]]");
    Some(())
}
