//! The TLS settings of a connection: what its `sslmode` checks, and the files that it names.

use std::path::{Path, PathBuf};

use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use terrane_environment::Environment;
use terrane_net::tls::{Authorities, ClientIdentity, ServerCheck, client_config, system_certificates};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::backend::BackendError;

/// What an `sslmode` verifies of the server's certificate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verification {
    Nothing,
    Authority,
    AuthorityAndName,
}

/// Its paths have been located. The files are read for each connection.
#[derive(Clone)]
pub struct Tls {
    pub verification: Verification,
    /// A PEM file, in place of the system's authorities.
    pub authorities: Option<PathBuf>,
    pub identity: Option<IdentityFiles>,
    /// Says where the system's authorities are.
    pub environment: Environment,
}

#[derive(Clone)]
pub struct IdentityFiles {
    pub certificate: PathBuf,
    pub key: PathBuf,
}

impl Tls {
    pub fn connector(&self) -> Result<MakeRustlsConnect, BackendError> {
        let check = match self.verification {
            Verification::Nothing => ServerCheck::Nothing,
            Verification::Authority => ServerCheck::Authority(self.read_authorities()?),
            Verification::AuthorityAndName => ServerCheck::AuthorityAndName(self.read_authorities()?),
        };
        let identity = self.identity.as_ref().map(IdentityFiles::read).transpose()?;
        Ok(MakeRustlsConnect::new(client_config(check, identity)?))
    }

    fn read_authorities(&self) -> Result<Authorities, BackendError> {
        let certificates = match &self.authorities {
            Some(path) => read_certificates(path)?,
            None => system_certificates(&self.environment),
        };
        Ok(Authorities::new(certificates))
    }
}

impl IdentityFiles {
    fn read(&self) -> Result<ClientIdentity, BackendError> {
        let key = PrivateKeyDer::from_pem_file(&self.key).map_err(|error| unreadable(&self.key, error))?;
        Ok(ClientIdentity { key, chain: read_certificates(&self.certificate)? })
    }
}

fn read_certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, BackendError> {
    CertificateDer::pem_file_iter(path).and_then(Iterator::collect).map_err(|error| unreadable(path, error))
}

fn unreadable(path: &Path, error: pem::Error) -> BackendError {
    format!("cannot read {}: {error}", path.display()).into()
}
