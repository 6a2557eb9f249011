//! The variables that a plugin is launched with, and those among them that may shape a schema.

use sha2::{Digest, Sha256};
use terrane_environment::Environment;

/// Tells a plugin that it was started by an engine, not by hand. It is no secret.
pub const COOKIE: (&str, &str) =
    ("TF_PLUGIN_MAGIC_COOKIE", "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2");

/// The ports among which a plugin looks for a free one. Old plugins need to be told.
pub const PORTS: [(&str, &str); 2] = [("PLUGIN_MIN_PORT", "10000"), ("PLUGIN_MAX_PORT", "25000")];

/// Settings that spare a provider most of its work: writing logs that nobody reads. Those that the user has set are
/// left out.
pub fn silencing(environment: &Environment, provider_type: &str, logs_wanted: bool) -> Vec<(String, &'static str)> {
    if logs_wanted {
        return Vec::new();
    }
    let names =
        ["TF_LOG_SDK".to_owned(), format!("TF_LOG_PROVIDER_{}", provider_type.to_uppercase().replace('-', "_"))];
    names.into_iter().filter(|name| environment.variable(name).is_none()).map(|name| (name, "off")).collect()
}

// In these lists, a final `*` stands for any ending.
/// Variables that speak to the engine or the shell and not to a provider, and that come and go between commands.
const NOT_FOR_PROVIDERS: &str = "_ OLDPWD TERRANE_* TF_VAR_* TF_CLI_* TF_LOG* TF_DATA_DIR TF_WORKSPACE TF_INPUT \
    TF_IN_AUTOMATION TF_PLUGIN_CACHE_* TF_TOKEN_* TF_HTTP_* TF_ENCRYPTION";
/// Variables of shells, terminals and CI systems, whose values change between runs.
const RESTLESS: &str = "PWD SHLVL HOME PATH USER LOGNAME HOSTNAME SHELL TMPDIR LANG LC_* PS1 COLUMNS LINES \
    DISPLAY WINDOWID STY TMUX* TERM TERM_* TERMINAL_* COLORTERM ITERM* KITTY_* WEZTERM_* VSCODE_* GNOME_* DBUS_* \
    XDG_* SSH_* GPG_* DIRENV_* STARSHIP_* ATUIN_* INVOCATION_ID JOURNAL_STREAM TRACEPARENT TF_APPEND_USER_AGENT TG_* \
    CI CI_* GITHUB_* RUNNER_* ACTIONS_* GITLAB_* BUILD_* BUILDKITE* CIRCLE* JENKINS_* JOB_* SYSTEM_* AGENT_* \
    CODEBUILD_* BITBUCKET_* Path PROMPT SESSIONNAME WT_* =*";
/// Words in the names of credentials, which rotate.
const CREDENTIALS: [&str; 7] = ["TOKEN", "SECRET", "PASSWORD", "KEY", "CREDENTIAL", "CREDENTIALS", "EXPIRATION"];

fn is_listed(name: &str, list: &str) -> bool {
    list.split_whitespace().any(|pattern| match pattern.strip_suffix('*') {
        Some(start) => name.starts_with(start),
        None => name == pattern,
    })
}

/// Sums up the variables that may shape a provider's schemas. A value may switch a feature. But it also counts that a
/// variable is set at all, since the legacy SDK reports a required argument as optional while its variable is.
pub fn digest(environment: &Environment) -> [u8; 32] {
    let mut hasher = Sha256::new();
    for (name, value) in environment.variables() {
        let name = name.to_string_lossy();
        if is_listed(&name, NOT_FOR_PROVIDERS) {
            continue;
        }
        hasher.update(name.as_bytes());
        hasher.update([0, u8::from(value.is_empty())]);
        let is_credential = name.split('_').any(|word| CREDENTIALS.contains(&word));
        if !is_credential && !is_listed(&name, RESTLESS) {
            hasher.update(value.as_encoded_bytes());
        }
        hasher.update([0]);
    }
    hasher.finalize().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn silencing_yields_to_the_user_and_to_a_wish_for_logs() {
        let names = |logs, set: &str| -> Vec<String> {
            let environment = Environment::isolated("/".as_ref()).with_variable(set, "");
            silencing(&environment, "google-beta", logs).into_iter().map(|(name, _)| name).collect()
        };
        assert_eq!(names(false, ""), ["TF_LOG_SDK", "TF_LOG_PROVIDER_GOOGLE_BETA"]);
        assert_eq!(names(false, "TF_LOG_SDK"), ["TF_LOG_PROVIDER_GOOGLE_BETA"]);
        assert!(names(true, "").is_empty());
    }

    #[test]
    fn the_digest_notes_that_a_variable_is_set_even_where_it_leaves_out_the_value() {
        for (name, setting_it_counts, its_value_counts) in [
            ("ARM_FIVEPOINTZERO_BETA", true, true),
            ("KEYCLOAK_PREVIEW", true, true),
            ("TF_X_PREVIEW", true, true),
            ("AWS_ENDPOINT_URL", true, true),
            ("VSPHERE_PASSWORD", true, false),
            ("AWS_SESSION_TOKEN", true, false),
            ("JENKINS_URL", true, false),
            ("GITHUB_RUN_ID", true, false),
            ("OLDPWD", false, false),
            ("TF_VAR_size", false, false),
        ] {
            let without = Environment::isolated("/".as_ref());
            let with = |value| digest(&without.clone().with_variable(name, value));
            assert_eq!(with("true") != digest(&without), setting_it_counts, "{name}");
            assert_eq!(with("true") != with(""), setting_it_counts, "{name}");
            assert_eq!(with("true") != with("false"), its_value_counts, "{name}");
        }
    }
}
