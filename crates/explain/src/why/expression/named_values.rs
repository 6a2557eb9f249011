//! Follows a local, an output or a variable to where it gets its value.

use terrane_config::Variable;
use terrane_eval::Subject;
use terrane_syntax::Expression;
use terrane_value::PathStep;

use crate::memory::Item;
use crate::why::cause::CauseKind;
use crate::why::finding::Finding;
use crate::why::site::Site;
use crate::why::suspects::Text;
use crate::why::tracer::Tracer;
use crate::why::value_pair::ValuePair;

impl Tracer<'_> {
    /// Explains a local, a variable or an output of the site's module.
    pub fn named_value(&mut self, site: &Site, subject: &Subject, path: &[PathStep]) -> Option<Finding> {
        let whole = self.evaluations.named(&site.module, subject)?;
        let (site, path, values) = site.enter(&whole, path)?;
        let (item, link) = self.line_of_value(&site, subject, path, &values)?;
        let module = self.config.module(&site.module.path())?;
        let expression = match subject {
            Subject::Local(name) => &module.locals.get(name)?.value,
            Subject::Output(name) => &module.outputs.get(name)?.value,
            Subject::Variable(name) => return self.variable(&site, link, module.variables.get(name)?, &values, path),
            _ => return None,
        };
        self.link(&site, link, path, |tracer, site| tracer.trace_text(site, item, expression, path))
    }

    /// The item that a named value is, and the line that says what is at `path` in it.
    pub fn line_of_value(
        &self,
        site: &Site,
        subject: &Subject,
        path: &[PathStep],
        values: &ValuePair,
    ) -> Option<(Item, Finding)> {
        let within = site.module.path();
        let module = self.config.module(&within)?;
        let (item, kind, span) = match subject.clone() {
            Subject::Local(name) => {
                (Item::Local(within, name.clone()), CauseKind::Local, &module.locals.get(&name)?.span)
            }
            Subject::Output(name) => {
                (Item::Output(within, name.clone()), CauseKind::Output, &module.outputs.get(&name)?.span)
            }
            Subject::Variable(name) => {
                let span = &module.variables.get(&name)?.span;
                let item = if within.is_root() { Item::Input(name) } else { Item::Declaration(within, name) };
                (item, CauseKind::Variable, span)
            }
            _ => return None,
        };
        let full_name = format!("{}{subject}{}", site.module.prefix(), site.shown(path));
        let statement = values.statement_showing(self.showing(site, &item));
        Some((item, Finding::new(kind, full_name, &statement).at(span).about_value(statement)))
    }

    /// Follows an expression that is an item of the memory, and so a suspect itself.
    pub fn trace_text(&mut self, site: &Site, item: Item, expression: &Expression, path: &[PathStep]) -> Vec<Finding> {
        let mut findings = self.trace(site, expression, path);
        findings.extend(self.suspect_text(site, Text::of(item, expression, path)));
        findings
    }

    /// Follows a variable to the argument of its module's call. `values` are the variable's at `path`.
    fn variable(
        &mut self,
        site: &Site,
        link: Finding,
        variable: &Variable,
        values: &ValuePair,
        path: &[PathStep],
    ) -> Option<Finding> {
        let callee = site.module.path();
        let (Some((caller, step)), Some(call)) = (site.module.parent(), self.config.call(&callee)) else {
            return self.suspect_input(site, variable, link, values);
        };
        let Some(argument) = call.arguments.get(&variable.name) else {
            return self.link(site, link.noting(", from its default"), path, |tracer, site| {
                let removed = tracer.suspect_removed_argument(site, variable, &call.span);
                removed.into_iter().chain(tracer.suspect_declaration(site, variable, values)).collect()
            });
        };
        self.link(site, link.at(argument.value.span()), path, |tracer, site| {
            let repetition = (Item::Expansion(callee.clone()), &call.repetition);
            let in_call = tracer.evaluations.in_instance(site.in_module(&caller), repetition, &step.key);
            let item = Item::Argument(callee, variable.name.clone());
            let mut findings = tracer.trace_text(&in_call, item, &argument.value, path);
            // With no memory, a type is too unlikely to list, unless it has filled in a default.
            let given = tracer.evaluations.of(&in_call, &argument.value);
            let is_filled_in = given.is_some_and(|given| given.at(path).planned.is_null()) && !values.planned.is_null();
            if tracer.recollection.memory.is_some() || is_filled_in {
                findings.extend(tracer.suspect_declaration(site, variable, values));
            }
            findings
        })
    }
}
