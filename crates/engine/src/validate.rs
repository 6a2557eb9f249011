//! Checks a configuration by itself.

use terrane_diagnostic::Sink;
use terrane_model::State;

use crate::context::Context;
use crate::messages::report_tidily;
use crate::validation::validated_graph;

/// Needs no variables, no state and no configured provider. All that it finds goes to `sink`.
pub fn validate(context: &Context, sink: &Sink) {
    report_tidily(sink, |sink| _ = validated_graph(context, &State::default(), sink));
}
