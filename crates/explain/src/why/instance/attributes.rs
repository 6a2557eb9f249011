//! Why one attribute of an instance differs from the stored one: the configuration, the provider or drift.

use terrane_eval::expressions_at;
use terrane_model::schema::Block;
use terrane_model::{InstanceAddress, ResourceChange};
use terrane_syntax::Expression;
use terrane_value::{Path, PathStep, Value};

use super::place;
use crate::why::cause::{Cause, CauseKind, MOST_SOUGHT};
use crate::why::expression::literal;
use crate::why::site::{Focus, Site};
use crate::why::tracer::Tracer;
use crate::why::value_pair::ValuePair;

/// An expression that sets a place in an object, and the path to that place within the expression's value.
type Setting = (Expression, Path);

impl Tracer<'_> {
    /// Explains an attribute that a reference reads. `values` are those that the reference sees.
    pub fn attribute(
        &mut self,
        site: &Site,
        address: &InstanceAddress,
        values: &ValuePair,
        path: &[PathStep],
    ) -> Option<Cause> {
        let site = &site.feeding(values);
        if let Some(read) = self.upstream_outputs(site, address, path) {
            return Some(read);
        }
        let cause = Cause::new(CauseKind::Computed, place(site, address, path), values.statement(site.conceals))
            .at(self.block_span(address));
        let change = match self.pending_change(address) {
            Some(change) if ValuePair::of(change).at(path).differ() => change,
            _ => {
                let unchanged = cause.of_kind(CauseKind::Unchanged).noting(", as before");
                return self.found_changed_or(site, address, path, unchanged);
            }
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
        self.link(site, cause, path, |tracer, site| Vec::from_iter(tracer.change(site, change)))
    }

    /// Explains those of the places that the configuration sets, or once did.
    pub(super) fn arguments(&mut self, site: &Site, change: &ResourceChange, places: &[Path]) -> Vec<Cause> {
        let mut causes = Vec::new();
        for path in places {
            causes.extend(self.argument(site, change, path));
            if causes.len() == MOST_SOUGHT {
                break;
            }
        }
        causes
    }

    /// It is `None` if the provider sets the value at `path`.
    fn argument(&mut self, site: &Site, change: &ResourceChange, path: &[PathStep]) -> Option<Cause> {
        let address = &change.address;
        let block = self.block(address)?;
        let schema = self.stage.schema(&address.block())?;
        let values = ValuePair::of(change).at(path);
        let site = site.in_module(&address.module).feeding(&values).seeking(Focus::Inputs);
        let site = &self.evaluations.in_instance(site, &block.repetition, &address.key);

        let settings = expressions_at(&block.body, schema, path);
        let span = match settings.first() {
            Some((expression, _)) => expression.span(),
            None => &block.span,
        };
        let subject = place(site, address, path);
        let cause = Cause::new(CauseKind::Argument, &subject, values.statement(site.conceals)).at(span);

        let drift = self.drift(site, address, path);
        if drift.is_some() && self.undoes_drift(change, path) {
            return Some(cause.because(Vec::from_iter(drift)));
        }
        if !self.sets_a_value(site, &settings) && is_filled_in_by_provider(schema, path, &values.planned) {
            return None;
        }
        self.link(site, cause, path, |tracer, site| {
            let mut causes = tracer.trace_settings(site, &subject, &settings);
            causes.extend(drift);
            causes
        })
    }

    /// An expression that cannot be evaluated counts as a value.
    fn sets_a_value(&self, site: &Site, settings: &[Setting]) -> bool {
        settings
            .iter()
            .any(|(expression, _)| self.evaluations.of(site, expression).is_none_or(|values| !values.planned.is_null()))
    }

    /// Finds at least one cause: if nothing feeds the argument, its own text has changed.
    fn trace_settings(&mut self, site: &Site, subject: &str, settings: &[Setting]) -> Vec<Cause> {
        let causes = self.by_strongest_focus(site, |tracer, site| {
            let mut causes = Vec::new();
            for (expression, path) in settings {
                causes.extend(tracer.trace(site, expression, path));
            }
            causes
        });
        if !causes.is_empty() {
            return causes;
        }
        let root = match settings.first() {
            Some((expression, _)) => literal(expression),
            None => Cause::new(CauseKind::Configuration, subject, "is not set"),
        };
        vec![root.certain()]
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
