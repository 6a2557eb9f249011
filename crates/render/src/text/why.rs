//! The causes of a change, as a tree with a verdict below it.

use terrane_explain::{Cause, CauseKind, Certainty, Remembered};

use crate::{Paint, Style};

const MOST_SUSPECTS: usize = 8;
/// Of the values that only hand another on, so many are named.
const MOST_HOPS: usize = 2;

pub fn why(answers: &[Cause], style: Style) -> String {
    let answer = |cause: &Cause| {
        let mut out = format!("{}\n", sentence(cause, style));
        write_branches(&mut out, cause, "", style);
        if !cause.causes.is_empty() {
            write_certain_roots(&mut out, cause, style);
            write_suspects(&mut out, cause, style);
        }
        out
    };
    answers.iter().map(answer).collect::<Vec<_>>().join("\n")
}

fn write_branches(out: &mut String, trunk: &Cause, margin: &str, style: Style) {
    // The verdict lists what lies beyond.
    if trunk.kind == CauseKind::Omitted {
        return;
    }
    for (at, branch) in trunk.causes.iter().enumerate() {
        let (fork, below) = if at + 1 == trunk.causes.len() { ("└─ ", "   ") } else { ("├─ ", "│  ") };
        let (cause, hops) = past_hops(branch);
        put!(out, "{}{}", style.paint(Paint::Faint, format_args!("{margin}{fork}")), sentence(cause, style));
        if !hops.is_empty() {
            put!(out, "  {}", style.paint(Paint::Faint, by_way_of(&hops)));
        }
        out.push('\n');
        write_branches(out, cause, &format!("{margin}{below}"), style);
    }
}

/// The first cause that does more than to pass a value on, and the names of those before it.
fn past_hops(mut cause: &Cause) -> (&Cause, Vec<&str>) {
    let mut hops = Vec::new();
    while let (true, [next]) = (cause.passes_on, &cause.causes[..]) {
        if next.subject != cause.subject {
            hops.push(&*cause.subject);
        }
        cause = next;
    }
    (cause, hops)
}

fn by_way_of(hops: &[&str]) -> String {
    match hops.split_at_checked(MOST_HOPS) {
        Some((named, more @ [_, ..])) => format!("via {} and {} more", named.join(", "), more.len()),
        _ => format!("via {}", hops.join(", ")),
    }
}

fn write_certain_roots(out: &mut String, answer: &Cause, style: Style) {
    for (at, root) in answer.roots(Certainty::Certain).into_iter().enumerate() {
        if at == 0 {
            put!(out, "\n{}\n", style.paint(Paint::Note, "Root cause:"));
        }
        put!(out, "  {}\n", sentence(root, style));
    }
}

fn write_suspects(out: &mut String, answer: &Cause, style: Style) {
    let suspects = answer.roots(Certainty::Possible);
    if suspects.is_empty() {
        return;
    }
    let heading = match answer.least_remembered() {
        Some(Remembered::Nothing) => "The state remembers no apply by Terrane, so these are guesses, likeliest first:",
        Some(Remembered::Part) => "The last apply was targeted or failed, so these are not ruled out, likeliest first:",
        _ => "Possible causes, likeliest first:",
    };
    put!(out, "\n{}\n", style.paint(Paint::Note, heading));
    for root in suspects.iter().take(MOST_SUSPECTS) {
        put!(out, "  {}\n", sentence(root, style));
    }
    if suspects.len() > MOST_SUSPECTS {
        put!(out, "  and {} more, which -json lists\n", suspects.len() - MOST_SUSPECTS);
    }
}

fn sentence(cause: &Cause, style: Style) -> String {
    let mut out = format!("{} {}", style.paint(Paint::Bold, &cause.subject), cause.statement);
    if let Some(span) = &cause.span {
        put!(out, "  {}", style.paint(Paint::Faint, format_args!("({}:{})", span.source().name(), span.start().line)));
    }
    out
}
