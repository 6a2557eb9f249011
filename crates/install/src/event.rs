//! What an installation tells its caller while it works.

use std::path::Path;

use terrane_config::{Constraints, Version};
use terrane_model::ProviderSource;

use crate::{Platform, Trust};

/// A step of an installation. Only transfers are reported from several threads; the rest comes in a fixed order.
pub enum InstallEvent<'a> {
    BuiltIn(&'a ProviderSource),
    /// A dev override or a reattached process serves it.
    Overridden(&'a ProviderSource),
    Finding(&'a ProviderSource, &'a Constraints),
    Reusing(&'a ProviderSource),
    AlreadyInstalled(&'a ProviderSource, &'a Version),
    Installing(&'a ProviderSource, &'a Version),
    Installed(&'a ProviderSource, &'a Version, &'a Trust),
    /// `providers lock` or `providers mirror` has fetched a package.
    Retrieved(&'a ProviderSource, &'a Version, &'a Platform, &'a Trust),
    ModuleDownloading {
        key: &'a str,
        source: &'a str,
        version: Option<&'a Version>,
    },
    ModuleInstalled {
        key: &'a str,
        folder: &'a Path,
    },
    Transfer {
        name: &'a str,
        received: u64,
        total: Option<u64>,
    },
    TransferEnded {
        name: &'a str,
    },
}

pub type Reporter<'a> = &'a (dyn Fn(InstallEvent<'_>) + Sync);
