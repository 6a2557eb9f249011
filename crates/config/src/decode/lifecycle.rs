//! A resource's `lifecycle` block.

use terrane_diagnostic::{Diagnostic, OrReport, Spanned};
use terrane_eval::{Reference, Subject, evaluate_constant, references};
use terrane_model::{Mode, ResourceName, TriggerEvent};
use terrane_syntax::{Block, BodySchema, Content, Expression, Step, Traversal};
use terrane_value::{Path, PathStep};

use super::Decoder;
use super::read::is_computed;
use crate::{
    ActionFailure, ActionTrigger, Condition, IgnoreChanges, KeyedReference, Lifecycle, Piece, Protection, Resource,
};

const LIFECYCLE: BodySchema = BodySchema {
    required: &[],
    optional: &[
        "create_before_destroy",
        "prevent_destroy",
        "destroy",
        "ignore_changes",
        "replace_triggered_by",
        "enabled",
    ],
    blocks: &[("precondition", &[]), ("postcondition", &[]), ("action_trigger", &[])],
};

const ACTION_TRIGGER: BodySchema =
    BodySchema { required: &["events", "actions"], optional: &["condition", "on_failure"], blocks: &[] };

const EVENTS: &[(&[&str], TriggerEvent)] = &[
    (&["before_create"], TriggerEvent::BeforeCreate),
    (&["after_create"], TriggerEvent::AfterCreate),
    (&["before_update"], TriggerEvent::BeforeUpdate),
    (&["after_update"], TriggerEvent::AfterUpdate),
    (&["before_destroy"], TriggerEvent::BeforeDestroy),
    (&["after_destroy"], TriggerEvent::AfterDestroy),
];

const ON_FAILURE: &[(&[&str], ActionFailure)] = &[
    (&["halt", "fail", "stop"], ActionFailure::Halt),
    (&["taint"], ActionFailure::Taint),
    (&["continue", "ignore"], ActionFailure::Continue),
];

impl Decoder<'_> {
    /// Returns `enabled`, which belongs with the block's repetition.
    pub(super) fn lifecycle(&mut self, block: &Block, resource: &mut Resource) -> Option<Expression> {
        let content = block.body.content(&LIFECYCLE, self.sink);
        let lifecycle = resource.lifecycle.get_or_insert_with(|| Box::new(Lifecycle::ABSENT));
        lifecycle.preconditions.extend(self.own_conditions(&content, "precondition", &resource.name));
        lifecycle.postconditions.extend(self.own_conditions(&content, "postcondition", &resource.name));
        match resource.name.mode {
            Mode::Managed => self.managed_lifecycle(&content, lifecycle),
            mode => self.refuse_managed_settings(&content, mode),
        }
        content.expression("enabled").cloned()
    }

    fn managed_lifecycle(&mut self, content: &Content, lifecycle: &mut Lifecycle) {
        self.set_flag(content, "create_before_destroy", &mut lifecycle.create_before_destroy);
        self.set_flag(content, "destroy", &mut lifecycle.destroy);
        if let Some(protection) = self.protection(content) {
            lifecycle.prevent_destroy = protection;
        }
        // As in Terraform, an override neither narrows `all` nor empties a list.
        match (self.ignore_changes(content), &lifecycle.ignore_changes) {
            (IgnoreChanges::Paths(paths), _) if paths.is_empty() => {}
            (_, IgnoreChanges::All) => {}
            (written, _) => lifecycle.ignore_changes = written,
        }
        let entries = self.list(content, "replace_triggered_by");
        let triggers = entries.iter().filter_map(|entry| replace_trigger(entry).or_report(self.sink).ok()).collect();
        match content.attribute("replace_triggered_by") {
            Some(attribute) if self.overriding => self.report(
                Diagnostic::advice("replace_triggered_by has no effect in an override file")
                    .at(&attribute.name.span)
                    .detail("Terraform keeps the original block's list, and so does Terrane.")
                    .hint("Set it in the original block."),
            ),
            Some(_) => lifecycle.replace_triggered_by = triggers,
            None => {}
        }
        let triggers: Vec<_> = content.blocks_of("action_trigger").map(|block| self.action_trigger(block)).collect();
        if !triggers.is_empty() {
            lifecycle.action_triggers = triggers;
        }
    }

    fn protection(&mut self, content: &Content) -> Option<Protection> {
        let expression = content.expression("prevent_destroy")?;
        if is_computed(expression) {
            return Some(Protection::Computed(expression.clone()));
        }
        self.flag(content, "prevent_destroy").map(Protection::Constant)
    }

    fn refuse_managed_settings(&mut self, content: &Content, mode: Mode) {
        let arguments = content.attributes.iter().map(|it| &it.name).filter(|name| &*name.value != "enabled");
        for name in arguments.chain(content.blocks_of("action_trigger").map(|block| &block.type_name)) {
            self.report(
                Diagnostic::error(format!("Invalid {} lifecycle setting", mode.noun()))
                    .at(&name.span)
                    .detail(format!("{:?} applies only to \"resource\" blocks.", name.value))
                    .hint("Remove it."),
            );
        }
    }

    fn own_conditions(&mut self, content: &Content, type_name: &str, own: &ResourceName) -> Vec<Condition> {
        let conditions = self.conditions(content, type_name);
        let is_own =
            |reference: &Reference| matches!(&reference.subject, Subject::Resource { resource, .. } if resource == own);
        for expression in conditions.iter().flat_map(|it| [&it.condition, &it.error_message]) {
            if references(expression).named.iter().any(is_own) {
                self.report(
                    Diagnostic::error(format!("Invalid reference in {type_name}"))
                        .at(expression.span())
                        .detail(format!("The block of {own} cannot refer to {own}."))
                        .hint("Use self, in a postcondition."),
                );
            }
        }
        conditions
    }

    fn ignore_changes(&mut self, content: &Content) -> IgnoreChanges {
        if content.expression("ignore_changes").and_then(Expression::as_keyword).as_deref() == Some("all") {
            return IgnoreChanges::All;
        }
        let entries = self.list(content, "ignore_changes");
        IgnoreChanges::Paths(entries.iter().filter_map(|entry| self.ignored_path(entry)).collect())
    }

    fn ignored_path(&mut self, entry: &Expression) -> Option<Spanned<Path>> {
        if entry.as_literal_string() == Some("*") {
            self.report(
                Diagnostic::error("Invalid ignore_changes wildcard")
                    .at(entry.span())
                    .detail("Only Terraform 0.11 and earlier wrote it this way.")
                    .hint("Write ignore_changes = all."),
            );
            return None;
        }
        Some(Spanned { value: path_of(&self.traversal(entry)?), span: entry.span().clone() })
    }

    fn action_trigger(&mut self, block: &Block) -> ActionTrigger {
        let content = block.body.content(&ACTION_TRIGGER, self.sink);
        let mut events = Vec::new();
        for entry in self.nonempty_list(&content, "events", block) {
            match self.keyword(entry, "events", EVENTS) {
                Some(event) if events.contains(&event) => self.report(
                    Diagnostic::error("Duplicate event")
                        .at(entry.span())
                        .detail("This trigger already lists that event.")
                        .hint("List it once."),
                ),
                event => events.extend(event),
            }
        }
        let entries = self.nonempty_list(&content, "actions", block);
        let actions = entries.iter().filter_map(|entry| triggered_action(entry).or_report(self.sink).ok()).collect();
        let condition = content.expression("condition").cloned();
        let on_failure = content.expression("on_failure").and_then(|it| self.on_action_failure(it, &events));
        ActionTrigger { events, condition, actions, on_failure, span: block.header() }
    }

    fn on_action_failure(&mut self, expression: &Expression, events: &[TriggerEvent]) -> Option<ActionFailure> {
        let chosen = self.keyword(expression, "on_failure", ON_FAILURE)?;
        if chosen == ActionFailure::Taint && !events.contains(&TriggerEvent::AfterCreate) {
            self.report(
                Diagnostic::advice("This trigger never taints")
                    .at(expression.span())
                    .detail("Only a failure in after_create taints an object. At any other event it halts.")
                    .hint("Write on_failure = halt, or add after_create to the events."),
            );
        }
        Some(chosen)
    }

    fn nonempty_list<'c>(&mut self, content: &'c Content, name: &str, block: &Block) -> &'c [Expression] {
        if content.expression(name).is_some_and(|list| list.as_list().is_ok_and(<[_]>::is_empty)) {
            self.report(
                Diagnostic::error(format!("No {name} specified"))
                    .at(&block.header())
                    .detail(format!("A trigger with no {name} would do nothing."))
                    .hint("List at least one, or remove the block."),
            );
        }
        self.list(content, name)
    }
}

fn path_of(traversal: &Traversal) -> Path {
    let steps = traversal.steps.iter().map(|step| match step {
        Step::Attribute(name, _) => PathStep::Attribute(name.clone()),
        Step::Index(key, _) => PathStep::Index(key.clone()),
    });
    std::iter::once(PathStep::Attribute(traversal.root.value.clone())).chain(steps).collect()
}

/// Reads `TYPE.NAME`, a key, and what follows.
fn keyed_reference(mode: Mode, pieces: &[Piece], entry: &Expression) -> Option<KeyedReference> {
    let [Piece::Name(type_name), Piece::Name(name), rest @ ..] = pieces else { return None };
    let (key, rest) = Piece::optional_key(rest);
    Some(KeyedReference {
        resource: ResourceName { mode, type_name: type_name.clone(), name: name.clone() },
        key,
        rest: rest.to_vec(),
        expression: entry.to_native(),
    })
}

fn after_word<'p>(pieces: &'p [Piece], word: &str) -> Option<&'p [Piece]> {
    match pieces {
        [Piece::Name(first), rest @ ..] if &**first == word => Some(rest),
        _ => None,
    }
}

fn replace_trigger(entry: &Expression) -> Result<KeyedReference, Diagnostic> {
    let invalid = |detail: &str, hint: &str| {
        Diagnostic::error("Invalid replace_triggered_by expression").at(entry.span()).detail(detail).hint(hint)
    };
    let first = references(&entry.to_native()).named.into_iter().next();
    let subject = first.map(|reference| reference.subject);
    let is_managed = matches!(subject, Some(Subject::Resource { resource, .. }) if resource.mode == Mode::Managed);
    let pieces = match Piece::all_of(entry) {
        Some(pieces) if is_managed => pieces,
        _ => {
            return Err(invalid(
                "Each entry must be a managed resource of this module, or one of its instances or attributes.",
                "To watch any other value, make it the input of a terraform_data resource and list that.",
            ));
        }
    };
    let is_static = |key: &Expression| match key.as_traversal().and_then(|it| Reference::parse(&it)) {
        Ok(reference) => matches!(reference.subject, Subject::CountIndex | Subject::EachKey),
        Err(_) => evaluate_constant(key).is_ok(),
    };
    let has_dynamic_key = pieces.iter().any(|piece| matches!(piece, Piece::Key(key) if !is_static(key)));
    match keyed_reference(Mode::Managed, after_word(&pieces, "resource").unwrap_or(&pieces), entry) {
        Some(reference) if !has_dynamic_key => Ok(reference),
        _ => Err(invalid(
            "Each key must be a constant, count.index or each.key.",
            "Use such a key, or list the whole resource or attribute.",
        )),
    }
}

fn triggered_action(entry: &Expression) -> Result<KeyedReference, Diagnostic> {
    let pieces = Piece::all_of(entry).unwrap_or_default();
    let reference = after_word(&pieces, "action").and_then(|rest| keyed_reference(Mode::Action, rest, entry));
    reference.filter(|reference| reference.rest.is_empty()).ok_or_else(|| {
        Diagnostic::error("Invalid action in action_trigger")
            .at(entry.span())
            .detail("Each entry must be an action of this module, or one of its instances.")
            .hint("Write action.TYPE.NAME.")
    })
}
