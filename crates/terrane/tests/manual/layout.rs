//! What holds for every page.

use pulldown_cmark::{Event, Tag};

use crate::page::{Page, project};

const LONGEST_LINE: usize = 120;

#[test]
fn every_relative_link_leads_somewhere() {
    let mut broken = Vec::new();
    for page in Page::all() {
        for link in page.links() {
            if !link.contains("://") && !leads_somewhere(&page, &link) {
                broken.push(format!("{}: {link}", page.path.display()));
            }
        }
    }
    assert!(broken.is_empty(), "these lead nowhere:\n{}", broken.join("\n"));
}

#[test]
fn a_link_needs_both_its_file_and_its_heading() {
    let page = Page::read("docs/pacing.md");
    for (link, expected) in [
        ("#-parallelism", true),
        ("../README.md#licence", true),
        ("images/growth.svg", true),
        ("#licence", false),
        ("README.md", false),
        ("../README.md#Licence", false),
    ] {
        assert_eq!(leads_somewhere(&page, link), expected, "{link}");
    }
}

fn leads_somewhere(page: &Page, link: &str) -> bool {
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    let target = if file.is_empty() { page.path.clone() } else { page.path.parent().unwrap().join(file) };
    target.exists() && (anchor.is_empty() || Page::read(target).anchors().iter().any(|known| known == anchor))
}

#[test]
fn the_readme_links_to_every_page_of_the_manual() {
    let linked: Vec<_> = Page::read("README.md").links().iter().map(|link| project().join(link)).collect();
    for page in Page::all() {
        if page.path.starts_with(project().join("docs")) {
            assert!(linked.contains(&page.path), "README.md has no link to {}", page.path.display());
        }
    }
}

#[test]
fn only_tables_and_code_have_long_lines() {
    let mut long = Vec::new();
    for page in Page::all() {
        let mut prose = page.text.clone();
        for (event, range) in page.parser().into_offset_iter() {
            if let Event::Start(Tag::Table(_) | Tag::CodeBlock(_)) = event {
                prose.replace_range(range.clone(), &"\n".repeat(range.len()));
            }
        }
        for line in prose.lines().filter(|line| line.chars().count() > LONGEST_LINE) {
            long.push(format!("{}: {line}", page.path.display()));
        }
    }
    assert!(long.is_empty(), "these are longer than {LONGEST_LINE} characters:\n{}", long.join("\n"));
}
