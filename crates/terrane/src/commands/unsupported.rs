//! Commands of Terraform's that Terrane refuses by name, whatever their arguments.

use terrane_diagnostic::Diagnostic;

pub fn refusal(name: &str) -> Option<Diagnostic> {
    let way_out = match name {
        "query" => "Run it with Terraform. Terrane can apply the `import` blocks that it generates.",
        "stacks" => "Stacks run on HCP Terraform: manage them with Terraform.",
        _ => return None,
    };
    Some(Diagnostic::error(format!("Terrane does not support the {name} command")).hint(way_out))
}
