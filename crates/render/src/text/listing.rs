//! The results of a query, and the configuration that would import them.

use terrane_diagnostic::Diagnostic;
use terrane_model::{Adoption, Found, Listing};

use super::events::identifier;
use super::generated::{declaration, formatted, write_value};
use crate::{Paint, Style};

/// Tools look for this, so it names Terraform.
const MARK: &str = "# __generated__ by Terraform\n";

/// A line for each result, and then a blank one.
pub(super) fn results(listing: &Listing) -> Option<String> {
    let identities: Vec<_> = listing.found.iter().map(|found| identifier(&found.identity)).collect();
    let width = identities.iter().map(String::len).max()?;
    let mut out = String::new();
    for (found, identity) in listing.found.iter().zip(identities) {
        put!(out, "{}   {identity:width$}   {}\n", listing.address, found.display_name);
    }
    out.push('\n');
    Some(out)
}

/// Names the lists that have found nothing, if there are any.
pub fn empty_lists(listings: &[Listing], style: Style) -> String {
    let empty = listings.iter().filter(|listing| listing.found.is_empty());
    let mut addresses: Vec<_> = empty.map(|listing| listing.address.to_string()).collect();
    if addresses.is_empty() {
        return String::new();
    }
    addresses.sort();
    let warning = style.wrap(&format!("Warning: list block(s) [{}] returned 0 results.", addresses.join(", ")));
    format!("{}\n\n", style.paint(Paint::Warning, warning.trim_end()))
}

/// The whole file, or nothing if nothing was found.
pub fn adopting_config(listings: &[Listing]) -> Result<String, Diagnostic> {
    let mut out = String::new();
    for listing in listings.iter().filter(|listing| !listing.found.is_empty()) {
        put!(out, "\n{MARK}");
        for found in &listing.found {
            let Some(adoption) = &found.adoption else { continue };
            if let Some(resource) = adopting_resource(listing, adoption)? {
                put!(out, "{resource}\n\n");
            }
            put!(out, "{}\n\n", import_block(listing, found, adoption)?);
        }
        out.push('\n');
    }
    if out.is_empty() {
        return Ok(out);
    }
    Ok(format!("{MARK}# Please review these resources and move them into your main configuration files.\n{out}"))
}

pub(crate) fn adopting_resource(listing: &Listing, adoption: &Adoption) -> Result<Option<String>, Diagnostic> {
    let Some(arguments) = &adoption.arguments else { return Ok(None) };
    declaration(&adoption.resource, Some(&listing.provider), arguments, &listing.schema.block).map(Some)
}

pub(crate) fn import_block(listing: &Listing, found: &Found, adoption: &Adoption) -> Result<String, Diagnostic> {
    let mut out = format!("import {{\nto = {}\nprovider = {}\nidentity = ", adoption.resource, listing.provider);
    write_value(&mut out, &found.identity);
    out.push_str("\n}\n");
    formatted(out, &adoption.resource)
}
