//! OpenTofu's `language` block.

use terrane_diagnostic::Diagnostic;
use terrane_syntax::{Block, BodySchema};

use super::Decoder;

const LANGUAGE: BodySchema =
    BodySchema { required: &[], optional: &["edition", "experiments"], blocks: &[("compatible_with", &[])] };

const COMPATIBLE_WITH: BodySchema = BodySchema { optional: &["opentofu"], ..BodySchema::EMPTY };

impl Decoder<'_> {
    pub(super) fn language(&mut self, block: &Block) {
        let content = block.body.content(&LANGUAGE, self.sink);
        if let Some(edition) = content.expression("edition") {
            self.keyword(edition, "edition", &[(&["tofu2024"], ())]);
        }
        if let Some(experiment) = self.list(&content, "experiments").first() {
            self.report(
                Diagnostic::error("Module uses experimental features")
                    .at(experiment.span())
                    .detail("Terrane has none of OpenTofu's experiments.")
                    .hint("Remove this argument."),
            );
        }
        if let Some(compatible_with) = self.single(&content, "compatible_with") {
            // Every other argument is meant for other software.
            let (content, _) = compatible_with.body.partial_content(&COMPATIBLE_WITH, self.sink);
            let versions = content.expression("opentofu").and_then(|it| self.required_version(it));
            self.module.opentofu_versions.extend(versions);
        }
    }
}
