//! `yamldecode`. The grammar is libyaml's, as in Terraform; what its scalars and tags mean is decided here.

use std::sync::{Arc, LazyLock};

use regex::Regex;
use rustc_hash::FxHashMap;
use terrane_eval::{CallError, Function};
use terrane_value::{Number, Type, Value, convert, limits};

use super::events::{Event, Node, Parser, Style};
use crate::Library;
use crate::arguments::{Arguments, string};
use crate::formats::base64;
use crate::text::{Strictness, Timestamp};
use crate::unfit::Unfit;

type Read<T = Value> = Result<T, Unfit>;

const CORE_TAG: &str = "tag:yaml.org,2002:";

pub fn define(library: &mut Library) {
    library.add(
        "yamldecode",
        "Reads one YAML document as a value.",
        Function::new([string("src")], Type::Dynamic, |call| {
            decode(call.text(0)).map_err(|error| CallError::argument(0, error))
        }),
    );
}

fn decode(text: &str) -> Read {
    let mut reader = Reader { parser: Parser::new(text), anchors: FxHashMap::default(), nodes: 0 };
    reader.document().map_err(|problem| Unfit::new(format!("on line {}: {problem}", reader.parser.line + 1)))
}

struct Reader<'a> {
    parser: Parser<'a>,
    /// Each anchor's value and how many nodes are in it, or `None` while it is still being read.
    anchors: FxHashMap<String, Option<(Value, usize)>>,
    /// Nodes so far, with aliases counted in full: a small document can stand for an enormous value.
    nodes: usize,
}

impl Reader<'_> {
    fn document(&mut self) -> Read {
        self.parser.next()?;
        match self.parser.next()? {
            Event::DocumentStart { minor_version: Some(2..) } => {
                return Err(Unfit::new("only YAML 1.1 can be asked for with %YAML"));
            }
            Event::DocumentStart { .. } => {}
            _ => return Err(Unfit::new("there is no document")),
        }
        let value = self.node(0)?.ok_or("there is no document")?;
        self.parser.next()?;
        match self.parser.next()? {
            Event::StreamEnd => Ok(value),
            _ => Err(Unfit::new("a second document begins; split the text at \"---\" and decode each part")),
        }
    }

    /// The next value, or `None` at the end of the container that it would be in.
    fn node(&mut self, depth: usize) -> Read<Option<Value>> {
        let (anchor, tag, node) = match self.parser.next()? {
            Event::Alias(name) => return self.alias(&name).map(Some),
            Event::Node { anchor, tag, node } => (anchor, tag, node),
            _ => return Ok(None),
        };
        limits::check_depth(depth).map_err(Unfit::new)?;
        self.anchors.extend(anchor.clone().map(|name| (name, None)));
        let nodes_before = self.nodes;
        self.nodes += 1;
        let value = match node {
            Node::Scalar(text, style) => scalar(&text, tag.as_deref(), style)?,
            Node::Sequence => expect_tag(tag.as_deref(), "seq").and_then(|()| self.sequence(depth))?,
            Node::Mapping => expect_tag(tag.as_deref(), "map").and_then(|()| self.mapping(depth))?,
        };
        value.check_limits().map_err(Unfit::new)?;
        self.anchors.extend(anchor.map(|name| (name, Some((value.clone(), self.nodes - nodes_before)))));
        Ok(Some(value))
    }

    fn alias(&mut self, name: &str) -> Read {
        let anchor = self.anchors.get(name).ok_or_else(|| Unfit::new(format!("there is no anchor named {name:?}")))?;
        let (value, nodes) =
            anchor.clone().ok_or_else(|| Unfit::new(format!("the anchor {name:?} refers to itself")))?;
        self.nodes += nodes;
        limits::check_elements(self.nodes).map_err(Unfit::new)?;
        Ok(value)
    }

    fn sequence(&mut self, depth: usize) -> Read {
        Ok(Value::tuple(std::iter::from_fn(|| self.node(depth + 1).transpose()).collect::<Read<Vec<_>>>()?))
    }

    fn mapping(&mut self, depth: usize) -> Read {
        let mut entries: Vec<(Arc<str>, Value)> = Vec::new();
        while let Some(key) = self.node(depth + 1)? {
            let key = convert(&key, &Type::String).ok().and_then(|key| key.as_shared_str().cloned());
            let key = key.ok_or("a key must be a string, a number or a bool")?;
            let value = self.node(depth + 1)?.ok_or("a key has no value")?;
            if &*key == "<<" {
                // Of several mappings, the first that has a key wins.
                for mapping in value.elements().unwrap_or(std::slice::from_ref(&value)).iter().rev() {
                    entries.extend_from_slice(mapping.entries().ok_or("<< can only merge mappings")?.as_slice());
                }
            } else {
                entries.push((key, value));
            }
        }
        Ok(Value::object(entries))
    }
}

fn unsupported_tag(tag: &str) -> Unfit {
    Unfit::new(format!("the tag {} is not supported here", tag.replace(CORE_TAG, "!!")))
}

fn expect_tag(tag: Option<&str>, expected: &str) -> Read<()> {
    match tag {
        Some(tag) if tag.strip_prefix(CORE_TAG) != Some(expected) => Err(unsupported_tag(tag)),
        _ => Ok(()),
    }
}

fn scalar(text: &str, tag: Option<&str>, style: Style) -> Read {
    let name = match tag.map(|tag| (tag, tag.strip_prefix(CORE_TAG))) {
        None => "",
        // Terraform refuses this tag, which tools such as yq write before each merge key.
        Some((_, Some("merge"))) if text == "<<" => "str",
        Some((_, Some(name @ ("str" | "binary" | "bool" | "int" | "float" | "null" | "timestamp")))) => name,
        Some((tag, _)) => return Err(unsupported_tag(tag)),
    };
    match name {
        "binary" => return base64::decode(text).map(|_| text.into()),
        "str" => return Ok(text.into()),
        _ if style == Style::Quoted => return Ok(text.into()),
        _ => {}
    }
    let is_block = style == Style::Block;
    let time = || if matches!(name, "" | "timestamp") { timestamp(text) } else { None };
    match (keyword(text).map(Ok).or_else(|| number(text)).or_else(|| time().map(Ok)), name) {
        (_, "") if is_block => Ok(text.into()),
        (Some(value), _) => value,
        (None, "") => Ok(text.into()),
        (None, "null") => Ok(Value::null(Type::Dynamic)),
        (None, _) => Err(Unfit::new(format!("the value is not a valid !!{name}"))),
    }
}

fn keyword(text: &str) -> Option<Value> {
    Some(match text {
        "y" | "Y" | "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => true.into(),
        "n" | "N" | "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => false.into(),
        "" | "~" | "null" | "Null" | "NULL" => Value::null(Type::Dynamic),
        ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => Number::INFINITY.into(),
        "-.inf" | "-.Inf" | "-.INF" => Number::NEGATIVE_INFINITY.into(),
        _ => return None,
    })
}

fn number(text: &str) -> Option<Read> {
    if matches!(text, ".nan" | ".NaN" | ".NAN") {
        return Some(Err(Unfit::new("NaN is not a number that the language has")));
    }
    for (prefix, radix) in [("0x", 16), ("0o", 8)] {
        if let Some(digits) =
            text.strip_prefix(prefix).filter(|rest| !rest.is_empty() && rest.chars().all(|c| c.is_digit(radix)))
        {
            return Some(
                u64::from_str_radix(digits, radix)
                    .map(Value::from)
                    .map_err(|_| Unfit::new(format!("a {prefix} number is over 64 bits"))),
            );
        }
    }
    let is_decimal = text.bytes().all(|byte| byte.is_ascii_digit() || b"+-.eE".contains(&byte));
    match is_decimal.then(|| Number::parse(text))? {
        Err(terrane_value::NumberError::Syntax) => None,
        parsed => Some(parsed.map(Value::from).map_err(Unfit::new)),
    }
}

/// Dates and times become RFC 3339 strings.
fn timestamp(text: &str) -> Option<Value> {
    static LAYOUT: LazyLock<Regex> = LazyLock::new(|| {
        let time = r"(?:([Tt]| +)(\d\d?):(\d\d?):(\d\d?)(?:[.,]\d+)?(Z|[-+]\d\d:\d\d)?)?";
        Regex::new(&format!(r"(?-u)^(\d{{4}})-(\d\d?)-(\d\d?){time}$")).expect("the pattern is valid")
    });
    let parts = (text.as_bytes().get(4) == Some(&b'-')).then(|| LAYOUT.captures(text))??;
    let part = |group: usize| parts.get(group).map_or("", |part| part.as_str());
    // A time after a T needs a zone, and one after a space must not have any.
    if part(4).trim().is_empty() != part(8).is_empty() {
        return None;
    }
    let [year, month, day, hour, minute, second] = [1, 2, 3, 5, 6, 7].map(part);
    let zone = if part(8).is_empty() { "Z" } else { part(8) };
    let full = format!("{year}-{month:0>2}-{day:0>2}T{hour:0>2}:{minute:0>2}:{second:0>2}{zone}");
    Some(Timestamp::parse(&full, Strictness::Lenient).ok()?.to_string().into())
}
