//! `.tfquery.hcl` and `.tfquery.json` files. What they declare joins the root module, and shares its names.

use std::sync::Arc;

use terrane_diagnostic::{Diagnostic, OrReport, Sink, Source};
use terrane_environment::Environment;
use terrane_model::Mode;
use terrane_syntax::{Block, Body, BodySchema, Content, parse_file};

use super::{Decoder, TYPE_AND_NAME, reporting_by_line};
use crate::files::{query_files, read_sources, unreadable_folder};
use crate::{ListSettings, Module};

const QUERY_FILE: BodySchema = BodySchema {
    blocks: &[("list", TYPE_AND_NAME), ("provider", &["name"]), ("variable", &["name"]), ("locals", &[])],
    ..BodySchema::EMPTY
};

const LISTS: BodySchema = BodySchema { blocks: &[("list", TYPE_AND_NAME)], ..BodySchema::EMPTY };

impl Module {
    /// Adds the query files in the module's folder. They are not among its `sources`, since no plan depends on them.
    pub fn load_queries(self, environment: &Environment, sink: &Sink) -> Module {
        let paths = query_files(environment, &self.folder).map_err(|error| unreadable_folder(&self.folder, &error));
        let paths = paths.or_report(sink).unwrap_or_default();
        self.with_queries(&read_sources(environment, &paths, sink), sink)
    }

    /// Like `load_queries`, from texts that are named as files are.
    pub fn with_queries(self, sources: &[Arc<Source>], sink: &Sink) -> Module {
        reporting_by_line(sink, |sink| {
            let mut decoder = Decoder::new(self, sink);
            for source in sources {
                decoder.query_file(parse_file(source, sink).content(&QUERY_FILE, sink).blocks);
            }
            decoder.module
        })
    }
}

impl Decoder<'_> {
    fn query_file(&mut self, blocks: Vec<Block>) {
        let (lists, others): (Vec<_>, _) = blocks.into_iter().partition(|block| &*block.type_name.value == "list");
        self.file(others);
        for block in &lists {
            self.resource(block, Mode::List, None);
        }
    }
}

/// Refuses the lists in an ordinary file, and gives the rest of it.
pub(super) fn without_lists(file: &Body, sink: &Sink) -> Body {
    let (lists, rest) = file.partial_content(&LISTS, sink);
    for block in lists.blocks {
        sink.report(
            Diagnostic::error("Unsupported block type")
                .at(&block.type_name.span)
                .detail("Only a query file can hold a list block.")
                .hint("Move it to a file beside the root module whose name ends in .tfquery.hcl."),
        );
    }
    rest
}

pub(super) fn list_settings(content: &Content) -> ListSettings {
    ListSettings {
        include_resource: content.expression("include_resource").cloned(),
        limit: content.expression("limit").cloned(),
        has_config: content.blocks_of("config").next().is_some(),
    }
}
