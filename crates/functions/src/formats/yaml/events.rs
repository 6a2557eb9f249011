//! A safe view of libyaml's parser.
//!
//! This is `unsafe` because only libyaml accepts exactly the documents that Terraform does, and its safe port panics
//! on ordinary ones, such as a block scalar with no final line break.

use std::ffi::{CStr, c_char};
use std::marker::PhantomData;
use std::mem::MaybeUninit;

use libyaml_rs as yaml;

use crate::unfit::Unfit;

pub enum Event {
    DocumentStart {
        minor_version: Option<i32>,
    },
    Alias(String),
    Node {
        anchor: Option<String>,
        tag: Option<String>,
        node: Node,
    },
    StreamEnd,
    /// The start of the stream, or the end of a document or container.
    Boundary,
}

pub enum Node {
    Scalar(String, Style),
    Sequence,
    Mapping,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    Plain,
    Quoted,
    Block,
}

pub struct Parser<'a> {
    /// From a `Box`. The parser points to itself, so it must neither move nor be uniquely borrowed.
    raw: *mut yaml::yaml_parser_t,
    input: PhantomData<&'a str>,
    /// Where the last event or error is, from zero.
    pub line: u64,
}

impl<'a> Parser<'a> {
    pub fn new(input: &'a str) -> Self {
        let raw = Box::into_raw(Box::<yaml::yaml_parser_t>::new_uninit()).cast();
        // SAFETY: `raw` has room for a parser, whose initialisation cannot fail, and `input` outlives it.
        unsafe {
            _ = yaml::yaml_parser_initialize(raw);
            yaml::yaml_parser_set_input_string(raw, input.as_ptr(), input.len() as u64);
        }
        Self { raw, input: PhantomData, line: 0 }
    }

    pub fn next(&mut self) -> Result<Event, Unfit> {
        let mut event = MaybeUninit::uninit();
        // SAFETY: the parser is initialised. Success fills in the event, which is copied before it is deleted.
        unsafe {
            if !yaml::yaml_parser_parse(self.raw, event.as_mut_ptr()).ok {
                let parser = &*self.raw;
                self.line = parser.problem_mark.line.max(self.line);
                return Err(Unfit::new(copy_text(parser.problem.cast()).unwrap_or_default()));
            }
            self.line = event.assume_init_ref().start_mark.line;
            let copy = copy_event(event.assume_init_ref());
            yaml::yaml_event_delete(event.as_mut_ptr());
            Ok(copy)
        }
    }
}

impl Drop for Parser<'_> {
    fn drop(&mut self) {
        // SAFETY: `new` initialised the parser in a box, and nothing uses it after this.
        unsafe {
            yaml::yaml_parser_delete(self.raw);
            drop(Box::from_raw(self.raw.cast::<MaybeUninit<yaml::yaml_parser_t>>()));
        }
    }
}

/// # Safety
///
/// The pointer must be null, or lead to a string that ends with a zero byte.
unsafe fn copy_text(text: *const c_char) -> Option<String> {
    // SAFETY: as the caller promises.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned())
}

/// # Safety
///
/// The event must come from the parser, and not be deleted yet.
unsafe fn copy_event(event: &yaml::yaml_event_t) -> Event {
    let data = &event.data;
    // SAFETY: the type says which member of the union is set, and libyaml keeps its pointers null or valid.
    unsafe {
        let (anchor, tag, node) = match event.type_ {
            yaml::YAML_SCALAR_EVENT => {
                let bytes = std::slice::from_raw_parts(data.scalar.value, data.scalar.length as usize);
                let style = match data.scalar.style {
                    yaml::YAML_SINGLE_QUOTED_SCALAR_STYLE | yaml::YAML_DOUBLE_QUOTED_SCALAR_STYLE => Style::Quoted,
                    yaml::YAML_LITERAL_SCALAR_STYLE | yaml::YAML_FOLDED_SCALAR_STYLE => Style::Block,
                    _ => Style::Plain,
                };
                (data.scalar.anchor, data.scalar.tag, Node::Scalar(String::from_utf8_lossy(bytes).into_owned(), style))
            }
            yaml::YAML_SEQUENCE_START_EVENT => (data.sequence_start.anchor, data.sequence_start.tag, Node::Sequence),
            yaml::YAML_MAPPING_START_EVENT => (data.mapping_start.anchor, data.mapping_start.tag, Node::Mapping),
            yaml::YAML_ALIAS_EVENT => return Event::Alias(copy_text(data.alias.anchor.cast()).unwrap_or_default()),
            yaml::YAML_DOCUMENT_START_EVENT => {
                let version = data.document_start.version_directive.as_ref();
                return Event::DocumentStart { minor_version: version.map(|version| version.minor) };
            }
            yaml::YAML_STREAM_END_EVENT => return Event::StreamEnd,
            _ => return Event::Boundary,
        };
        Event::Node { anchor: copy_text(anchor.cast()), tag: copy_text(tag.cast()), node }
    }
}
