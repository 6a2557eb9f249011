//! Refuses an import into a module that does not declare its target.

use std::fmt::Display;

use terrane_config::Config;
use terrane_diagnostic::{Diagnostic, Sink, did_you_mean};

/// A target in the root module is left to the plan, which may be asked to generate it.
pub fn check_imports_into_modules(config: &Config, sink: &Sink) {
    for (node, import) in config.nodes().flat_map(|node| node.module.imports.iter().map(move |it| (node, it))) {
        let target = import.to.block_from(&node.path);
        if target.module.is_root() || config.resource(&target).is_some() {
            continue;
        }
        let hint = match config.module(&target.module) {
            Some(module) => {
                did_you_mean(&target.resource.to_string(), module.resources.keys().map(ToString::to_string))
                    .unwrap_or_else(|| {
                        "Add its resource block to that module: only the root's can be generated.".into()
                    })
            }
            None => did_you_mean(&target.module.to_string(), config.nodes().map(|node| node.path.to_string()))
                .unwrap_or_else(|| format!("Nothing calls {}. Add the call, or correct the address.", target.module)),
        };
        sink.report(no_import_target(&target).at(&import.to.span).hint(hint));
    }
}

pub fn no_import_target(address: &dyn Display) -> Diagnostic {
    Diagnostic::error("Configuration for import target does not exist")
        .detail(format!("The configuration does not declare {address}."))
}
