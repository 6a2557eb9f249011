//! The variables that a plugin is launched with, and those among them that may shape a schema.

use sha2::{Digest, Sha256};
use terrane_environment::Environment;

/// Tells a plugin that it was started by an engine, not by hand. It is no secret.
pub const COOKIE: (&str, &str) =
    ("TF_PLUGIN_MAGIC_COOKIE", "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2");

/// Settings that spare a provider most of its work: writing logs that nobody reads, and collecting garbage early.
/// Those that the user has set are left out.
pub fn tuning(environment: &Environment, provider_type: &str, logs_wanted: bool) -> Vec<(String, &'static str)> {
    let mut settings = vec![("GOGC".to_owned(), "400")];
    if !logs_wanted {
        settings.push(("TF_LOG_SDK".to_owned(), "off"));
        settings.push((format!("TF_LOG_PROVIDER_{}", provider_type.to_uppercase().replace('-', "_")), "off"));
    }
    settings.retain(|(name, _)| environment.variable(name).is_none());
    settings
}

/// Variables of shells, terminals and CI systems, which change between runs. A final `*` stands for any ending.
const NOISE: &str = "_ PWD OLDPWD SHLVL HOME PATH USER LOGNAME HOSTNAME SHELL TMPDIR LANG LC_* PS1 COLUMNS LINES \
    DISPLAY WINDOWID STY TMUX* TERM* COLORTERM ITERM* KITTY_* WEZTERM_* VSCODE_* GNOME_* DBUS_* XDG_* SSH_* GPG_* \
    DIRENV_* STARSHIP_* ATUIN_* INVOCATION_ID JOURNAL_STREAM TRACEPARENT TF_* TG_* CI CI_* GITHUB_* RUNNER_* \
    ACTIONS_* GITLAB_* BUILD_* BUILDKITE* CIRCLE* JENKINS_* JOB_* SYSTEM_* AGENT_* CODEBUILD_* BITBUCKET_* \
    AWS_ENDPOINT_URL*";
/// Words in the names of credentials, which rotate.
const CREDENTIALS: [&str; 7] = ["TOKEN", "SECRET", "PASSWORD", "KEY", "CREDENTIAL", "CREDENTIALS", "EXPIRATION"];

fn may_shape_a_schema(name: &str) -> bool {
    let is_noise = NOISE.split_whitespace().any(|pattern| match pattern.strip_suffix('*') {
        Some(start) => name.starts_with(start),
        None => name == pattern,
    });
    let is_credential = name.split('_').any(|word| CREDENTIALS.contains(&word));
    !is_noise && !is_credential
}

/// Sums up the variables by which a provider may switch features, and so schemas.
pub fn digest(environment: &Environment) -> [u8; 32] {
    let mut hasher = Sha256::new();
    for (name, value) in environment.variables() {
        if may_shape_a_schema(&name.to_string_lossy()) {
            for text in [name, value] {
                hasher.update(text.as_encoded_bytes());
                hasher.update([0]);
            }
        }
    }
    hasher.finalize().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tuning_yields_to_the_user_and_to_a_wish_for_logs() {
        let names = |logs, set: &str| -> Vec<String> {
            let environment = Environment::isolated("/".as_ref()).with_variable(set, "");
            tuning(&environment, "google-beta", logs).into_iter().map(|(name, _)| name).collect()
        };
        assert_eq!(names(false, ""), ["GOGC", "TF_LOG_SDK", "TF_LOG_PROVIDER_GOOGLE_BETA"]);
        assert_eq!(names(false, "GOGC"), ["TF_LOG_SDK", "TF_LOG_PROVIDER_GOOGLE_BETA"]);
        assert_eq!(names(true, ""), ["GOGC"]);
    }

    #[test]
    fn only_variables_that_could_switch_a_feature_change_the_digest() {
        for (name, counts) in [
            ("ARM_FIVEPOINTZERO_BETA", true),
            ("KEYCLOAK_PREVIEW", true),
            ("OLDPWD", false),
            ("TF_VAR_size", false),
            ("GITHUB_RUN_ID", false),
            ("AWS_SESSION_TOKEN", false),
            ("AWS_ACCESS_KEY_ID", false),
        ] {
            let without = Environment::isolated("/".as_ref());
            let with = without.clone().with_variable(name, "true");
            assert_eq!(digest(&with) != digest(&without), counts, "{name}");
        }
    }
}
