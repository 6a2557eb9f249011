//! What the CLI configuration and the environment say about hosts.

use std::collections::BTreeMap;
use std::path::PathBuf;

use url::Url;

pub const HCP_TERRAFORM_HOST: &str = "app.terraform.io";
/// The file in the settings folder that `login` writes.
pub const CREDENTIALS_FILE: &str = "credentials.tfrc.json";

/// Hosts are named by [`host_key`]. It has no `Debug`, because it holds tokens.
#[derive(Clone, Default)]
pub struct HostSettings {
    /// For each host, what stands in for its discovery document.
    pub services: BTreeMap<String, BTreeMap<String, serde_json::Value>>,
    /// The token of each host. One in `TF_TOKEN_*` replaces one in a `credentials` block.
    pub tokens: BTreeMap<String, String>,
    /// The file that has a host's `credentials` block, unless that is the file which `login` writes.
    pub handwritten_in: BTreeMap<String, String>,
    pub credentials_helper: Option<CredentialsHelper>,
    /// Where the credentials helper is looked for.
    pub helper_folders: Vec<PathBuf>,
    pub netrc: Option<PathBuf>,
    /// The host of the `cloud` block or the `remote` backend, for which `localterraform.com` stands.
    pub backend_host: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CredentialsHelper {
    pub name: String,
    pub arguments: Vec<String>,
}

/// A host as it is compared: lower case, in punycode, and without the usual port.
pub fn host_key(host: &str) -> Option<String> {
    if host.contains(['/', '@', '?', '#']) {
        return None;
    }
    let url = Url::parse(&format!("https://{host}")).ok()?;
    Some(url[url::Position::BeforeHost..url::Position::AfterPort].to_owned())
}
