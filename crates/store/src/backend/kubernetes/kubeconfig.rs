//! The cluster and the user that kubeconfig files choose, or that a pod's service account stands for.

use std::path::{Path, PathBuf};

use kube::config::{AuthInfo, Cluster, Kubeconfig, KubeconfigError};
use terrane_diagnostic::Diagnostic;
use terrane_environment::Environment;

use super::KubernetesSettings;
use crate::backend::settings::{BackendContext, Text, first_variable, home_expanded};

const SERVICE_ACCOUNT: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

/// What the backend's own arguments are laid over. Its paths have been located.
#[derive(Default)]
pub struct Profile {
    pub cluster: Cluster,
    pub user: AuthInfo,
}

impl KubernetesSettings {
    pub(super) fn profile(&self, context: &BackendContext) -> Result<Profile, Diagnostic> {
        let environment = &context.environment;
        if self.in_cluster_config.is_on()? {
            let rule = "be set only in a pod, which has KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT";
            return service_account(environment).ok_or_else(|| self.in_cluster_config.invalid(rule));
        }
        let paths = self.kubeconfig_paths(environment);
        let mut merged = None;
        for path in paths.iter().filter(|path| path.exists()) {
            merged = Some(merge(merged.unwrap_or_default(), path)?);
        }
        let profile = match merged {
            Some(kubeconfig) => self.choose(kubeconfig)?,
            // A pod's token goes to no host but its own cluster's unless that was asked for.
            None if paths.is_empty() && !self.host.is_set() => service_account(environment).unwrap_or_default(),
            None => Profile::default(),
        };
        if profile.cluster.server.is_none() && !self.host.is_set() {
            return Err(no_cluster(&paths));
        }
        Ok(profile)
    }

    /// As in Terraform, neither `KUBECONFIG` nor `~/.kube/config` counts.
    fn kubeconfig_paths(&self, environment: &Environment) -> Vec<PathBuf> {
        let listed = first_variable(environment, &["KUBE_CONFIG_PATHS"]).unwrap_or_default();
        let paths = match self.config_path.get() {
            Some(path) => vec![path],
            None if !self.config_paths.0.is_empty() => self.config_paths.0.clone(),
            None => std::env::split_paths(&listed).map(|path| path.display().to_string()).collect(),
        };
        let named = paths.iter().filter(|path| !path.is_empty());
        named.map(|path| environment.locate(home_expanded(environment, path))).collect()
    }

    fn choose(&self, kubeconfig: Kubeconfig) -> Result<Profile, Diagnostic> {
        let contexts = kubeconfig.contexts.into_iter().map(|named| (named.name, named.context));
        let context = pick(&self.config_context, kubeconfig.current_context, contexts)?;
        let clusters = kubeconfig.clusters.into_iter().map(|named| (named.name, named.cluster));
        let cluster = pick(&self.config_context_cluster, Some(context.cluster), clusters)?;
        let users = kubeconfig.auth_infos.into_iter().map(|named| (named.name, named.auth_info));
        let user = pick(&self.config_context_auth_info, context.user, users)?;
        // Kubernetes's own clients keep a file's credentials from a server without TLS.
        let is_plain = cluster.server.as_ref().is_some_and(|server| server.starts_with("http://"));
        Ok(Profile { cluster, user: if is_plain { without_credentials(user) } else { user } })
    }
}

fn without_credentials(user: AuthInfo) -> AuthInfo {
    let AuthInfo { impersonate, impersonate_uid, impersonate_groups, impersonate_user_extra, .. } = user;
    AuthInfo { impersonate, impersonate_uid, impersonate_groups, impersonate_user_extra, ..AuthInfo::default() }
}

/// The entry that an argument names, which must exist, or else the one that the files name.
fn pick<T: Default>(
    argument: &Text,
    usual: Option<String>,
    entries: impl Iterator<Item = (String, Option<T>)>,
) -> Result<T, Diagnostic> {
    let wanted = argument.get().or(usual);
    let mut others = Vec::new();
    for (name, entry) in entries {
        if Some(&name) == wanted.as_ref() {
            return Ok(entry.unwrap_or_default());
        }
        others.push(name);
    }
    let Some(missing) = argument.get() else { return Ok(T::default()) };
    let known = if others.is_empty() { "none".to_owned() } else { terrane_diagnostic::a_few(&others, 10) };
    let detail = format!("The kubeconfig has no {missing:?}. Of that kind, it has {known}.");
    Err(argument.invalid("name an entry of the kubeconfig").detail(detail))
}

/// What an earlier file has stays.
fn merge(earlier: Kubeconfig, path: &Path) -> Result<Kubeconfig, Diagnostic> {
    let read = match Environment::absolute(path) {
        Ok(absolute) => Kubeconfig::read_from(absolute),
        Err(error) => Err(KubeconfigError::ReadConfig(error, path.to_owned())),
    };
    let merged = read.and_then(|mut later| {
        later.current_context.take_if(|name| name.is_empty());
        earlier.merge(later)
    });
    merged.map_err(|error| {
        let cause = match error {
            KubeconfigError::ReadConfig(error, _) => error.to_string(),
            // The parser's own words quote the file, with its tokens.
            KubeconfigError::Parse(error) => match error.location() {
                Some(location) => format!("it is malformed at line {}", location.line()),
                None => "it is malformed".to_owned(),
            },
            other => other.to_string(),
        };
        Diagnostic::error(format!("Cannot read the kubeconfig {}", path.display()))
            .detail(format!("The cause: {cause}."))
            .hint("Correct it, or name another in config_path.")
    })
}

/// `None` outside a pod.
fn service_account(environment: &Environment) -> Option<Profile> {
    let host = first_variable(environment, &["KUBERNETES_SERVICE_HOST"])?;
    let port = first_variable(environment, &["KUBERNETES_SERVICE_PORT"])?;
    let server = if host.contains(':') { format!("https://[{host}]:{port}") } else { format!("https://{host}:{port}") };
    let certificate_authority = Some(format!("{SERVICE_ACCOUNT}/ca.crt"));
    Some(Profile {
        cluster: Cluster { server: Some(server), certificate_authority, ..Cluster::default() },
        user: AuthInfo { token_file: Some(format!("{SERVICE_ACCOUNT}/token")), ..AuthInfo::default() },
    })
}

fn no_cluster(paths: &[PathBuf]) -> Diagnostic {
    let error = Diagnostic::error("The kubernetes backend needs a cluster");
    if paths.is_empty() {
        return error
            .detail("It reads neither KUBECONFIG nor ~/.kube/config unless it is told to.")
            .hint("Set config_path or KUBE_CONFIG_PATH, or else host, or in_cluster_config.");
    }
    if paths.iter().any(|path| path.exists()) {
        return error.detail("The kubeconfig's current context names none.").hint("Choose one with config_context.");
    }
    error
        .detail(format!("The file {} does not exist.", paths[0].display()))
        .hint("Correct config_path, or KUBE_CONFIG_PATH.")
}
