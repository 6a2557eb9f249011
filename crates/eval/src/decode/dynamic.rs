//! The parts of a `dynamic` block.

use std::sync::Arc;

use terrane_diagnostic::{Diagnostic, OrReport, Sink};
use terrane_syntax::{Block, Body, BodySchema, Expression};

pub(super) struct Dynamic {
    pub for_each: Expression,
    pub iterator: Arc<str>,
    /// The one label of a block in a map of blocks.
    pub label: Option<Expression>,
    pub content: Body,
}

impl Dynamic {
    /// What can be made of the block, even with mistakes, so that the mistakes in its content are found too.
    pub fn read(block: &Block, is_labelled: bool, sink: &Sink) -> Option<Dynamic> {
        let required: &[&str] = if is_labelled { &["for_each", "labels"] } else { &["for_each"] };
        let schema = BodySchema { required, optional: &["iterator"], blocks: &[("content", &[])] };
        let parts = block.body.content(&schema, sink);

        let iterator = match parts.expression("iterator") {
            None => Ok(block.generated_type().into()),
            Some(name) => name.as_keyword().ok_or_else(|| {
                Diagnostic::error("Invalid dynamic iterator name")
                    .at(name.span())
                    .detail("The iterator is one bare word.")
                    .hint("Remove any quotes.")
            }),
        };
        let content = match parts.blocks.as_slice() {
            [content] => Ok(content.body.clone()),
            all => Err(Diagnostic::error("Invalid dynamic block")
                .at(&all.get(1).map_or_else(|| block.body.missing_item_span(), Block::header))
                .detail("A dynamic block holds exactly one content block.")
                .hint("Put the arguments of the generated blocks in content { … }.")),
        };
        let label = parts.expression("labels").map(|labels| match labels.as_list()? {
            [label] => Ok(label.clone()),
            _ => Err(Diagnostic::error("Wrong number of dynamic block labels")
                .at(labels.span())
                .detail("Blocks of this type have one label.")
                .hint("Write labels = [KEY].")),
        });
        let iterator = iterator.or_report(sink).ok();
        let content = content.or_report(sink).ok();
        let label = label.transpose().or_report(sink).ok();
        let for_each = parts.expression("for_each")?.clone();
        Some(Dynamic { for_each, iterator: iterator?, label: label?, content: content? })
    }
}
