//! The certificate authorities that a run trusts, and where they are found.

use std::path::{Path, PathBuf};

use rustls::RootCertStore;
use rustls::pki_types::CertificateDer;
use rustls_native_certs::{load_certs_from_paths, load_native_certs};
use terrane_environment::Environment;

const SYSTEM_FOLDERS: [&str; 2] = ["/etc/ssl/certs", "/etc/pki/tls/certs"];

#[derive(Debug)]
pub struct Authorities {
    pub(super) roots: RootCertStore,
    /// The same as they were given, to recognise a server that shows one of them as its own.
    pub(super) certificates: Vec<CertificateDer<'static>>,
}

impl Authorities {
    /// A certificate that does not parse is passed over.
    pub fn new(certificates: Vec<CertificateDer<'static>>) -> Authorities {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(certificates.iter().cloned());
        Authorities { roots, certificates }
    }
}

/// Those that `SSL_CERT_FILE` and `SSL_CERT_DIR` name, or the system's own if they name none.
pub fn system_certificates(environment: &Environment) -> Vec<CertificateDer<'static>> {
    let file = environment.variable("SSL_CERT_FILE").map(|file| environment.locate(file));
    let folders = named_folders(environment);
    if file.is_none() && folders.is_empty() {
        // The library has no way to the system's store that does not look at the two variables of the process first.
        return load_native_certs().certs;
    }
    let mut folders = folders.iter().map(PathBuf::as_path);
    let mut all = load_certs_from_paths(file.as_deref(), folders.next()).certs;
    for folder in folders {
        all.extend(load_certs_from_paths(None, Some(folder)).certs);
    }
    all
}

/// For HTTP, `SSL_CERT_FILE` replaces the system's bundle but not its folder: one private authority does not hide
/// the rest.
pub(super) fn web_certificates(environment: &Environment) -> Vec<CertificateDer<'static>> {
    let mut all = system_certificates(environment);
    if environment.variable("SSL_CERT_FILE").is_some() && environment.setting("SSL_CERT_DIR").is_none() {
        for folder in SYSTEM_FOLDERS {
            all.extend(load_certs_from_paths(None, Some(Path::new(folder))).certs);
        }
    }
    all
}

fn named_folders(environment: &Environment) -> Vec<PathBuf> {
    let list = environment.variable("SSL_CERT_DIR").unwrap_or_default();
    let folders = std::env::split_paths(list).filter(|folder| !folder.as_os_str().is_empty());
    folders.map(|folder| environment.locate(folder)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_variables_are_the_runs_and_their_paths_start_from_its_root() {
        let root = tempfile::tempdir().unwrap();
        let pem = include_bytes!("../../tests/fixtures/self-signed.pem");
        std::fs::create_dir(root.path().join("trusted")).unwrap();
        std::fs::write(root.path().join("trusted/own.pem"), pem).unwrap();
        for (name, value) in [("SSL_CERT_FILE", "trusted/own.pem"), ("SSL_CERT_DIR", "absent::trusted")] {
            let environment = Environment::isolated(root.path()).with_variable(name, value);
            assert_eq!(system_certificates(&environment), crate::tls::certificates(pem).unwrap(), "{name}");
        }
    }
}
