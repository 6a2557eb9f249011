//! The line of an error that says in which instance of a module it arose, and where that is called.

use terrane_diagnostic::{InModule, counted};

/// Tools take `on FILE line N` for the place of the error itself, so a call is spelt otherwise.
pub fn line(InModule { instance, others, calls }: &InModule) -> String {
    let mut out = format!("  in {instance}");
    for (depth, call) in calls.iter().enumerate() {
        let link = if depth == 0 { "called at" } else { "from" };
        put!(out, ", {link} {}:{}", call.source().name(), call.start().line);
    }
    if *others > 0 {
        put!(out, " (and in {})", counted(*others, "more instance"));
    }
    out + ",\n"
}
