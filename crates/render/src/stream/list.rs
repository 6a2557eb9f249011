//! The lines of `query -json`. Terraform prints secrets in them, and here each is null.

use terrane_model::{Found, InstanceAddress, Listing};
use terrane_value::{Marks, Value};

use super::info;
use crate::json::writer::{Members, array, object, string};
use crate::text::{adopting_resource, import_block};

pub fn started(address: &InstanceAddress, config: Option<&Value>) -> String {
    event("list_start", address, "Starting query...", |it| {
        it.add("resource_type", &address.resource.type_name);
        let Some(config) = config else { return };
        let shown = config
            .transform(&mut |_, part| if part.marks().is_empty() { part } else { Value::null(part.ty().clone()) });
        it.add_filled("input_config", &shown);
        it.add_filled("sensitive_attribute_paths", array(config.paths_marked(Marks::SENSITIVE).iter().map(string)));
    })
}

pub fn finished(listing: &Listing) -> String {
    let address = &listing.address;
    let mut out = String::new();
    for found in &listing.found {
        out += &event("list_resource_found", address, "Result found", |it| write_found(it, listing, found));
    }
    out + &event("list_complete", address, "List complete", |it| {
        it.add("resource_type", &address.resource.type_name).add("total", listing.found.len());
    })
}

fn write_found(it: &mut Members, listing: &Listing, found: &Found) {
    it.add("display_name", &found.display_name).add("identity", &found.identity);
    it.add_some("identity_version", listing.schema.identity.as_ref().map(|identity| identity.version));
    it.add("resource_type", &listing.address.resource.type_name);
    if !found.object.is_null() {
        it.add("resource_object", &found.object);
    }
    if let Some(adoption) = &found.adoption {
        // A block that cannot be written is reported when the file is.
        it.add_some("config", adopting_resource(listing, adoption).ok().flatten().as_ref());
        it.add_some("import_config", import_block(listing, found, adoption).ok().as_ref());
    }
}

fn event(kind: &str, address: &InstanceAddress, message: &str, fill: impl FnOnce(&mut Members)) -> String {
    let details = object(|it| fill(it.add("address", string(address))));
    info(kind, format_args!("{address}: {message}"), |it| _ = it.add(kind, details))
}
