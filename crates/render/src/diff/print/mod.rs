//! Writes a diff. Each method starts where the line has got to, and stops before the last line's ending.

mod abridged;
mod containers;
mod scalars;

use std::fmt::{self, Display};
use terrane_diagnostic::counted;

use super::{Change, Diff, Secret, Shape};
use crate::{Paint, Style};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum View {
    /// What changes, with a count of the rest.
    Changes,
    /// Everything, with a margin for symbols.
    Whole,
    /// Everything, with no margin.
    State,
}

/// How much is shown of a string of many lines.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Texts {
    /// As Terraform does.
    Whole,
    /// The lines that change, with their neighbours.
    Abridged,
}

pub struct Printer<'o> {
    out: &'o mut String,
    style: Style,
    has_margin: bool,
    texts: Texts,
}

/// What the surroundings of a diff decide about its look.
#[derive(Clone, Copy)]
struct Place {
    depth: usize,
    shows_unchanged: bool,
    /// A removal ends in `-> null`.
    spells_removal: bool,
    /// It is what an unknown value replaces, so nothing tells which of its lines change.
    becomes_unknown: bool,
    /// Overrides the diff's own say.
    forces_replacement: Option<bool>,
}

impl Place {
    fn outermost(view: View, depth: usize) -> Place {
        let shows_unchanged = view != View::Changes;
        Place { depth, shows_unchanged, spells_removal: true, becomes_unknown: false, forces_replacement: None }
    }

    fn inside(self) -> Place {
        Place { depth: self.depth + 1, forces_replacement: None, ..self }
    }

    fn spelling_removal(self, spells_removal: bool) -> Place {
        Place { spells_removal, ..self }
    }

    fn showing_unchanged_if(self, condition: bool) -> Place {
        Place { shows_unchanged: self.shows_unchanged || condition, ..self }
    }

    fn forces(self, diff: &Diff) -> bool {
        self.forces_replacement.unwrap_or(diff.forces_replacement)
    }
}

impl Change {
    /// Three columns wide.
    pub fn symbol(self, style: Style) -> impl Display {
        fmt::from_fn(move |f| match self {
            Change::Same => f.write_str("   "),
            Change::Added => write!(f, "  {}", style.paint(Paint::Green, '+')),
            Change::Removed => write!(f, "  {}", style.paint(Paint::Red, '-')),
            Change::Changed => write!(f, "  {}", style.paint(Paint::Yellow, '~')),
        })
    }
}

impl Printer<'_> {
    pub fn print(out: &mut String, diff: &Diff, view: View, depth: usize, style: Style) {
        let has_margin = view != View::State;
        Printer { out, style, has_margin, texts: Texts::Whole }.diff(diff, Place::outermost(view, depth));
    }

    pub fn print_with(texts: Texts, out: &mut String, mut diff: Diff, view: View, style: Style) {
        if texts == Texts::Abridged {
            abridged::pair_texts(&mut diff);
        }
        Printer { out, style, has_margin: view != View::State, texts }.diff(&diff, Place::outermost(view, 0));
    }

    fn diff(&mut self, diff: &Diff, place: Place) {
        match &diff.shape {
            Shape::Scalar { before, after } => self.scalar(diff, *before, *after, place),
            Shape::List(elements, origin) => self.list(diff, elements, *origin, place),
            Shape::Set(elements, origin) => self.set(diff, elements, *origin, place),
            Shape::Map(entries, origin) => self.map(diff, entries, *origin, place),
            Shape::Object(attributes, origin) => self.object(diff, attributes, *origin, place),
            Shape::Block { attributes, groups } => self.block(diff, attributes, groups, place),
            Shape::Unknown(was) => {
                if let Some(was) = was {
                    let place = place.spelling_removal(false);
                    self.diff(was, Place { forces_replacement: Some(false), becomes_unknown: true, ..place });
                    self.out.push_str(" -> ");
                }
                self.word("(known after apply)", diff, place);
            }
            Shape::Retyped(sides) => {
                let place = place.spelling_removal(false);
                self.diff(&sides[0], place);
                self.arrow();
                self.diff(&sides[1], place);
            }
            Shape::Sensitive(_) => self.word("(sensitive value)", diff, place),
            Shape::WriteOnly => self.word("(write-only attribute)", diff, place),
            Shape::SensitiveBlock(_) => self.sensitive_block(diff, place),
        }
    }

    fn word(&mut self, word: &str, diff: &Diff, place: Place) {
        self.out.push_str(word);
        self.removal_note(diff, place);
        self.replacement_note(diff, place);
    }

    fn sensitive_block(&mut self, diff: &Diff, place: Place) {
        self.out.push('{');
        self.replacement_note(diff, place);
        for line in [
            "  # At least one attribute in this block is (or was) sensitive,",
            "  # so its contents will not be displayed.",
            "}",
        ] {
            self.new_line(place.depth, Change::Same);
            self.out.push_str(line);
        }
    }

    fn new_line(&mut self, depth: usize, change: Change) {
        self.bare_line(depth);
        if self.has_margin {
            put!(self.out, "{} ", change.symbol(self.style));
        }
    }

    fn bare_line(&mut self, depth: usize) {
        self.out.push('\n');
        self.out.extend(std::iter::repeat_n("    ", depth));
    }

    /// Starts the line of something inside a container.
    fn item_line(&mut self, item: &Diff, place: Place) {
        match item.shape {
            Shape::Sensitive(secret) => self.sensitivity_warning("attribute value", secret, place.depth),
            Shape::SensitiveBlock(secret) => {
                self.sensitivity_warning("block", Secret { contents: item.change, ..secret }, place.depth)
            }
            _ => {}
        }
        self.new_line(place.depth, item.change);
    }

    fn sensitivity_warning(&mut self, noun: &str, secret: Secret, depth: usize) {
        if secret.before == secret.after || matches!(secret.contents, Change::Added | Change::Removed) {
            return;
        }
        let (first, second) = match secret.before {
            true => ("no longer be marked as sensitive", "after applying this change."),
            false => ("be marked as sensitive and will not", "display in UI output after applying this change."),
        };
        self.bare_line(depth);
        put!(self.out, "  # {}: this {noun} will {first}", self.style.paint(Paint::Yellow, "Warning"));
        self.bare_line(depth);
        put!(self.out, "  # {second}{}", if secret.contents == Change::Same { " The value is unchanged." } else { "" });
    }

    fn hidden(&mut self, count: usize, noun: &str, depth: usize) {
        if count > 0 {
            self.new_line(depth, Change::Same);
            let hidden = counted(count, &format!("unchanged {noun}"));
            put!(self.out, "{}", self.style.paint(Paint::Faint, format_args!("# ({hidden} hidden)")));
        }
    }

    fn arrow(&mut self) {
        put!(self.out, " {} ", self.style.paint(Paint::Yellow, "->"));
    }

    fn removal_note(&mut self, diff: &Diff, place: Place) {
        if diff.change == Change::Removed && place.spells_removal {
            put!(self.out, " {}", self.style.paint(Paint::Faint, "-> null"));
        }
    }

    fn replacement_note(&mut self, diff: &Diff, place: Place) {
        if place.forces(diff) {
            put!(self.out, " {}", self.style.paint(Paint::Red, "# forces replacement"));
        }
    }
}
