//! The results of conditions and `check` blocks, as JSON.

use terrane_model::{CheckResult, CheckStatus, Checkable, CheckedObject};

use super::state::mode_name;
use super::writer::{Json, Members, array, object, string};

pub fn checks(results: &[CheckResult]) -> impl Json {
    let mut results: Vec<&CheckResult> = results.iter().collect();
    results.sort_by_cached_key(|result| display(result));
    array(results.into_iter().map(|result| {
        object(move |it| {
            it.add("address", object(|it| write_address(it, result))).add("status", status(result.status));
            // Terraform stores them in any order.
            let mut objects: Vec<_> = result.objects.iter().collect();
            objects
                .sort_by_cached_key(|checked| format!("{}{}{}", checked.module.prefix(), result.subject, checked.key));
            it.add_filled("instances", array(objects.into_iter().map(|checked| instance(result, checked))));
        })
    }))
}

fn display(result: &CheckResult) -> String {
    format!("{}{}", result.module.prefix(), result.subject)
}

fn write_address(it: &mut Members, result: &CheckResult) {
    match &result.subject {
        Checkable::Resource(resource) => {
            it.add("kind", "resource").add("mode", mode_name(resource.mode));
            it.add("type", &resource.type_name).add("name", &resource.name)
        }
        Checkable::Output(name) => it.add("kind", "output_value").add("name", name),
        Checkable::Check(name) => it.add("kind", "check").add("name", name),
        Checkable::Variable(name) => it.add("kind", "var").add("name", name),
    };
    it.add_filled("module", string(&result.module)).add("to_display", &display(result));
}

fn instance(result: &CheckResult, checked: &CheckedObject) -> impl Json {
    let CheckedObject { module, key, .. } = checked;
    let address = object(move |it| {
        it.add_some("instance_key", Some(key).filter(|key| !key.is_none())).add_filled("module", string(module));
        it.add("to_display", &format!("{}{}{key}", module.prefix(), result.subject));
    });
    let problems = checked.failure_messages.iter().map(|message| object(move |it| _ = it.add("message", message)));
    object(move |it| {
        _ = it.add("address", address).add("status", status(checked.status)).add_filled("problems", array(problems))
    })
}

fn status(status: CheckStatus) -> &'static str {
    match status {
        CheckStatus::Pass => "pass",
        CheckStatus::Unknown => "unknown",
        CheckStatus::Fail => "fail",
        CheckStatus::Error => "error",
    }
}
