//! The inputs and texts that a trace passes, as far as the memory of the last apply does not rule them out.

use terrane_config::{Repetition, Variable};
use terrane_diagnostic::{Source, Span};
use terrane_engine::key_of_read;
use terrane_eval::Subject;
use terrane_model::{Mode, ModulePath, ResourceAddress, VariableOrigin};
use terrane_syntax::{Call, Expression, ExpressionKind};
use terrane_value::PathStep;
use terrane_value::text::quote;

use super::cause::CauseKind;
use super::finding::Finding;
use super::root::{Root, Standing, words_of};
use super::site::{Focus, Site};
use super::statement::{Showing, is_shown_whole, shown};
use super::tracer::Tracer;
use super::value_pair::ValuePair;
use crate::memory::{Item, Status, holds_a_literal, literal_words, reads_the_disk};

/// What people edit more often is likelier.
mod likelihood {
    pub const GIVEN_INPUT: i32 = 9;
    pub const DEFAULT_INPUT: i32 = 8;
    pub const ROOT_TEXT: i32 = 7;
    pub const FILE: i32 = 6;
    pub const CHILD_TEXT: i32 = 2;
    pub const CHILD_DEFAULT: i32 = 1;
}

const EDITED: &str = "has been edited";
const MAYBE_EDITED: &str = "may have been edited";

/// An item that is written in the configuration.
pub struct Text<'t> {
    pub item: Item,
    pub span: &'t Span,
    /// Where the edit must be, if it is the cause.
    pub near: &'t Span,
    /// What is there, if that is one expression.
    pub traced: Option<&'t Expression>,
}

impl<'t> Text<'t> {
    pub fn of(item: Item, expression: &'t Expression, path: &[PathStep]) -> Text<'t> {
        let traced = entry_at(expression, path);
        Text { item, span: expression.span(), near: traced.span(), traced: Some(traced) }
    }
}

impl Tracer<'_> {
    /// It is `None` for what is ruled out, or not sought.
    pub fn standing(&self, site: &Site, status: impl FnOnce() -> Status) -> Option<Standing> {
        if site.focus != Focus::Inputs {
            return None;
        }
        match status() {
            Status::Same => None,
            _ if self.recollection.memory.is_none() => Some(Standing::Guess),
            Status::Changed => Some(Standing::Changed),
            Status::Unknown => Some(Standing::Undigested),
        }
    }

    /// Without instance keys, so that one edit has one name.
    pub fn name_of(&self, item: &Item) -> String {
        let keyword = |repetition: Option<&Repetition>| repetition.and_then(keyword_of).unwrap_or("count");
        match item {
            Item::Argument(module, name) | Item::Declaration(module, name) => format!("{}var.{name}", module.prefix()),
            Item::Local(module, name) => format!("{}local.{name}", module.prefix()),
            Item::Output(module, name) => format!("{}output.{name}", module.prefix()),
            Item::Expansion(module) => {
                format!("{module}.{}", keyword(self.config.call(module).map(|it| &it.repetition)))
            }
            Item::Repetition(block) => {
                format!("{block}.{}", keyword(self.config.resource(block).map(|it| &it.repetition)))
            }
            Item::Setting(owner, name) => format!("{owner}.{name}"),
            Item::IgnoredChanges(block) => format!("{block}.lifecycle.ignore_changes"),
            other => other.to_string(),
        }
    }

    /// The text is never quoted, since it may be on its way into a secret.
    pub fn suspect_text(&self, site: &Site, text: Text) -> Option<Finding> {
        let standing = self.standing(site, || self.recollection.status(&text.item))?;
        if let Some(module) = self.recollection.source_of(&text.item) {
            return self.suspect_source(&module, standing);
        }
        // Where nothing is remembered, every link is in doubt. Only those that add something are worth a line.
        if standing < Standing::Changed && !text.traced.is_none_or(holds_a_literal) {
            return None;
        }
        let whole = Finding::new(CauseKind::Literal, self.name_of(&text.item), EDITED).at(text.span);
        let part = whole.clone().at(text.near);
        let words = text.traced.filter(|_| !site.conceals).map(literal_words).unwrap_or_default();
        let is_in_root = text.item.written_in().is_some_and(|module| module.is_root());
        let likelihood = if is_in_root { likelihood::ROOT_TEXT } else { likelihood::CHILD_TEXT };
        let root = Root::new(whole.line, standing).narrowed_to(part.line);
        Some(Finding::of_root(root.in_doubt_saying(MAYBE_EDITED).ranked(likelihood, words)))
    }

    fn suspect_source(&self, module: &ModulePath, standing: Standing) -> Option<Finding> {
        let call = self.config.call(module)?;
        let span = call.version.as_ref().unwrap_or(&call.source).span();
        let line = Finding::new(CauseKind::Configuration, module, "has another version or source").at(span).line;
        let root = Root::new(line, standing).in_doubt_saying("may have another version or source");
        Some(Finding::of_root(root.ranked(likelihood::CHILD_TEXT, Vec::new())))
    }

    /// `link` is about the part of the variable that is traced, whose values are given.
    pub fn suspect_input(&self, site: &Site, variable: &Variable, link: Finding, part: &ValuePair) -> Option<Finding> {
        let item = Item::Input(variable.name.clone());
        let standing = self.standing(site, || self.recollection.status(&item))?;
        let whole = self.evaluations.named(&site.module, &Subject::Variable(variable.name.clone()))?;
        let showing = self.showing(&site.feeding(&whole), &item);
        let (origin, place) = self.origin(variable);
        let as_it_is = whole.statement_showing(showing);
        let as_changed = match showing {
            Showing::Nothing => "has a new hidden value".to_owned(),
            _ if !is_shown_whole(&whole.planned) => "has changed".to_owned(),
            _ => format!("is now {}", shown(&whole.planned, showing)),
        };
        let input = Finding::new(CauseKind::Variable, format!("var.{}", variable.name), as_changed + origin);
        let input = input.at(place.as_ref().unwrap_or(&variable.span)).about_value(as_it_is.clone());
        let is_given = self.plan.variable_origins.get(&variable.name) != Some(&VariableOrigin::Default);
        let likelihood = if is_given { likelihood::GIVEN_INPUT } else { likelihood::DEFAULT_INPUT };
        let words = if site.conceals { Vec::new() } else { words_of(&part.planned) };
        let root = Root::new(input.line, standing).in_doubt_saying(as_it_is + origin).ranked(likelihood, words);
        let root = Finding::of_root(root);
        let says_more =
            link.line.subject != root.line.subject && (showing < Showing::All || !is_shown_whole(&whole.planned));
        Some(if says_more { link.at(root.line.span.as_ref()).because(vec![root]) } else { root })
    }

    /// A state can be copied to another workspace.
    pub fn suspect_workspace(&self, site: &Site) -> Option<Finding> {
        let standing = self.standing(site, || self.recollection.status(&Item::Workspace))?;
        let name = quote(self.context.workspace);
        let line = Finding::new(CauseKind::Variable, "terraform.workspace", format!("is now {name}")).line;
        Some(Finding::of_root(Root::new(line, standing).in_doubt_saying(format!("is {name}"))))
    }

    /// What feeds a secret may hold it among its parts, unmarked.
    pub fn showing(&self, site: &Site, item: &Item) -> Showing {
        if site.conceals {
            Showing::Nothing
        } else if self.recollection.feeds_a_secret(item) {
            Showing::NoParts
        } else {
            Showing::All
        }
    }

    /// Where a root variable was set: in words, and as a place.
    fn origin(&self, variable: &Variable) -> (&'static str, Option<Span>) {
        match self.plan.variable_origins.get(&variable.name) {
            None => ("", None),
            Some(VariableOrigin::Default) => (", from its default", None),
            Some(VariableOrigin::Environment) => (", set in the environment", None),
            Some(VariableOrigin::Flag) => (", set by -var", None),
            Some(VariableOrigin::Prompt) => (", as typed at the prompt", None),
            Some(VariableOrigin::File(place)) => (", set in a variables file", place.as_ref().map(start_of_line)),
        }
    }

    /// The type and the default of a child module's variable, whose values are given.
    pub fn suspect_declaration(&self, site: &Site, variable: &Variable, values: &ValuePair) -> Option<Finding> {
        let item = Item::Declaration(site.module.path(), variable.name.clone());
        let standing = self.standing(site, || self.recollection.status(&item))?;
        if let Some(module) = self.recollection.source_of(&item) {
            return self.suspect_source(&module, standing);
        }
        let declared = Finding::new(CauseKind::Variable, self.name_of(&item), "has another default or type");
        let root = Root::new(declared.at(&variable.span).line, standing);
        let words = if site.conceals { Vec::new() } else { words_of(&values.planned) };
        let root = root.in_doubt_saying("may have another default or type").ranked(likelihood::CHILD_DEFAULT, words);
        Some(Finding::of_root(root))
    }

    /// For a variable that its call does not set.
    pub fn suspect_removed_argument(&self, site: &Site, variable: &Variable, call: &Span) -> Option<Finding> {
        let (callee, name) = (site.module.path(), &variable.name);
        let standing = self.standing(site, || self.recollection.status_of_missing_argument(&callee, name))?;
        let subject = self.name_of(&Item::Argument(callee, name.clone()));
        let line = Finding::new(CauseKind::Configuration, subject, "is no longer set").at(call).line;
        Some(Finding::of_root(Root::new(line, standing).in_doubt_saying("may have been set before")))
    }

    /// `has_other_path` says whether something that gives the file's name is suspect already.
    pub fn suspect_file(&self, site: &Site, function: &str, call: &Call, has_other_path: bool) -> Option<Finding> {
        let mut request = vec![if function == "templatefile" { "file" } else { function }.to_owned()];
        let arguments = call.arguments.iter().map_while(|argument| self.evaluations.of(site, argument));
        let arguments: Vec<_> = arguments.map(|values| values.planned).take_while(|it| it.as_str().is_some()).collect();
        request.extend(arguments.iter().filter_map(|argument| Some(argument.as_str()?.to_owned())));
        let key = key_of_read(&request.iter().map(String::as_str).collect::<Vec<_>>());
        let standing = self.standing(site, || match self.recollection.status_of_file(key) {
            Some(Status::Same) if function == "templatefile" && self.may_include_a_new_file(&request) => {
                Status::Unknown
            }
            Some(status) => status,
            None if has_other_path && self.recollection.is_whole() => Status::Same,
            None => Status::Unknown,
        })?;
        let is_open = !site.conceals && !arguments.is_empty() && !arguments.iter().any(|it| it.has_marks());
        let names: Vec<_> = arguments.iter().filter(|_| is_open).map(|it| shown(it, Showing::All)).collect();
        let subject = format!("{function}({})", names.join(", "));
        let line = Finding::new(CauseKind::Function, subject, "reads something new").at(&call.name.span).line;
        let root = Root::new(line, standing).in_doubt_saying("may read something new");
        Some(Finding::of_root(root.ranked(likelihood::FILE, Vec::new())))
    }

    /// A plan does not say which template has read a file. `request` is that for the template itself.
    fn may_include_a_new_file(&self, request: &[String]) -> bool {
        let [_, path, ..] = request else { return false };
        let is_new = |key: &String| self.recollection.status_of_file(key.clone()) != Some(Status::Same);
        let template = || std::fs::read_to_string(self.context.environment.locate(path)).unwrap_or_default();
        let ends_with_a_reader =
            |text: &str| text.rsplit(|it: char| !it.is_alphanumeric()).next().is_some_and(reads_the_disk);
        self.plan.files.by_configuration.keys().any(is_new) && template().split('(').any(ends_with_a_reader)
    }

    /// Objects that are not as the last apply left them: the plan starts from something that nothing here has asked for.
    pub fn suspect_state(&self, site: &Site, resource: &ResourceAddress) -> Option<Finding> {
        let status = if self.plan.altered_in_state.contains(resource) { Status::Changed } else { Status::Same };
        let standing = self.standing(site, || status)?;
        let statement = "is not in the state as the last apply left it: a refresh, an import, a destroy, a state \
                         command or an unfinished apply has come between";
        Some(Finding::new(CauseKind::State, resource, statement).standing(standing))
    }

    /// Objects that a reference reads. Where the plan finds them changed, another search follows them.
    pub fn suspect_objects(&self, site: &Site, resource: &ResourceAddress, span: &Span) -> Option<Finding> {
        if let Some(altered) = self.suspect_state(site, resource) {
            return Some(altered);
        }
        let is_unseen = || self.recollection.was_there(&Item::UnseenObjects(resource.clone()));
        let standing = self.standing(site, || match self.recollection.memory {
            Some(memory) if !memory.is_partial || !is_unseen() => Status::Same,
            // With no memory all is a guess, and this one is too unlikely to list.
            None if resource.resource.mode == Mode::Data => Status::Same,
            _ => Status::Unknown,
        })?;
        let changed = Finding::new(CauseKind::Unchanged, resource, "was changed by an apply that left this out");
        let root = Root::new(changed.at(span).line, standing);
        Some(Finding::of_root(root.in_doubt_saying("may have been changed by an apply that left this out")))
    }
}

pub fn keyword_of(repetition: &Repetition) -> Option<&'static str> {
    match repetition {
        Repetition::Single => None,
        Repetition::Count(_) => Some("count"),
        Repetition::ForEach(_) => Some("for_each"),
        Repetition::Enabled(_) => Some("enabled"),
    }
}

/// The entry of an object that `path` leads to, as far as the keys are written out.
fn entry_at<'e>(mut expression: &'e Expression, path: &[PathStep]) -> &'e Expression {
    for step in path {
        let (ExpressionKind::Object(items) | ExpressionKind::JsonObject(items)) = expression.kind() else { break };
        let is_named = |key: &Expression| step.name().is_some() && key.as_literal_string() == step.name();
        let Some(item) = items.iter().rfind(|item| is_named(&item.key)) else { break };
        expression = &item.value;
    }
    expression
}

/// A plan keeps only the place of a value in a variables file, and not the file.
fn start_of_line((file, line): &(String, usize)) -> Span {
    let before = line.saturating_sub(1).min(1 << 24);
    Source::new(file, "\n".repeat(before)).span(before..before)
}
