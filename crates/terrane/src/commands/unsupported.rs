//! Commands of Terraform's that Terrane refuses by name, whatever their arguments.

use terrane_diagnostic::Diagnostic;

pub fn refusal(name: &str) -> Option<Diagnostic> {
    let way_out = match name {
        "login" | "logout" => {
            "Give a host's token in TF_TOKEN_<host>, or in a `credentials` block of the CLI configuration. \
             Tokens that `terraform login` saved are read too."
        }
        "stacks" => "Stacks run on HCP Terraform: manage them with Terraform.",
        _ => return None,
    };
    Some(Diagnostic::error(format!("Terrane does not support the {name} command")).hint(way_out))
}
