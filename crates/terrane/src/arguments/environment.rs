//! `TF_CLI_ARGS` and `TF_CLI_ARGS_name`.

use terrane_diagnostic::Diagnostic;
use terrane_environment::Environment;

/// The words that go between a command and its typed flags. The last flag wins, so typed ones beat these, and the
/// general variable beats the command's own, as in Terraform.
pub fn extra_arguments(path: &[&str], environment: &Environment) -> Result<Vec<String>, Diagnostic> {
    let own = format!("TF_CLI_ARGS_{}", path.join("_").replace('-', "_"));
    let mut words = Vec::new();
    for name in [own.as_str(), "TF_CLI_ARGS"] {
        let Some(text) = environment.setting(name) else { continue };
        words.extend(shlex::split(&text).ok_or_else(|| {
            Diagnostic::error(format!("Cannot split {name} into arguments"))
                .detail("It ends inside quotes or after a backslash.")
                .hint("Quote it as you would for a shell.")
        })?);
    }
    Ok(words)
}
