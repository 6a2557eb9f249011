//! Evaluation before there is any state or provider: module sources and versions, backends and encryption.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::HashMap;
use std::path::Path;

use terrane_diagnostic::{Diagnostic, Errors, OrReport, Reported, Sink, Span, Spanned, did_you_mean};
use terrane_environment::Environment;
use terrane_eval::{Functions, Reference, Scope, Subject, evaluate};
use terrane_functions::{Context, Library};
use terrane_model::{Name, ProviderSource};
use terrane_syntax::{Expression, MAX_NESTING};
use terrane_value::{Marks, Type, Value, convert};

use crate::{Constraints, Inputs, Module, ModuleCall, Variable, VersionError};

/// What is known about a run before its configuration is loaded.
#[derive(Clone, Copy)]
pub struct StaticValues<'a> {
    pub inputs: &'a Inputs,
    pub workspace: &'a str,
    pub environment: &'a Environment,
}

/// A module's variables and locals, as far as they follow from the root's inputs alone.
pub struct StaticScope<'a> {
    module: &'a Module,
    caller: Option<(&'a StaticScope<'a>, &'a ModuleCall)>,
    values: StaticValues<'a>,
    /// Whether variables that are not `const` are out of bounds.
    constants_only: bool,
    /// `None` while one is being worked out.
    known: RefCell<HashMap<Subject, Option<Result<Value, Diagnostic>>>>,
    /// These two are used in the root's scope only.
    depth: Cell<usize>,
    library: OnceCell<Library>,
}

impl<'a> StaticScope<'a> {
    pub fn new(root: &'a Module, values: StaticValues<'a>) -> StaticScope<'a> {
        StaticScope {
            module: root,
            caller: None,
            values,
            constants_only: false,
            known: RefCell::default(),
            depth: Cell::default(),
            library: OnceCell::new(),
        }
    }

    pub(crate) fn child(&'a self, call: &'a ModuleCall, module: &'a Module) -> StaticScope<'a> {
        StaticScope { caller: Some((self, call)), ..StaticScope::new(module, self.values) }
    }

    /// The same scope, without the variables that are not `const`.
    pub(crate) fn of_constants(&self) -> StaticScope<'a> {
        StaticScope { caller: self.caller, constants_only: true, ..StaticScope::new(self.module, self.values) }
    }

    pub(crate) fn module(&self) -> &'a Module {
        self.module
    }

    fn root(&self) -> &StaticScope<'a> {
        std::iter::successors(Some(self), |scope| Some(scope.caller?.0)).last().unwrap_or(self)
    }

    /// A string that will be shown and recorded, or nothing for a null.
    pub(crate) fn text(&self, expression: &Expression, what: &str) -> Result<Option<Spanned<String>>, Errors> {
        let value = evaluate(expression, self)?;
        Ok(if value.is_null() { None } else { Some(text_of(&value, expression.span(), what)?) })
    }

    /// Checks that each `const` variable has its value already, and that the value is valid.
    pub(crate) fn check_constants(&self, sink: &Sink) -> Result<(), Reported> {
        let ((), mistakes) = Sink::collect(|sink| self.report_wrong_constants(sink));
        Errors::check(mistakes).or_report(sink)
    }

    fn report_wrong_constants(&self, sink: &Sink) {
        for variable in self.module.variables.values().filter(|variable| variable.constant) {
            if let Some((caller, call)) = self.caller {
                let Some(argument) = call.arguments.get(&variable.name) else { continue };
                if !evaluate(&argument.value, &caller.of_constants()).is_ok_and(|value| !value.has_unknown()) {
                    sink.report(
                        Diagnostic::error("Const variables must be known")
                            .at(argument.value.span())
                            .detail(format!(
                                "{:?} is const, so it needs its value before modules are installed.",
                                variable.name
                            ))
                            .hint("Build the value from literals and other const variables only."),
                    );
                    continue;
                }
            }
            if self.variable(&variable.name).or_report(sink).is_ok() {
                self.check_validations(variable, sink);
            }
        }
    }

    /// A rule that cannot be evaluated yet is left to the plan.
    fn check_validations(&self, variable: &Variable, sink: &Sink) {
        let given_at = match self.caller {
            Some((_, call)) => call.arguments.get(&variable.name).map(|argument| argument.value.span()),
            None => self.values.inputs.values.get(&variable.name).and_then(|input| input.span.as_ref()),
        };
        let span = given_at.unwrap_or(&variable.span);
        for rule in &variable.validations {
            if evaluate(&rule.condition, self).is_ok_and(|holds| holds.as_bool() == Some(false))
                && let Ok(Some(message)) = self.text(&rule.error_message, "error message")
            {
                let failure = Diagnostic::error("Invalid value for variable").at(span).detail(message.value);
                sink.report(failure.hint(format!("Give a value that passes the rule on {}.", rule.span)));
            }
        }
    }

    fn remembered(
        &self,
        subject: &Subject,
        work: impl FnOnce() -> Result<Value, Diagnostic>,
    ) -> Result<Value, Diagnostic> {
        if let Some(known) = self.known.borrow().get(subject) {
            return known.clone().unwrap_or_else(|| {
                let cycle = Diagnostic::error(format!("Cycle: {subject} depends on itself"));
                Err(cycle.hint("Remove one of the references on the loop."))
            });
        }
        let depth = &self.root().depth;
        if depth.get() >= MAX_NESTING {
            return Err(Diagnostic::error("Too long a chain of references")
                .detail(format!("The limit for a value that is needed before planning is {MAX_NESTING}."))
                .hint("Work it out in fewer steps."));
        }
        self.known.borrow_mut().insert(subject.clone(), None);
        depth.update(|depth| depth + 1);
        let result = work();
        depth.update(|depth| depth - 1);
        self.known.borrow_mut().insert(subject.clone(), Some(result.clone()));
        result
    }

    fn evaluate(&self, expression: &Expression) -> Result<Value, Diagnostic> {
        evaluate(expression, self).map_err(|errors| errors[0].clone())
    }

    fn local(&self, name: &Name) -> Result<Value, Diagnostic> {
        let locals = &self.module.locals;
        self.evaluate(&locals.get(name).ok_or_else(|| undeclared("local value", name, locals.keys()))?.value)
    }

    fn variable(&self, name: &Name) -> Result<Value, Diagnostic> {
        let variables = &self.module.variables;
        let variable = variables.get(name).ok_or_else(|| undeclared("input variable", name, variables.keys()))?;
        if self.constants_only && !variable.constant {
            return Err(Diagnostic::error(format!("var.{name} is not const"))
                .detail("This value is needed to install providers, before there is a plan.")
                .hint("Add const = true to the variable's block."));
        }
        let given = match self.caller {
            Some((caller, call)) => call.arguments.get(name).map(|it| caller.evaluate(&it.value)).transpose()?,
            None => self.values.inputs.values.get(name).map(|input| input.value.clone()),
        };
        let given = given.filter(|value| variable.nullable || !value.is_null()).or_else(|| variable.default.clone());
        let given = given.ok_or_else(|| {
            Diagnostic::error("No value for required variable")
                .at(&variable.span)
                .detail(format!("var.{name} has no default, and is needed to load the configuration."))
                .hint(format!("Set it with -var {name}=…, a -var-file or TF_VAR_{name}."))
        })?;
        let value = variable.constraint.apply(&given).map_err(|cause| {
            Diagnostic::error("Invalid value for input variable")
                .at(&variable.span)
                .detail(format!("The value given for var.{name} does not suit its type: {cause}."))
                .hint("Change the value or the type.")
        })?;
        let value = if variable.sensitive { value.with_marks(Marks::SENSITIVE) } else { value };
        Ok(if variable.ephemeral { value.with_marks(Marks::EPHEMERAL) } else { value })
    }
}

impl Scope for StaticScope<'_> {
    fn value(&self, reference: &Reference) -> Result<Value, Diagnostic> {
        let path = |path: &Path| Ok(crate::path_value(path));
        match &reference.subject {
            subject @ Subject::Variable(name) => self.remembered(subject, || self.variable(name)),
            subject @ Subject::Local(name) => self.remembered(subject, || self.local(name)),
            Subject::PathModule => path(&self.module.folder),
            Subject::PathRoot => path(&self.root().module.folder),
            Subject::PathCwd => path(self.values.environment.starting_folder()),
            Subject::Workspace => Ok(Value::from(self.values.workspace)),
            _ => Err(too_late(reference)),
        }
    }

    fn functions(&self) -> Option<&dyn Functions> {
        let library = || Library::new(Context { pure_only: true, ..Context::new(self.values.environment) });
        Some(self.root().library.get_or_init(library))
    }
}

pub(crate) fn too_late(reference: &Reference) -> Diagnostic {
    Diagnostic::error("Dynamic value in static context")
        .at(&reference.span)
        .detail(format!("This is needed to load the configuration, when {} has no value yet.", reference.subject))
        .hint("Use only variables, locals, path and terraform.workspace here.")
}

fn undeclared<'a>(noun: &str, name: &str, declared: impl Iterator<Item = &'a Name>) -> Diagnostic {
    Diagnostic::error(format!("Reference to undeclared {noun}"))
        .detail(format!("This module has no {noun} named {name:?}."))
        .hint(did_you_mean(name, declared).unwrap_or("Declare it, or remove the reference.".into()))
}

pub(crate) fn text_of(value: &Value, span: &Span, what: &str) -> Result<Spanned<String>, Diagnostic> {
    let invalid =
        |detail: &str, hint: &str| Diagnostic::error(format!("Invalid {what}")).at(span).detail(detail).hint(hint);
    if value.has_marks() {
        return Err(invalid("It is shown and recorded, so it cannot be sensitive or ephemeral.", "Use a plain value."));
    }
    match convert(value, &Type::String).ok().as_ref().and_then(Value::as_str) {
        Some(text) => Ok(Spanned { value: text.into(), span: span.clone() }),
        None => Err(invalid("It must be a string that is known before planning.", "Write it in quotes.")),
    }
}

pub(crate) fn constraints(
    text: &Spanned<String>,
    parse: fn(&str) -> Result<Constraints, VersionError>,
) -> Result<Spanned<Constraints>, Diagnostic> {
    let value = parse(&text.value).map_err(|cause| {
        Diagnostic::error("Invalid version constraint")
            .at(&text.span)
            .detail(cause.to_string())
            .hint("Write it as in \"~> 1.2\" or \">= 1.2.0, < 2.0.0\".")
    })?;
    Ok(Spanned { value, span: text.span.clone() })
}

pub(crate) fn provider_source(text: &Spanned<String>) -> Result<ProviderSource, Diagnostic> {
    let invalid = |detail: String, hint: String| {
        Diagnostic::error("Invalid provider source string").at(&text.span).detail(detail).hint(hint)
    };
    let source: ProviderSource = text.value.parse().map_err(|cause| {
        invalid(format!("The source is wrong: {cause}."), "Write it as in \"hashicorp/aws\".".into())
    })?;
    if &*source.name == "terraform" && !text.value.contains('/') {
        return Ok(ProviderSource::implied("terraform"));
    }
    match source.name.strip_prefix("terraform-provider-").or(source.name.strip_prefix("terraform-")) {
        Some(bare) => Err(invalid(
            "A provider's repository has \"terraform-provider-\" in its name, but its source does not.".into(),
            format!("Did you mean \"{}/{bare}\"?", source.namespace),
        )),
        None => Ok(source),
    }
}
