//! Downloads a file, with progress and retries.

use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;

use terrane_diagnostic::Diagnostic;
use terrane_net::{Request, Response, without_secrets};
use url::Url;

use super::{RemoteHosts, failure};
use crate::InstallEvent;
use crate::archive::MAX_UNPACKED_BYTES;
use crate::files::cannot;

enum Transfer {
    Whole,
    CutAfter(u64),
}

impl RemoteHosts<'_> {
    /// `name` labels the progress.
    pub fn download(&self, url: &Url, name: &str, file: &Path) -> Result<(), Diagnostic> {
        self.download_by(&self.hosts.with_netrc(Request::get(url.clone())), name, file)
    }

    pub fn download_by(&self, request: &Request, name: &str, file: &Path) -> Result<(), Diagnostic> {
        self.download_from(&request.url, &|| self.send(request), name, file)
    }

    /// `ask` sends the request for `url`, and is called again when a transfer is cut.
    pub fn download_from(
        &self,
        url: &Url,
        ask: &dyn Fn() -> Result<Response, Diagnostic>,
        name: &str,
        file: &Path,
    ) -> Result<(), Diagnostic> {
        let mut failures = 0;
        loop {
            let transfer = self.receive(ask()?, name, file);
            (self.report)(InstallEvent::TransferEnded { name });
            let Transfer::CutAfter(bytes) = transfer? else { return Ok(()) };
            let Some(pause) = self.client.retries().pause(failures) else {
                let address = without_secrets(url);
                return Err(failure(format!("The download of {address} was cut short after {bytes} bytes."))
                    .hint("Every retry was cut too. Check the network and any proxy, then try again."));
            };
            std::thread::sleep(pause);
            failures += 1;
        }
    }

    fn receive(&self, mut response: Response, name: &str, path: &Path) -> Result<Transfer, Diagnostic> {
        let mut file = File::create(path).map_err(cannot("write", path))?;
        let total = response.content_length();
        let mut received = 0;
        let mut buffer = vec![0; 256 << 10];
        while total.unwrap_or(received) <= MAX_UNPACKED_BYTES {
            (self.report)(InstallEvent::Transfer { name, received, total });
            let count = match response.read(&mut buffer) {
                Ok(0) => return Ok(Transfer::Whole),
                Ok(count) => count,
                Err(_) => return Ok(Transfer::CutAfter(received)),
            };
            file.write_all(&buffer[..count]).map_err(cannot("write", path))?;
            received += count as u64;
        }
        Err(failure(format!("{} passes the limit of 8 GiB for one archive.", without_secrets(response.url()))))
    }
}
