//! The causes of a change, as a tree with a verdict below it.

use terrane_explain::{Cause, Certainty};

use crate::{Paint, Style};

pub fn why(answers: &[Cause], style: Style) -> String {
    let answer = |cause: &Cause| {
        let mut out = format!("{}\n", sentence(cause, style));
        write_branches(&mut out, cause, "", style);
        write_verdict(&mut out, cause, style);
        out
    };
    answers.iter().map(answer).collect::<Vec<_>>().join("\n")
}

fn write_branches(out: &mut String, trunk: &Cause, margin: &str, style: Style) {
    for (at, cause) in trunk.causes.iter().enumerate() {
        let (fork, below) = if at + 1 == trunk.causes.len() { ("└─ ", "   ") } else { ("├─ ", "│  ") };
        put!(out, "{}{}\n", style.paint(Paint::Faint, format_args!("{margin}{fork}")), sentence(cause, style));
        write_branches(out, cause, &format!("{margin}{below}"), style);
    }
}

fn write_verdict(out: &mut String, answer: &Cause, style: Style) {
    if answer.causes.is_empty() {
        return;
    }
    let headings = [
        (Certainty::Certain, "Root cause:"),
        (Certainty::Possible, "The state keeps no earlier inputs. What changed is among these, or on the way:"),
    ];
    for (certainty, heading) in headings {
        for (at, root) in answer.roots(certainty).into_iter().enumerate() {
            if at == 0 {
                put!(out, "\n{}\n", style.paint(Paint::Note, heading));
            }
            put!(out, "  {}\n", sentence(root, style));
        }
    }
}

fn sentence(cause: &Cause, style: Style) -> String {
    let mut out = format!("{} {}", style.paint(Paint::Bold, &cause.subject), cause.statement);
    if let Some(span) = &cause.span {
        put!(out, "  {}", style.paint(Paint::Faint, format_args!("({}:{})", span.source().name(), span.start().line)));
    }
    out
}
