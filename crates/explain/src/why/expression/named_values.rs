//! Follows a local, an output or a variable to where it gets its value.

use terrane_config::{InputOrigin, Variable};
use terrane_eval::Subject;
use terrane_syntax::Expression;
use terrane_value::{PathStep, Value};

use crate::why::cause::{Cause, CauseKind};
use crate::why::site::Site;
use crate::why::tracer::Tracer;
use crate::why::value_pair::is_set;

const FROM_DEFAULT: &str = ", from its default";

impl Tracer<'_> {
    /// Explains a local, a variable or an output of the site's module.
    pub fn named_value(&mut self, site: &Site, subject: &Subject, path: &[PathStep]) -> Option<Cause> {
        let module = self.config.module(&site.module.path())?;
        let whole = self.evaluations.named(&site.module, subject)?;
        let path = whole.reachable(path);
        let values = whole.at(path);
        if !site.follows(&values) {
            return None;
        }
        let site = &site.feeding(&values);
        let full_name = format!("{}{subject}{}", site.module.prefix(), site.shown(path));
        let cause = |kind, span| Cause::new(kind, &full_name, values.statement(site.conceals)).at(span);
        match subject {
            Subject::Local(name) => {
                let local = module.locals.get(name)?;
                self.link_to(site, cause(CauseKind::Local, &local.span), &local.value, path)
            }
            Subject::Output(name) => {
                let output = module.outputs.get(name)?;
                self.link_to(site, cause(CauseKind::Output, &output.span), &output.value, path)
            }
            Subject::Variable(name) => {
                let variable = module.variables.get(name)?;
                self.variable(site, cause(CauseKind::Variable, &variable.span), variable, &values.planned, path)
            }
            _ => None,
        }
    }

    /// Follows a variable to the argument of its module's call. `planned` is the variable's value at `path`.
    fn variable(
        &mut self,
        site: &Site,
        cause: Cause,
        variable: &Variable,
        planned: &Value,
        path: &[PathStep],
    ) -> Option<Cause> {
        let (Some((caller, step)), Some(call)) = (site.module.parent(), self.config.call(&site.module.path())) else {
            return site.input(self.noting_origin(cause, variable));
        };
        let in_call = self.evaluations.in_instance(site.in_module(&caller), &call.repetition, &step.key);
        match call.arguments.get(&variable.name) {
            Some(argument) if self.supplies(&in_call, &argument.value, planned, path) => {
                self.link_to(&in_call, cause.at(argument.value.span()), &argument.value, path)
            }
            _ => site.input(cause.noting(FROM_DEFAULT)),
        }
    }

    /// Whether the variable's value at `path` comes from the argument, and not from a default.
    fn supplies(&self, site: &Site, argument: &Expression, planned: &Value, path: &[PathStep]) -> bool {
        let Some(given) = self.evaluations.of(site, argument) else { return false };
        let is_filled_in = given.at(path).planned.is_null() && !planned.is_null();
        // The variable's type may make a list of a set, in which the path then finds nothing.
        !is_filled_in || is_set(&given.at(given.reachable(path)).planned)
    }

    /// Says where a root variable was set, if that is known.
    fn noting_origin(&self, cause: Cause, variable: &Variable) -> Cause {
        let Some(inputs) = self.inputs else { return cause };
        let Some(input) = inputs.values.get(&variable.name) else { return cause.noting(FROM_DEFAULT) };
        let note = match input.origin {
            InputOrigin::Environment => ", set in the environment",
            InputOrigin::AutomaticFile | InputOrigin::NamedFile | InputOrigin::SharedFile | InputOrigin::TestFile => {
                ", set in a variables file"
            }
            InputOrigin::Flag => ", set by -var",
            InputOrigin::Prompt => ", as typed at the prompt",
            InputOrigin::SavedPlan => "",
        };
        cause.at(input.span.as_ref().unwrap_or(&variable.span)).noting(note)
    }

    fn link_to(&mut self, site: &Site, cause: Cause, expression: &Expression, path: &[PathStep]) -> Option<Cause> {
        self.link(site, cause, path, |tracer, site| tracer.trace(site, expression, path))
    }
}
