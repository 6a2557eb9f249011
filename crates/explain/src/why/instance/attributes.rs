//! Why one attribute of an instance differs from the stored one: the configuration, the provider or drift.

use terrane_diagnostic::Span;
use terrane_eval::{Setting, SettingRole, content_of, settings_at};
use terrane_model::schema::Block;
use terrane_model::{InstanceAddress, Name, ResourceChange};
use terrane_syntax::{Body, Content};
use terrane_value::{Path, PathStep, Value};

use super::place;
use super::providers::own_part_of;
use crate::memory::{Item, Owner, Status};
use crate::why::cause::CauseKind;
use crate::why::finding::{Finding, MOST_SOUGHT, roots_of, shortlist};
use crate::why::root::{Change, Root, Standing, settle, weigh};
use crate::why::site::{Focus, Site};
use crate::why::suspects::Text;
use crate::why::tracer::{Gathering, Tracer};
use crate::why::value_pair::ValuePair;

/// What a block says about one place in its object.
pub struct Settings<'a> {
    owner: Owner,
    /// The argument or the type of nested block that the place is in.
    name: Name,
    content: Content,
    header: &'a Span,
    all: Vec<Setting>,
}

impl<'a> Settings<'a> {
    pub fn at(
        owner: Owner,
        (body, header): (&Body, &'a Span),
        schema: &Block,
        path: &[PathStep],
    ) -> Option<Settings<'a>> {
        let content = content_of(body, schema);
        let all = settings_at(&content, schema, path);
        Some(Settings { owner, name: path.first()?.name()?.into(), content, header, all })
    }

    fn span(&self) -> &Span {
        let mut values = self.all.iter().filter(|setting| setting.role != SettingRole::ForEach);
        values.next().map_or(self.header, |setting| setting.expression.span())
    }
}

impl Tracer<'_> {
    /// Explains an attribute that a reference reads. `values` are those that the reference sees.
    pub fn attribute(
        &mut self,
        site: &Site,
        address: &InstanceAddress,
        values: &ValuePair,
        path: &[PathStep],
    ) -> Option<Finding> {
        let site = &site.feeding(values);
        if let Some(read) = self.upstream_outputs(site, address, path) {
            return Some(read);
        }
        let change = match self.pending_change(address) {
            Some(change) if ValuePair::of(change).at(path).differ() => change,
            _ => return self.found_changed(site, address, path),
        };
        // That an object comes or goes explains all that is known of it.
        let is_known_and_new = change.before.is_null() && !values.planned.has_unknown();
        let is_going = change.outcome().is_none();
        if !is_known_and_new
            && !is_going
            && let Some(argument) = self.argument(site, change, path)
        {
            return Some(argument);
        }
        let statement = values.statement(site.conceals);
        let computed = Finding::new(CauseKind::Computed, place(site, address, path), &statement).about_value(statement);
        self.link(site, computed.at(self.block_span(address)), path, |tracer, site| {
            Vec::from_iter(tracer.change(site, change))
        })
    }

    /// Explains those of the places that the configuration sets, or once did.
    pub(super) fn arguments(&mut self, site: &Site, change: &ResourceChange, places: &[Path]) -> Vec<Finding> {
        let objects = ValuePair::of(change);
        // A provider plans null for empty, or the reverse, beside a real change.
        let (slight, real): (Vec<_>, Vec<_>) =
            places.iter().partition(|path| objects.at(path).differ_only_in_emptiness());
        let mut findings = Vec::new();
        for places in [real, slight] {
            findings.extend(places.into_iter().filter_map(|path| self.argument(site, change, path)).take(MOST_SOUGHT));
            if !findings.is_empty() {
                break;
            }
        }
        shortlist(findings)
    }

    /// It is `None` if the provider sets the value at `path`, or nothing that feeds it has changed.
    fn argument(&mut self, site: &Site, change: &ResourceChange, path: &[PathStep]) -> Option<Finding> {
        let address = &change.address;
        let block = self.block(address)?;
        let schema = self.stage.schema(&address.block())?;
        let values = ValuePair::of(change).at(path);
        let site = &self.inside(site, address, block).feeding(&values).seeking(Focus::Inputs);
        let settings = Settings::at(Owner::Resource(address.block()), (&block.body, &block.span), schema, path)?;
        if self.only_undoes_echo(change, path) || self.is_set_by_own_argument(change, path) {
            return None;
        }
        let statement = values.statement(site.conceals);
        let argument = Finding::new(CauseKind::Argument, place(site, address, path), &statement);
        let argument = argument.at(settings.span()).about_value(statement);

        let drift = self.drift(site, address, path);
        if drift.is_some() && self.undoes_drift(change, path) {
            return Some(argument.because(Vec::from_iter(drift)));
        }
        let is_providers = own_part_of(path).is_some() || is_filled_in_by_provider(schema, path, &values.planned);
        if is_providers && !self.sets_a_value(site, &settings.all) {
            return self.link(site, argument, path, |tracer, site| tracer.through_provider(site, change, path));
        }
        self.link(site, argument, path, |tracer, site| {
            let others = tracer.suspect_history(site, change);
            let mut findings = tracer.trace_settings(site, &settings, &values, others);
            findings.extend(drift);
            findings
        })
    }

    /// An expression that cannot be evaluated counts as a value.
    fn sets_a_value(&self, site: &Site, settings: &[Setting]) -> bool {
        let is_null =
            |setting: &Setting| self.evaluations.of(site, &setting.expression).is_some_and(|it| it.planned.is_null());
        !settings.iter().all(is_null)
    }

    /// What may have put an object at odds with its block, although no argument has changed.
    fn suspect_history(&self, site: &Site, change: &ResourceChange) -> Vec<Finding> {
        let stored = change.moved_from.as_ref().unwrap_or(&change.address);
        let mut findings = Vec::from_iter(self.suspect_state(site, &stored.resource_address()));
        let mut suspect = |finding: Finding, status| {
            findings.extend(self.standing(site, || status).map(|standing| finding.standing(standing)));
        };
        let itself = |statement: String| {
            Finding::new(CauseKind::Configuration, &change.address, statement).at(self.block_span(&change.address))
        };
        if let Some(from) = &change.moved_from {
            suspect(itself(format!("has moved from {from}")), Status::Unknown);
        }
        let ignored = Item::IgnoredChanges(stored.block());
        if self.recollection.was_there(&ignored) && self.recollection.status(&ignored) != Status::Same {
            let edited = Finding::new(CauseKind::Literal, self.name_of(&ignored), "has been edited");
            suspect(edited.at(self.block_span(&change.address)), Status::Changed);
        }
        findings
    }

    /// Finds the objects that change a place, or else its suspects, among which are the `others`.
    pub(super) fn trace_settings(
        &mut self,
        site: &Site,
        settings: &Settings,
        values: &ValuePair,
        others: Vec<Finding>,
    ) -> Vec<Finding> {
        let search = |tracer: &mut Self, site: &Site| {
            let mut found = Gathering::default();
            for setting in &settings.all {
                if !found.add(site, tracer.trace_setting(site, setting)) {
                    break;
                }
            }
            found.finish(site)
        };
        let mut findings = self.among_objects(site, &search);
        let known = roots_of(&findings);
        // What refers to a new block has been edited to do so, and that is no second cause.
        let is_new = known.iter().all(|root| root.line.kind == CauseKind::Configuration)
            || (values.earlier.is_none() && values.planned.has_unknown());
        if !findings.is_empty() && (is_new || !self.recollection.is_whole()) {
            return findings;
        }
        let site = &site.seeking(Focus::Inputs);
        let mut suspects = search(self, site);
        suspects.extend(self.suspect_setting(site, settings));
        if findings.is_empty() {
            suspects.extend(others);
            return settle(weigh(suspects, values), Change::Known);
        }
        // An edit may change the value too, and what is unknown would hide that.
        let is_news = |root: &Root| root.standing == Standing::Changed && !known.iter().any(|it| it.is_same_as(root));
        findings
            .extend(suspects.into_iter().map(|suspect| suspect.with_only(is_news)).filter(|it| !it.roots.is_empty()));
        findings
    }

    /// The text of the argument itself, or that it has been taken out.
    fn suspect_setting(&self, site: &Site, settings: &Settings) -> Option<Finding> {
        let Settings { owner, name, content, header, all } = settings;
        let item = Item::Setting(owner.clone(), name.clone());
        if let Some(expression) = content.expression(name) {
            return self.suspect_text(site, Text::of(item, expression, &all.first()?.path));
        }
        let blocks: Vec<_> = content.blocks.iter().filter(|block| block.generated_type() == &**name).collect();
        let Some(first) = blocks.first() else {
            let names = Item::SettingNames(owner.clone());
            if self.recollection.source_of(&names).is_some() {
                return self.suspect_text(site, Text { item: names, span: header, near: header, traced: None });
            }
            let standing = self.standing(site, || self.recollection.status(&names))?;
            let removed = Finding::new(CauseKind::Configuration, self.name_of(&item), "is no longer set").at(*header);
            return Some(Finding::of_root(Root::new(removed.line, standing).in_doubt_saying("is not set")));
        };
        let is_edited = |position: &usize| {
            self.recollection.status(&Item::NestedBlock(owner.clone(), name.clone(), *position)) != Status::Same
        };
        let (mut near, mut traced) = (first.header(), None);
        if let [position] = (0..blocks.len()).filter(is_edited).collect::<Vec<_>>()[..] {
            let edited = blocks[position];
            let is_inside =
                |setting: &&Setting| edited.body.span().bytes().contains(&setting.expression.span().bytes().start);
            near = edited.header().to(edited.body.span());
            if let [only] = all.iter().filter(is_inside).collect::<Vec<_>>()[..] {
                (near, traced) = (only.expression.span().clone(), Some(&only.expression));
            }
        }
        self.suspect_text(site, Text { item, span: &first.header(), near: &near, traced })
    }
}

/// Tells a value that the provider has chosen from one that is empty because its argument was taken out.
fn is_filled_in_by_provider(schema: &Block, path: &[PathStep], planned: &Value) -> bool {
    let is_cleared = planned.is_null() || planned.element_count() == Some(0);
    planned.has_unknown() || (!is_cleared && may_be_computed(schema, path))
}

/// A nested block always may be: the old SDK has computed blocks, though no schema says so.
fn may_be_computed(schema: &Block, path: &[PathStep]) -> bool {
    let Some((first, rest)) = path.split_first() else { return true };
    let Some(name) = first.name() else { return true };
    if let Some(inner) = nested_schema(schema, name)
        && let Some(next_attribute) = rest.iter().position(|step| matches!(step, PathStep::Attribute(_)))
    {
        return may_be_computed(inner, &rest[next_attribute..]);
    }
    schema.attributes.get(name).is_none_or(|attribute| attribute.computed)
}

/// The schema inside a nested attribute or a nested block.
fn nested_schema<'s>(schema: &'s Block, name: &str) -> Option<&'s Block> {
    if let Some(attribute) = schema.attributes.get(name)
        && let Some(nested) = &attribute.nested
    {
        return Some(&nested.object);
    }
    Some(&schema.blocks.get(name)?.block)
}
