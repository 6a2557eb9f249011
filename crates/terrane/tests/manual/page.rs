//! A Markdown file of the project.

use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use walkdir::{DirEntry, WalkDir};

pub fn project() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap()
}

/// Git may check text out with Windows line endings.
pub fn read_text(path: &Path) -> String {
    let text = fs::read_to_string(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    text.replace("\r\n", "\n")
}

pub struct Page {
    pub path: PathBuf,
    pub text: String,
}

pub struct CodeBlock {
    pub language: String,
    pub text: String,
}

impl Page {
    /// The path starts at the top of the project.
    pub fn read(path: impl AsRef<Path>) -> Page {
        let path = project().join(path);
        Page { text: read_text(&path), path }
    }

    pub fn all() -> Vec<Page> {
        let is_ours = |entry: &DirEntry| !matches!(entry.file_name().to_str(), Some("target" | ".git" | ".terraform"));
        let mut pages = Vec::new();
        for entry in WalkDir::new(project()).min_depth(1).into_iter().filter_entry(is_ours) {
            let path = entry.unwrap().into_path();
            if path.extension().is_some_and(|extension| extension == "md") {
                pages.push(Page::read(path));
            }
        }
        pages
    }

    pub fn parser(&self) -> Parser<'_> {
        Parser::new_ext(&self.text, Options::ENABLE_TABLES)
    }

    /// Where each link and image points.
    pub fn links(&self) -> Vec<String> {
        let mut links = Vec::new();
        for event in self.parser() {
            if let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event {
                links.push(dest_url.into_string());
            }
        }
        links
    }

    /// The name that GitHub gives to each heading.
    pub fn anchors(&self) -> Vec<String> {
        let mut anchors = Vec::new();
        let mut events = self.parser();
        while let Some(event) = events.next() {
            if let Event::Start(Tag::Heading { level, .. }) = event {
                let mut anchor = text_until(&mut events, TagEnd::Heading(level)).to_lowercase().replace(' ', "-");
                anchor.retain(|letter| letter.is_alphanumeric() || letter == '-' || letter == '_');
                anchors.push(anchor);
            }
        }
        anchors
    }

    pub fn code_blocks(&self) -> Vec<CodeBlock> {
        let mut blocks = Vec::new();
        let mut events = self.parser();
        while let Some(event) = events.next() {
            if let Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))) = event {
                let text = text_until(&mut events, TagEnd::CodeBlock);
                blocks.push(CodeBlock { language: language.into_string(), text });
            }
        }
        blocks
    }
}

fn text_until(events: &mut Parser, end: TagEnd) -> String {
    let mut text = String::new();
    for event in events {
        match event {
            Event::Text(part) | Event::Code(part) => text += &part,
            Event::End(tag) if tag == end => break,
            _ => {}
        }
    }
    text
}
