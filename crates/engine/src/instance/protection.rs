//! `prevent_destroy`.

use terrane_config::Protection;
use terrane_diagnostic::{Diagnostic, Errors, OrReport, Reported};
use terrane_model::Action;
use terrane_syntax::Expression;
use terrane_value::{Type, convert};

use super::handle::Instance;
use crate::evaluation::BlockScope;

/// Refuses an action that `prevent_destroy` forbids.
pub fn check_protection(instance: &Instance, action: Action) -> Result<(), Reported> {
    if !action.deletes() || !is_protected(instance).or_report(instance.sink)? {
        return Ok(());
    }
    let error = Diagnostic::error("Instance cannot be destroyed")
        .detail(format!("{} has `prevent_destroy`, and this plan would destroy it.", instance.address))
        .hint("Undo the change that calls for it, leave it out with -target, or remove `prevent_destroy`.");
    Err(instance.fail(error))
}

fn is_protected(instance: &Instance) -> Result<bool, Errors> {
    let expression = match instance.block.protection() {
        Protection::Constant(is_set) => return Ok(*is_set),
        Protection::Computed(expression) => expression,
    };
    let address = &instance.address;
    let undecided = Diagnostic::error("Cannot tell whether an instance may be destroyed").at(expression.span());
    let Some(instance) = instance.in_its_module() else {
        return Err(undecided
            .detail(format!("{} is no longer declared, so this has no value for {address}.", address.module))
            .hint(format!("Put it back, run `terrane destroy -target='{}'`, and then remove it.", address.module))
            .into());
    };
    protection_in(instance.scope(), expression)?.ok_or_else(|| {
        undecided
            .detail(format!("This is known only after an apply, and the plan would destroy {address}."))
            .hint("Base it on variables, or first apply what it needs with -target.")
            .into()
    })
}

/// Gives nothing while the value is unknown.
pub fn protection_in(scope: BlockScope, expression: &Expression) -> Result<Option<bool>, Errors> {
    match convert(&scope.evaluate(expression)?, &Type::Bool) {
        Ok(value) if !value.is_null() && !value.has_marks() => Ok(value.as_bool()),
        _ => Err(Diagnostic::error("Invalid value for prevent_destroy")
            .at(expression.span())
            .detail("It must be true or false, and neither sensitive nor ephemeral.")
            .hint("Base it on a plain variable of type bool that has a value.")
            .into()),
    }
}
