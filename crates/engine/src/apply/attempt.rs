//! The one call that changes an object, and what to make of its answer.

use terrane_diagnostic::{Diagnostic, OrReport, Reported};
use terrane_provider::{Answer, ApplyRequest, Remote, Written};
use terrane_value::{Marks, Value, ValueError};

use crate::instance::Instance;
use crate::object::{misfit, unmarked, without_write_only};
use crate::providers::no_answer;

/// A call that the provider has answered.
pub struct Attempt {
    /// It is fit to store even after a failure, so that no object is lost. Its value is null if there is no object.
    pub object: Remote,
    pub outcome: Result<(), Reported>,
}

/// Fails if there is no usable answer, which leaves the call in doubt.
pub fn attempt(instance: &Instance, prior: &Value, planned: &Remote, config: &Value) -> Result<Attempt, Reported> {
    let sink = instance.walk.sink;
    let prior = &prior.without_marks_deep(Marks::ALL);
    let config = &config.without_marks_deep(Marks::ALL);
    let Answer { result, problems } =
        instance.provider.apply(instance.ty(), ApplyRequest { prior, planned: &unmarked(planned), config });
    let mut outcome = Ok(());
    for diagnostic in problems.into_iter().map(|problem| instance.locate(problem)) {
        if diagnostic.is_error() {
            outcome = Err(sink.fail(diagnostic));
        } else {
            sink.report(diagnostic);
        }
    }
    let usable = match (result, outcome) {
        (Some(written), _) => instance.check_conforms(&written.object.value).or_report(sink).and(Ok(written)),
        (None, Err(reported)) => Err(reported),
        (None, Ok(())) => Err(sink.fail(no_answer())),
    };
    if usable.is_err() {
        sink.report(instance.locate(outcome_unknown(instance)));
    }
    let Written { object, legacy } = usable?;
    if outcome.is_ok() {
        outcome = check_result(instance, &planned.value, &object.value, legacy).or_report(sink);
    }
    let value = without_write_only(instance.schema(), &object.value.unknown_as_null());
    Ok(Attempt { object: Remote { value: instance.remarked(&value, &planned.value), ..object }, outcome })
}

/// The old SDK may stray from its plan, though not in whether the object exists.
fn check_result(instance: &Instance, planned: &Value, result: &Value, legacy: bool) -> Result<(), Diagnostic> {
    instance.check_storable(result)?;
    let fault = match (planned.is_null(), result.is_null()) {
        (true, false) => Some(ValueError::new("it should be gone, and still exists")),
        (false, true) => Some(ValueError::new("it should exist, and is absent")),
        _ if legacy => None,
        _ => misfit(&planned.unmark_deep().0, result),
    };
    match fault {
        Some(fault) => Err(instance.breach("Provider produced inconsistent result after apply", fault)),
        None => Ok(()),
    }
}

fn outcome_unknown(instance: &Instance) -> Diagnostic {
    let address = &instance.address;
    Diagnostic::warning("The outcome of a change is not known")
        .detail(format!(
            "The provider gave no usable answer for {address}, so the change may or may not have happened."
        ))
        .hint("Look for the object before the next apply, and import it if it exists and is not in the state.")
}
