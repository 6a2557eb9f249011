//! Follows a value back through attributes, indexes and splats, into the expression that they are applied to.

use terrane_syntax::{Access, Expression};
use terrane_value::PathStep;

use super::appended;
use crate::why::finding::Finding;
use crate::why::site::{Aspect, Site};
use crate::why::tracer::{Gathering, Tracer};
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
    ) -> Vec<Finding> {
        let mut causes = Vec::new();
        for (position, access) in accesses.iter().enumerate() {
            match access {
                Access::Step(step) => reached.push(step.into()),
                Access::Index(key, _) => {
                    causes.extend(self.trace_all(site, [key]));
                    let Some(chosen) = self.evaluations.choice(site, key) else {
                        causes.extend(self.trace_any_element(site, base, &reached, key));
                        causes.extend(self.trace_all(site, keys_in(&accesses[position + 1..])));
                        return causes;
                    };
                    reached.push(PathStep::Index(chosen));
                }
                Access::Splat(on_each, _) => {
                    // The path leads into the splat's result only if no other access comes after it.
                    let is_last = position + 1 == accesses.len();
                    let (site, path) = if is_last { (site, path) } else { (&site.after(Aspect::Value), &[][..]) };
                    causes.extend(self.trace_splat(site, base, &reached, on_each, path));
                    causes.extend(self.trace_all(site, keys_in(&accesses[position + 1..])));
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
    ) -> Vec<Finding> {
        let site = &site.after(Aspect::Value);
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
    ) -> Vec<Finding> {
        let each = &site.after(Aspect::Value);
        let collection = self.evaluations.of(site, base).map(|whole| whole.at(reached));
        // A splat takes anything but a sequence for a list of one, or of none.
        let Some(collection) = collection.filter(|it| it.planned.elements().is_some()) else {
            return self.trace_accesses(each, base, reached.to_vec(), on_each, &[]);
        };
        if is_set(&collection.planned) {
            return self.trace_accesses(each, base, appended(reached, PathStep::index(0_i64)), on_each, &[]);
        }
        if let Some((element, rest)) = path.split_first() {
            return self.trace_accesses(site, base, appended(reached, element.clone()), on_each, rest);
        }
        let mut found = Gathering::default();
        found.add(site, self.trace(&site.after(Aspect::Keys), base, reached));
        for (step, _) in collection.planned.steps().filter(|_| site.aspect == Aspect::Value) {
            if !found.add(site, self.trace_accesses(site, base, appended(reached, step), on_each, &[])) {
                break;
            }
        }
        found.finish(site)
    }
}

/// The keys that accesses work out.
fn keys_in(accesses: &[Access]) -> Vec<&Expression> {
    let mut keys = Vec::new();
    for access in accesses {
        match access {
            Access::Step(_) => {}
            Access::Index(key, _) => keys.push(key),
            Access::Splat(on_each, _) => keys.extend(keys_in(on_each)),
        }
    }
    keys
}
