//! `terrane roots`. The members of these types are those of its JSON.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::{Paint, Style};

#[derive(Serialize)]
pub struct Listing<'a> {
    /// By wave.
    pub roots: Vec<ListedRoot<'a>>,
    /// The groups of roots that read each other.
    pub circles: Vec<Vec<&'a str>>,
}

#[derive(Serialize)]
pub struct ListedRoot<'a> {
    pub name: &'a str,
    pub folder: String,
    pub workspace: &'a str,
    /// From 0.
    pub wave: usize,
    pub reads: Vec<&'a str>,
    /// Those that `terrane.toml` has it follow.
    pub after: Vec<&'a str>,
    pub state: Option<String>,
    /// Why `state` is not known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unresolved: Option<&'a str>,
    pub links: Vec<ListedLink<'a>>,
    /// Its calls of modules that `init` has yet to fetch, which may hold more links.
    pub uninstalled_modules: usize,
}

#[derive(Serialize)]
pub struct ListedLink<'a> {
    pub address: String,
    pub file: String,
    pub line: usize,
    #[serde(flatten)]
    pub end: LinkKind<'a>,
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum LinkKind<'a> {
    Root { root: &'a str },
    Outside { state: String },
    Unresolved { reason: &'a str },
    Off,
}

impl Listing<'_> {
    pub fn to_json(&self) -> String {
        #[derive(Serialize)]
        struct Document<'d, 'a> {
            format_version: &'static str,
            #[serde(flatten)]
            listing: &'d Listing<'a>,
            waves: Vec<Vec<&'a str>>,
        }
        let mut waves = vec![Vec::new(); self.roots.last().map_or(0, |last| last.wave + 1)];
        for root in &self.roots {
            waves[root.wave].push(root.name);
        }
        let document = Document { format_version: "1.0", listing: self, waves };
        serde_json::to_string(&document).expect("a listing has only plain members") + "\n"
    }

    pub fn to_text(&self, style: Style) -> String {
        let mut out = self.table(style);
        let mut section = |title: &str, lines: Vec<String>| {
            if !lines.is_empty() {
                put!(out, "\n{}\n  {}\n", style.paint(Paint::Bold, title), lines.join("\n  "));
            }
        };
        section(
            "Roots that read each other, and so get stored outputs:",
            self.circles.iter().map(|it| it.join(", ")).collect(),
        );
        section("Roots whose state is not known:", self.unplaced());
        section("States that no root here writes:", self.outside_states());
        section("Links that only a plan can work out:", self.unresolved_links());
        section("Links that a count or for_each turns off:", self.links_turned_off());
        if self.roots.iter().any(|root| root.uninstalled_modules > 0) {
            out += "\nModules that are not installed may hold more links. `terrane init -all` fetches them.\n";
        }
        out
    }

    fn table(&self, style: Style) -> String {
        if self.roots.is_empty() {
            return "No root is affected.\n".into();
        }
        let width = self.roots.iter().map(|root| root.name.chars().count()).chain(["Root".len()]).max().unwrap_or(0);
        let mut out = format!("{}\n", style.paint(Paint::Bold, format_args!("Wave  {:width$}  Reads", "Root")));
        for root in &self.roots {
            let mut line = format!("{:>4}  {:width$}  {}", root.wave, root.name, root.reads.join(", "));
            if !root.after.is_empty() {
                put!(line, "{}(after {})", if root.reads.is_empty() { "" } else { " " }, root.after.join(", "));
            }
            put!(out, "{}\n", line.trim_end());
        }
        out
    }

    fn links(&self) -> impl Iterator<Item = (&str, &ListedLink<'_>)> {
        self.roots.iter().flat_map(|root| root.links.iter().map(|link| (root.name, link)))
    }

    fn unplaced(&self) -> Vec<String> {
        self.roots.iter().filter_map(|root| Some(format!("{}: {}", root.name, root.unresolved?))).collect()
    }

    fn outside_states(&self) -> Vec<String> {
        let mut readers = BTreeMap::<_, Vec<_>>::new();
        for (root, link) in self.links() {
            if let LinkKind::Outside { state } = &link.end {
                readers.entry(state).or_default().push(format!("{root}:{}", link.address));
            }
        }
        readers.iter().map(|(state, readers)| format!("{state}, read by\n    {}", readers.join("\n    "))).collect()
    }

    fn links_turned_off(&self) -> Vec<String> {
        let off = self.links().filter(|(_, link)| matches!(link.end, LinkKind::Off));
        off.map(|(root, link)| format!("{root}:{}", link.address)).collect()
    }

    fn unresolved_links(&self) -> Vec<String> {
        let line = |(root, link): (&str, &ListedLink)| {
            let LinkKind::Unresolved { reason } = link.end else { return None };
            Some(format!("{root}:{} ({}:{})\n    {reason}", link.address, link.file, link.line))
        };
        self.links().filter_map(line).collect()
    }
}
