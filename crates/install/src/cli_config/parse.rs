use std::sync::Arc;

use terrane_diagnostic::{Diagnostic, Sink, Source, did_you_mean};

use super::node::{Node, nodes};
use super::{CliConfig, CredentialsHelper, Method, Origin, Pattern, host_key};

const SETTINGS: [&str; 6] = [
    "provider_installation",
    "plugin_cache_dir",
    "plugin_cache_may_break_dependency_lock_file",
    "host",
    "credentials",
    "credentials_helper",
];
const METHODS: [&str; 4] = ["filesystem_mirror", "network_mirror", "direct", "dev_overrides"];

pub(super) fn add_file(config: &mut CliConfig, source: &Arc<Source>, sink: &Sink) {
    let ((), found) = Sink::collect(|sink| {
        let body = terrane_syntax::parse_lenient_file(source, sink);
        if !sink.has_errors() {
            for node in nodes(&body, sink) {
                sink.report_all(add_setting(config, &node).err());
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

fn add_setting(config: &mut CliConfig, node: &Node) -> Result<(), Diagnostic> {
    match node.name.as_str() {
        "provider_installation" => add_installation(config, node)?,
        "plugin_cache_dir" => {
            let path = expand_variables(node.text()?, |name| std::env::var(name).ok());
            config.plugin_cache_dir = config.plugin_cache_dir.take().or((!path.is_empty()).then(|| path.into()));
        }
        "plugin_cache_may_break_dependency_lock_file" => config.plugin_cache_may_break_lock_file |= node.switch()?,
        "host" => node.children()?.into_iter().try_for_each(|host| add_host(config, host))?,
        "credentials" => {
            for host in node.children()? {
                if let Some(token) = host.child("token")? {
                    config.tokens.insert(host_name(host)?, token.text()?.to_owned());
                }
            }
        }
        "credentials_helper" => node.children()?.into_iter().try_for_each(|helper| add_helper(config, helper))?,
        // Terrane never checks for updates, and Terraform itself ignores the last two.
        "disable_checkpoint" | "disable_checkpoint_signature" | "providers" | "provisioners" => {}
        other => {
            let mut unknown = Diagnostic::advice(format!("The CLI setting {other:?} has no effect"))
                .at(&node.span)
                .detail("Terrane does not have this setting.");
            unknown.hint = did_you_mean(other, SETTINGS);
            return Err(unknown);
        }
    }
    Ok(())
}

fn host_name(node: &Node) -> Result<String, Diagnostic> {
    host_key(&node.name).ok_or_else(|| {
        node.mistake("The block's label is not a host name.")
            .hint("Write it as in \"app.example.com\", with no scheme.")
    })
}

fn add_host(config: &mut CliConfig, host: &Node) -> Result<(), Diagnostic> {
    let services = config.hosts.entry(host_name(host)?).or_default();
    for service in host.child("services")?.map_or(Ok(Vec::new()), Node::children)? {
        // Some services, such as `login.v1`, are maps. Terrane uses none of those.
        services.extend(service.text().ok().map(|address| (service.name.clone(), address.to_owned())));
    }
    Ok(())
}

fn add_helper(config: &mut CliConfig, node: &Node) -> Result<(), Diagnostic> {
    let arguments = node.child("args")?.map_or(Ok(&[][..]), Node::list)?;
    let arguments = arguments.iter().map(|it| it.text().map(str::to_owned)).collect::<Result<_, _>>()?;
    match config.credentials_helper.replace(CredentialsHelper { name: node.name.clone(), arguments }) {
        Some(_) => Err(node.mistake("There may be only one credentials_helper block.").hint("Remove the others.")),
        None => Ok(()),
    }
}

fn add_installation(config: &mut CliConfig, node: &Node) -> Result<(), Diagnostic> {
    if config.installation.is_some() {
        return Err(node.mistake("There may be only one provider_installation block.").hint("Merge them."));
    }
    let methods = config.installation.insert(Vec::new());
    for block in node.children()?.into_iter().flat_map(Node::repeats) {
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

fn method(block: &Node) -> Result<Method, Diagnostic> {
    let origin = match block.name.as_str() {
        "filesystem_mirror" => Origin::FilesystemMirror(block.required("path")?.text()?.into()),
        "network_mirror" => {
            let url = block.required("url")?;
            Origin::network_mirror(url.text()?).map_err(|error| error.at(&url.span))?
        }
        "direct" => Origin::Direct,
        other => {
            let hint = did_you_mean(other, METHODS).unwrap_or_else(|| format!("Use one of {}.", METHODS.join(", ")));
            return Err(block.mistake(format!("Terrane has no installation method named {other:?}.")).hint(hint));
        }
    };
    Ok(Method { origin, include: patterns(block, "include")?, exclude: patterns(block, "exclude")? })
}

fn patterns(block: &Node, name: &str) -> Result<Vec<Pattern>, Diagnostic> {
    let pattern = |node: &Node| {
        let text = node.text()?;
        Pattern::parse(text).ok_or_else(|| {
            node.mistake(format!("{text:?} is not a pattern of providers."))
                .hint("Write [HOST/]NAMESPACE/NAME, where the last parts may each be *.")
        })
    };
    block.child(name)?.map_or(Ok(&[][..]), Node::list)?.iter().map(pattern).collect()
}

/// Replaces `$NAME` and `${NAME}`.
pub(super) fn expand_variables(text: &str, value_of: impl Fn(&str) -> Option<String>) -> String {
    let mut pieces = text.split('$');
    let mut expanded = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let end = piece.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(piece.len());
        let (name, rest) = piece.strip_prefix('{').and_then(|it| it.split_once('}')).unwrap_or(piece.split_at(end));
        expanded += &if name.is_empty() { "$".to_owned() } else { value_of(name).unwrap_or_default() };
        expanded += rest;
    }
    expanded
}
