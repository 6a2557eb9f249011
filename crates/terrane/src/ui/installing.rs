//! What `init` and its kin say while they fetch.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use indicatif::HumanBytes;
use parking_lot::Mutex;
use terrane_install::{InstallEvent, Trust};

use super::Ui;

const BAR_WIDTH: u64 = 24;
const REDRAW: Duration = Duration::from_millis(80);

/// For each download under way, the bytes received and the total.
type Transfers = BTreeMap<String, (u64, Option<u64>)>;

impl Ui {
    /// Prints a line for each event, and on a terminal keeps a bar for each download below them.
    pub fn installing(&self) -> impl Fn(InstallEvent<'_>) + Sync {
        let under_way = Mutex::new((Transfers::new(), Instant::now()));
        move |event| {
            if let Some(line) = line(&event) {
                return self.status(&line);
            }
            if !self.is_watched() || self.format() != super::Format::Human {
                return;
            }
            let (transfers, drawn) = &mut *under_way.lock();
            let is_due = match event {
                InstallEvent::Transfer { name, received, total } => {
                    let is_new = transfers.insert(name.to_owned(), (received, total)).is_none();
                    is_new || drawn.elapsed() >= REDRAW
                }
                InstallEvent::TransferEnded { name } => transfers.remove(name).is_some(),
                _ => false,
            };
            if is_due {
                *drawn = Instant::now();
                self.0.streams.show_footer(bars(transfers));
            }
        }
    }
}

fn line(event: &InstallEvent<'_>) -> Option<String> {
    Some(match *event {
        InstallEvent::BuiltIn(provider) => format!("- {} is built in to Terrane", provider.short()),
        InstallEvent::Overridden(provider) => format!("- {} is overridden, so it is not installed", provider.short()),
        InstallEvent::Finding(provider, wanted) if wanted.is_empty() => {
            format!("- Finding latest version of {}...", provider.short())
        }
        InstallEvent::Finding(provider, wanted) => {
            format!("- Finding {} versions matching \"{wanted}\"...", provider.short())
        }
        InstallEvent::Reusing(provider) => {
            format!("- Reusing previous version of {} from the dependency lock file", provider.short())
        }
        InstallEvent::AlreadyInstalled(provider, version) => {
            format!("- Using previously-installed {} v{version}", provider.short())
        }
        InstallEvent::Installing(provider, version) => format!("- Installing {} v{version}...", provider.short()),
        InstallEvent::Installed(provider, version, trust) => {
            format!("- Installed {} v{version} ({})", provider.short(), voucher(trust))
        }
        InstallEvent::Retrieved(provider, version, platform, trust) => {
            format!("- Retrieved {} {version} for {platform} ({})", provider.short(), voucher(trust))
        }
        InstallEvent::ModuleDownloading { key, source, version: None } => format!("Downloading {source} for {key}..."),
        InstallEvent::ModuleDownloading { key, source, version: Some(version) } => {
            format!("Downloading {source} {version} for {key}...")
        }
        InstallEvent::ModuleInstalled { key, folder } => format!("- {key} in {}", folder.display()),
        InstallEvent::Transfer { .. } | InstallEvent::TransferEnded { .. } => return None,
    })
}

fn voucher(trust: &Trust) -> String {
    match trust {
        Trust::Unauthenticated => "unauthenticated".into(),
        Trust::Checksum => "verified checksum".into(),
        Trust::NoKey => "verified checksum, not signed".into(),
        Trust::Signed { key_id, expired: false } => format!("signed, key ID {key_id}"),
        Trust::Signed { key_id, expired: true } => format!("signed, key ID {key_id}, which has expired"),
        Trust::Store => "from the store, matching the lock file".into(),
        Trust::PluginCache => "from the plugin cache".into(),
    }
}

fn bars(transfers: &Transfers) -> Option<String> {
    if transfers.is_empty() {
        return None;
    }
    let bars: Vec<_> = transfers.iter().map(|(name, &(received, total))| bar(name, received, total)).collect();
    Some(bars.join("\n"))
}

fn bar(name: &str, received: u64, total: Option<u64>) -> String {
    let mut filled = 0;
    let mut amount = HumanBytes(received).to_string();
    if let Some(total) = total {
        filled = (received.min(total) * BAR_WIDTH).checked_div(total).unwrap_or(0);
        amount += &format!(" of {}", HumanBytes(total));
    }
    format!("  [{:-<width$}] {name}, {amount}", "#".repeat(filled as usize), width = BAR_WIDTH as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_download_has_a_bar() {
        let transfers = Transfers::from([("a".into(), (512, Some(2048))), ("b".into(), (7, None))]);
        let expected = "  [######------------------] a, 512 B of 2.00 KiB\n  [------------------------] b, 7 B";
        assert_eq!(bars(&transfers).as_deref(), Some(expected));
        assert_eq!(bars(&Transfers::new()), None);
    }
}
