//! Takes the settings out of one CLI configuration file.

use std::path::Path;
use std::sync::Arc;

use terrane_diagnostic::{Diagnostic, Sink, Source, did_you_mean};
use terrane_environment::Environment;
use terrane_hosts::{CREDENTIALS_FILE, CredentialsHelper, host_key};

use super::setting::{Setting, settings};
use super::{CliConfig, InstallMethod, ProviderOrigin, ProviderPattern, oci};

const SETTINGS: [&str; 8] = [
    "provider_installation",
    "plugin_cache_dir",
    "plugin_cache_may_break_dependency_lock_file",
    "host",
    "credentials",
    "credentials_helper",
    "oci_credentials",
    "oci_default_credentials",
];
const METHODS: [&str; 5] = ["filesystem_mirror", "network_mirror", "oci_mirror", "direct", "dev_overrides"];

pub(super) fn add_file(config: &mut CliConfig, environment: &Environment, source: &Arc<Source>, sink: &Sink) {
    let ((), found) = Sink::collect(|sink| {
        let body = terrane_syntax::parse_lenient_file(source, sink);
        if !sink.has_errors() {
            for setting in settings(&body, sink) {
                if let Err(mistake) = add_setting(config, environment, &setting) {
                    sink.report(mistake);
                }
            }
        }
    });
    sink.report_all(found.into_iter().map(without_quotation));
}

/// A line of this file may hold a token, so a diagnostic names the line and does not show it.
fn without_quotation(mut diagnostic: Diagnostic) -> Diagnostic {
    if let Some(span) = diagnostic.span.take() {
        diagnostic.detail = format!("In {span}: {}", diagnostic.detail);
    }
    diagnostic
}

fn add_setting(config: &mut CliConfig, environment: &Environment, setting: &Setting) -> Result<(), Diagnostic> {
    match setting.name.as_str() {
        "provider_installation" => add_installation(config, setting)?,
        "plugin_cache_dir" => {
            let path = expand_variables(environment, setting.text()?);
            if config.plugin_cache_dir.is_none() && !path.is_empty() {
                config.plugin_cache_dir = Some(path.into());
            }
        }
        "plugin_cache_may_break_dependency_lock_file" => config.plugin_cache_may_break_lock_file |= setting.switch()?,
        "host" => {
            for host in setting.children()? {
                add_host(config, host)?;
            }
        }
        "credentials" => {
            for host in setting.children()? {
                add_credentials(config, host)?;
            }
        }
        "credentials_helper" => {
            for helper in setting.children()? {
                add_helper(config, helper)?;
            }
        }
        "oci_credentials" => oci::add_credentials(&mut config.oci, setting)?,
        "oci_default_credentials" => oci::add_defaults(&mut config.oci, setting)?,
        // Terrane never checks for updates, and Terraform itself ignores the last two.
        "disable_checkpoint" | "disable_checkpoint_signature" | "providers" | "provisioners" => {}
        other => {
            let mut unknown = Diagnostic::advice(format!("The CLI setting {other:?} has no effect"))
                .at(&setting.span)
                .detail("Terrane does not have this setting.");
            unknown.hint = did_you_mean(other, SETTINGS);
            return Err(unknown);
        }
    }
    Ok(())
}

fn host_name(setting: &Setting) -> Result<String, Diagnostic> {
    host_key(&setting.name).ok_or_else(|| {
        setting
            .mistake("The block's label is not a host name.")
            .hint("Write it as in \"app.example.com\", with no scheme.")
    })
}

fn add_host(config: &mut CliConfig, host: &Setting) -> Result<(), Diagnostic> {
    let services = config.hosts.services.entry(host_name(host)?).or_default();
    let Some(listed) = host.child("services")? else { return Ok(()) };
    for service in listed.children()? {
        services.insert(service.name.clone(), service.to_json());
    }
    Ok(())
}

fn add_credentials(config: &mut CliConfig, host: &Setting) -> Result<(), Diagnostic> {
    let Some(token) = host.child("token")? else { return Ok(()) };
    config.hosts.tokens.insert(host_name(host)?, token.text()?.to_owned());
    let file = host.span.source().name();
    if !Path::new(file).ends_with(CREDENTIALS_FILE) {
        config.hosts.handwritten_in.insert(host_name(host)?, file.to_owned());
    }
    Ok(())
}

fn add_helper(config: &mut CliConfig, setting: &Setting) -> Result<(), Diagnostic> {
    let mut arguments = Vec::new();
    for argument in setting.elements_of("args")? {
        arguments.push(argument.text()?.to_owned());
    }
    match config.hosts.credentials_helper.replace(CredentialsHelper { name: setting.name.clone(), arguments }) {
        Some(_) => Err(setting.mistake("There may be only one credentials_helper block.").hint("Remove the others.")),
        None => Ok(()),
    }
}

fn add_installation(config: &mut CliConfig, setting: &Setting) -> Result<(), Diagnostic> {
    if config.installation.is_some() {
        return Err(setting.mistake("There may be only one provider_installation block.").hint("Merge them."));
    }
    let methods = config.installation.insert(Vec::new());
    for block in setting.children()?.into_iter().flat_map(Setting::repeats) {
        if block.name != "dev_overrides" {
            methods.push(method(block)?);
            continue;
        }
        for item in block.children()? {
            let provider = item.name.parse().map_err(|error| item.mistake(format!("{error}.")))?;
            config.dev_overrides.insert(provider, item.text()?.into());
        }
    }
    Ok(())
}

fn method(block: &Setting) -> Result<InstallMethod, Diagnostic> {
    let origin = match block.name.as_str() {
        "filesystem_mirror" => ProviderOrigin::FilesystemMirror(block.required("path")?.text()?.into()),
        "network_mirror" => {
            let url = block.required("url")?;
            let trusts_all_hashes = block.child("trust_all_hashes")?.map_or(Ok(false), Setting::switch)?;
            ProviderOrigin::network_mirror(url.text()?, trusts_all_hashes).map_err(|error| error.at(&url.span))?
        }
        "oci_mirror" => ProviderOrigin::OciMirror(oci::template(block, &patterns(block, "include")?)?),
        "direct" => ProviderOrigin::Direct,
        other => {
            let hint = did_you_mean(other, METHODS).unwrap_or_else(|| format!("Use one of {}.", METHODS.join(", ")));
            return Err(block.mistake(format!("Terrane has no installation method named {other:?}.")).hint(hint));
        }
    };
    Ok(InstallMethod { origin, include: patterns(block, "include")?, exclude: patterns(block, "exclude")? })
}

fn patterns(block: &Setting, name: &str) -> Result<Vec<ProviderPattern>, Diagnostic> {
    let pattern = |setting: &Setting| {
        let text = setting.text()?;
        ProviderPattern::parse(text).ok_or_else(|| {
            setting
                .mistake(format!("{text:?} is not a pattern of providers."))
                .hint("Write [HOST/]NAMESPACE/NAME, where the last parts may each be *.")
        })
    };
    block.elements_of(name)?.iter().map(pattern).collect()
}

/// Replaces `$NAME` and `${NAME}`.
pub(super) fn expand_variables(environment: &Environment, text: &str) -> String {
    let mut pieces = text.split('$');
    let mut expanded = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let end = piece.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(piece.len());
        let braced = piece.strip_prefix('{').and_then(|inner| inner.split_once('}'));
        let (name, rest) = braced.unwrap_or(piece.split_at(end));
        if name.is_empty() {
            expanded.push('$');
        } else if let Some(value) = environment.variable(name) {
            expanded += value.to_str().unwrap_or_default();
        }
        expanded += rest;
    }
    expanded
}
