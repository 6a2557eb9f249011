//! Follows a value back through attributes, indexes and splats, into the expression that they are applied to.

use terrane_syntax::{Access, Expression};
use terrane_value::PathStep;

use super::appended;
use crate::why::cause::{Cause, is_cut_short, shortlist};
use crate::why::site::Site;
use crate::why::tracer::Tracer;
use crate::why::value_pair::is_set;

impl Tracer<'_> {
    /// `reached` is the way into `base` that earlier accesses have gone.
    pub(super) fn trace_accesses(
        &mut self,
        site: &Site,
        base: &Expression,
        mut reached: Vec<PathStep>,
        accesses: &[Access],
        path: &[PathStep],
    ) -> Vec<Cause> {
        let mut causes = Vec::new();
        for (position, access) in accesses.iter().enumerate() {
            match access {
                Access::Step(step) => reached.push(step.into()),
                Access::Index(key, _) => {
                    causes.extend(self.trace_choice(site, key));
                    let Some(chosen) = self.evaluations.choice(site, key) else {
                        causes.extend(self.trace_any_element(site, base, &reached, key));
                        return causes;
                    };
                    reached.push(PathStep::Index(chosen));
                }
                Access::Splat(on_each, _) => {
                    // The path leads into the splat's result only if no other access comes after it.
                    let is_last = position + 1 == accesses.len();
                    let path = if is_last { path } else { &[] };
                    causes.extend(self.trace_splat(site, base, &reached, on_each, path));
                    return causes;
                }
            }
        }
        reached.extend_from_slice(path);
        causes.extend(self.trace(site, base, &reached));
        causes
    }

    /// Follows the whole collection, for a key that is unknown or secret. A secret key hides the elements too.
    fn trace_any_element(
        &mut self,
        site: &Site,
        base: &Expression,
        reached: &[PathStep],
        key: &Expression,
    ) -> Vec<Cause> {
        match self.evaluations.of(site, key) {
            Some(keys) => self.trace(&site.feeding(&keys), base, reached),
            None => self.trace(site, base, reached),
        }
    }

    /// `on_each` are the accesses that the splat applies to each element.
    fn trace_splat(
        &mut self,
        site: &Site,
        base: &Expression,
        reached: &[PathStep],
        on_each: &[Access],
        path: &[PathStep],
    ) -> Vec<Cause> {
        let Some(whole) = self.evaluations.of(site, base) else { return Vec::new() };
        let collection = whole.at(reached);
        // A splat takes an object or a map for a list of one.
        if collection.planned.entries().is_some() {
            return self.trace_accesses(site, base, reached.to_vec(), on_each, &[]);
        }
        if let Some((element, rest)) = path.split_first()
            && !is_set(&collection.planned)
        {
            return self.trace_accesses(site, base, appended(reached, element.clone()), on_each, rest);
        }
        let mut causes = self.trace_keys(site, base, reached, &collection);
        for (step, _) in collection.planned.steps() {
            causes.extend(self.trace_accesses(site, base, appended(reached, step), on_each, &[]));
            causes = shortlist(causes);
            if is_cut_short(&causes) {
                break;
            }
        }
        causes
    }
}
