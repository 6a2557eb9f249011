//! The arguments of the kubernetes backend, and the Secrets and the server that they name.

use std::sync::Arc;

use terrane_diagnostic::Diagnostic;
use terrane_net::Url;

use super::Kubernetes;
use super::cluster::Cluster;
use super::kubeconfig::Profile;
use super::names::{self, Labels, NAME_RULE, RESERVED_LABELS};
use crate::backend::settings::{BackendContext, Block, Flag, FlagOrVariable, List, Map, Text, settings};
use crate::backend::{BackendStorage, Connect, StatePlace};

settings! {
    pub struct KubernetesSettings {
        secret_suffix: Text => required(),
        labels: Map,
        namespace: Text | "KUBE_NAMESPACE",
        in_cluster_config: FlagOrVariable | "KUBE_IN_CLUSTER_CONFIG",
        #[expect(dead_code, reason = "it has no effect in Terraform either")]
        load_config_file: Flag,
        config_path: Text | "KUBE_CONFIG_PATH",
        config_paths: List,
        config_context: Text | "KUBE_CTX",
        config_context_auth_info: Text | "KUBE_CTX_AUTH_INFO",
        config_context_cluster: Text | "KUBE_CTX_CLUSTER",
        host: Text | "KUBE_HOST",
        proxy_url: Text | "KUBE_PROXY_URL",
        insecure: FlagOrVariable | "KUBE_INSECURE",
        cluster_ca_certificate: Text | "KUBE_CLUSTER_CA_CERT_DATA",
        client_certificate: Text | "KUBE_CLIENT_CERT_DATA",
        client_key: Text | "KUBE_CLIENT_KEY_DATA",
        username: Text | "KUBE_USER",
        password: Text | "KUBE_PASSWORD",
        token: Text | "KUBE_TOKEN",
        exec: Block<Exec>,
    }
}

settings! {
    pub struct Exec {
        api_version: Text,
        command: Text,
        args: List,
        env: Map,
    }
}

impl Connect for KubernetesSettings {
    const NAME: &'static str = "kubernetes";
    const PLACING: &'static [&'static str] = &[
        "secret_suffix",
        "namespace",
        "host",
        "in_cluster_config",
        "config_path",
        "config_paths",
        "config_context",
        "config_context_cluster",
    ];

    fn place(&self, context: &BackendContext, workspace: &str) -> Result<StatePlace, Diagnostic> {
        let name = names::state_name(workspace, &self.secret_suffix.required()?);
        let place = StatePlace::new(format!("kubernetes://{}/{name}", self.namespace.get_or("default")));
        // Roots can be listed on a machine that has no kubeconfig.
        match self.profile(context).and_then(|profile| self.server(&profile)) {
            Ok(server) => Ok(place.told_apart_by(server.as_str().split_once("://").unwrap_or_default().1)),
            Err(_) => Ok(place),
        }
    }

    fn connect(&self, context: &BackendContext) -> Result<Box<dyn BackendStorage>, Diagnostic> {
        let suffix = self.suffix()?;
        let labels = self.own_labels(context)?;
        let namespace = self.namespace.get_or("default");
        if !names::is_name(&namespace) {
            return Err(self.namespace.invalid(NAME_RULE));
        }
        let profile = self.profile(context)?;
        let server = self.server(&profile)?;
        let caller = self.login(context, &profile)?;
        let cluster =
            Cluster::new(server, &namespace, profile.user, caller).map_err(|error| error.as_failed_login())?;
        Ok(Box::new(Kubernetes { cluster: Arc::new(cluster), suffix, labels }))
    }
}

impl KubernetesSettings {
    fn suffix(&self) -> Result<String, Diagnostic> {
        let suffix = self.secret_suffix.required()?;
        if !names::is_name(&suffix) {
            return Err(self.secret_suffix.invalid(NAME_RULE));
        }
        if names::ends_in_a_number(&suffix) {
            return Err(self.secret_suffix.invalid("not end in a dash and a number, as the parts of a large state do"));
        }
        Ok(suffix)
    }

    fn own_labels(&self, context: &BackendContext) -> Result<Labels, Diagnostic> {
        for (key, value) in &self.labels.0 {
            if RESERVED_LABELS.contains(&key.as_str()) {
                return Err(context.invalid("labels", &format!("not set {key:?}, by which the state is found")));
            }
            if !names::is_label(key, value) {
                let rule = "have names and values of at most 63 letters, digits, dashes, underscores and dots";
                return Err(context.invalid("labels", rule).detail(format!("Kubernetes would refuse {key:?}.")));
            }
        }
        Ok(self.labels.0.iter().cloned().collect())
    }

    /// As in Terraform, a bare host is reached over TLS only if some setting speaks of TLS.
    fn server(&self, profile: &Profile) -> Result<Url, Diagnostic> {
        let Profile { cluster, user } = profile;
        let address = self.host.get().or_else(|| cluster.server.clone()).unwrap_or_default();
        if address.contains("://") {
            return self.host.parse_url(&address);
        }
        let in_file = [
            &cluster.certificate_authority,
            &cluster.certificate_authority_data,
            &user.client_certificate,
            &user.client_certificate_data,
        ];
        let has_tls = self.insecure.is_on()?
            || self.cluster_ca_certificate.is_set()
            || self.client_certificate.is_set()
            || cluster.insecure_skip_tls_verify == Some(true)
            || in_file.iter().any(|entry| entry.is_some());
        self.host.parse_url(&format!("{}://{address}", if has_tls { "https" } else { "http" }))
    }
}
