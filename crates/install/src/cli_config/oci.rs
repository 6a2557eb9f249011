//! The blocks of a CLI configuration that are about OCI registries.

use std::path::Path;

use terrane_diagnostic::{Diagnostic, did_you_mean};

use super::ProviderPattern;
use super::setting::Setting;
use crate::oci::{Login, LoginSource, OciDefaults, OciSettings, PARTS, RepositoryTemplate, Scope};

const HELPER: &str = "docker_credentials_helper";
const LOGIN: [&str; 5] = ["username", "password", "access_token", "refresh_token", HELPER];

pub(super) fn add_credentials(settings: &mut OciSettings, blocks: &Setting) -> Result<(), Diagnostic> {
    for block in blocks.children()? {
        let scope = Scope::parse(&block.name).ok_or_else(|| {
            block
                .mistake("The block's label is not a registry's host, or that and the start of a repository's name.")
                .hint("Write it as in \"example.com\" or \"example.com/team\", with no scheme.")
        })?;
        if settings.logins.iter().any(|(known, _)| *known == scope) {
            return Err(block.mistake("Another oci_credentials block has the same label.").hint("Remove one."));
        }
        settings.logins.push((scope, login_source(block)?));
    }
    Ok(())
}

fn login_source(block: &Setting) -> Result<LoginSource, Diagnostic> {
    check_names(block, &LOGIN)?;
    let [user, password, access, refresh, helper] = LOGIN.map(|name| text_of(block, name));
    match (user?, password?, access?, refresh?, helper?) {
        (Some(user), Some(password), None, None, None) => Ok(LoginSource::Given(Login::Password { user, password })),
        (None, None, access @ Some(_), Some(refresh), None) => {
            Ok(LoginSource::Given(Login::Tokens { access, refresh }))
        }
        (None, None, None, None, Some(name)) => Ok(LoginSource::Helper(name)),
        _ => Err(block
            .mistake("An oci_credentials block must hold exactly one whole login.")
            .hint(format!("Set username and password, or access_token and refresh_token, or {HELPER}."))),
    }
}

pub(super) fn add_defaults(settings: &mut OciSettings, block: &Setting) -> Result<(), Diagnostic> {
    const DISCOVER: &str = "discover_ambient_credentials";
    const FILES: &str = "docker_style_config_files";
    if settings.defaults.is_some() {
        return Err(block.mistake("There may be only one oci_default_credentials block.").hint("Merge them."));
    }
    check_names(block, &[DISCOVER, FILES, HELPER])?;
    let discovers = block.child(DISCOVER)?.map_or(Ok(true), Setting::switch)?;
    let files = match block.child(FILES)? {
        Some(listed) if !discovers => {
            return Err(listed.mistake(format!("No file is read while {DISCOVER} is false.")).hint("Remove one."));
        }
        Some(_) => {
            let folder = Path::new(block.span.source().name()).parent().unwrap_or(Path::new(""));
            let files = block.elements_of(FILES)?.iter().map(|file| Ok(folder.join(file.text()?)));
            Some(files.collect::<Result<_, Diagnostic>>()?)
        }
        None if discovers => None,
        None => Some(Vec::new()),
    };
    settings.defaults = Some(OciDefaults { files, helper: text_of(block, HELPER)? });
    Ok(())
}

/// The template of an `oci_mirror` block, which must give each included provider a repository of its own.
pub(super) fn template(block: &Setting, include: &[ProviderPattern]) -> Result<RepositoryTemplate, Diagnostic> {
    check_names(block, &["repository_template", "include", "exclude"])?;
    let written = block.required("repository_template")?;
    let mut template = RepositoryTemplate::new(written.text()?).map_err(|error| error.at(&written.span))?;
    for (position, part) in PARTS.into_iter().enumerate() {
        if !template.refers_to(part) && only_value(include, position).is_none() {
            return Err(written
                .mistake(format!("The template gives providers that differ in their {part} the same repository."))
                .hint(format!("Put ${{{part}}} in it, or include providers of only one {part}.")));
        }
    }
    if !template.refers_to(PARTS[0]) {
        template.only_host = only_value(include, 0).map(str::to_owned);
    }
    Ok(template)
}

/// What every pattern has for one part of an address, unless that is a wildcard.
fn only_value(patterns: &[ProviderPattern], position: usize) -> Option<&str> {
    let first = &patterns.first()?.0[position];
    let is_fixed = first != "*" && patterns.iter().all(|pattern| pattern.0[position] == *first);
    is_fixed.then_some(first)
}

fn text_of(block: &Setting, name: &str) -> Result<Option<String>, Diagnostic> {
    block.child(name)?.map(|setting| setting.text().map(str::to_owned)).transpose()
}

fn check_names(block: &Setting, known: &[&str]) -> Result<(), Diagnostic> {
    let Some(stray) = block.children()?.into_iter().find(|child| !known.contains(&child.name.as_str())) else {
        return Ok(());
    };
    let hint = did_you_mean(&stray.name, known).unwrap_or_else(|| format!("It has {}.", known.join(", ")));
    Err(stray.mistake(format!("This block has no argument named {:?}.", stray.name)).hint(hint))
}
