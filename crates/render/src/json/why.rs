//! The causes of a change. Unlike Terraform's documents, this one holds no sensitive value.

use serde::Serialize;
use terrane_explain::{Cause, CauseKind, Certainty, Remembered};

#[derive(Serialize)]
struct Document<'a> {
    format_version: &'a str,
    answers: Vec<Node<'a>>,
}

#[derive(Serialize)]
struct Node<'a> {
    kind: CauseKind,
    subject: &'a str,
    statement: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    root: Option<Certainty>,
    #[serde(skip_serializing_if = "Option::is_none")]
    rank: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    last_line: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    remembered: Option<Remembered>,
    causes: Vec<Node<'a>>,
}

pub fn why(answers: &[Cause]) -> String {
    let document = Document { format_version: "1.0", answers: answers.iter().map(node).collect() };
    serde_json::to_string(&document).expect("a cause has only plain members") + "\n"
}

fn node(cause: &Cause) -> Node<'_> {
    Node {
        kind: cause.kind,
        subject: &cause.subject,
        statement: &cause.statement,
        file: cause.span.as_ref().map(|span| span.source().name()),
        line: cause.span.as_ref().map(|span| span.start().line),
        root: cause.certainty,
        rank: cause.rank,
        last_line: cause.span.as_ref().filter(|_| cause.kind == CauseKind::Literal).map(|span| span.end().line),
        remembered: cause.remembered,
        causes: cause.causes.iter().map(node).collect(),
    }
}
