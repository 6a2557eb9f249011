//! Commands and flags of Terraform's and OpenTofu's that Terrane refuses by name.

use terrane_diagnostic::Diagnostic;

pub fn refusal(name: &str) -> Option<Diagnostic> {
    let way_out = match name {
        "stacks" => "Stacks run on HCP Terraform: manage them with Terraform.",
        _ => return None,
    };
    Some(Diagnostic::error(format!("Terrane does not support the {name} command")).hint(way_out))
}

/// For a flag that the command does not have.
pub fn flag_refusal(name: &str) -> Option<Diagnostic> {
    let (place, way_out) = match name {
        "policies" => ("", "Check the output of `terrane show -json` with a policy tool, such as Conftest."),
        "deprecation" => ("", "Leave it out: every warning is shown. -compact-warnings makes them short."),
        "json-into" => (" here", "Use it with a command that has it, such as plan, apply or output."),
        _ => return None,
    };
    Some(Diagnostic::error(format!("Terrane does not support -{name}{place}")).hint(way_out))
}
