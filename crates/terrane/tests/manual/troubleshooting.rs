//! Each block of `docs/troubleshooting.md` quotes a message that a scenario has seen.

use walkdir::WalkDir;

use crate::excerpt::{GAP, fits};
use crate::page::{Page, project, read_text};

#[test]
fn every_quoted_message_is_in_a_transcript() {
    let transcripts = transcripts();
    let blocks = Page::read("docs/troubleshooting.md").code_blocks();
    assert!(!blocks.is_empty());
    let mut stale = Vec::new();
    for block in &blocks {
        if !transcripts.iter().any(|transcript| quotes(&block.text, transcript)) {
            stale.push(block.text.as_str());
        }
    }
    assert!(stale.is_empty(), "no scenario prints these:\n\n{}", stale.join("\n"));
}

fn quotes(message: &str, transcript: &str) -> bool {
    // A plain search rules out most transcripts, and is far quicker.
    message.split([GAP, '\n']).all(|words| transcript.contains(words))
        && fits(&format!("{GAP}\n{message}{GAP}"), transcript)
}

/// Without the marks of standard error.
fn transcripts() -> Vec<String> {
    let mut transcripts = Vec::new();
    for entry in WalkDir::new(project().join("crates/terrane/tests/scenarios")) {
        let path = entry.unwrap().into_path();
        if path.extension().is_some_and(|extension| extension == "txt")
            && let Some((_, transcript)) = read_text(&path).split_once("-- TRANSCRIPT --\n")
        {
            transcripts.push(transcript.replace("\n! ", "\n"));
        }
    }
    transcripts
}
