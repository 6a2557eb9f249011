//! Logins for AWS, Azure and Google Cloud. Each gives a `Signer`, which finds its credentials on first use and
//! renews them before they expire.
//!
//! A login takes its paths as the user wrote them, and locates each in the environment of its client.

mod aws;
mod azure;
mod google;
mod surroundings;

use std::sync::Arc;

pub use aws::{AssumedRole, AwsAccount, AwsKeys, AwsLogin, WebIdentity};
pub use azure::{AzureCloud, AzureIdentity, AzureProof, AzureSecret, AzureService};
pub use google::GoogleLogin;
use reqsign::SigningCredential;

use crate::{Error, Request};

/// Adds a cloud's proof of identity to requests. Clones share their credentials.
#[derive(Clone)]
pub struct Signer(Arc<dyn Fn(Request) -> Result<Request, Error> + Send + Sync>);

impl Signer {
    pub fn sign(&self, request: Request) -> Result<Request, Error> {
        self.0(request)
    }

    /// `prepare` adds the headers that a signature needs, and `advice` says where credentials are looked for.
    fn new<C: SigningCredential>(
        signer: reqsign::Signer<C>,
        prepare: fn(Request) -> Request,
        advice: &'static str,
    ) -> Signer {
        Signer(Arc::new(move |request| {
            let signed = pollster::block_on(sign_with(&signer, prepare(request)));
            signed.map_err(|error| Error::Credentials(format!("{}. {advice}", explain(&error))))
        }))
    }
}

async fn sign_with<C: SigningCredential>(
    signer: &reqsign::Signer<C>,
    mut request: Request,
) -> reqsign::Result<Request> {
    let (mut head, ()) =
        http::Request::builder().method(&request.method).uri(request.url.as_str()).body(())?.into_parts();
    head.headers = request.headers;
    signer.sign(&mut head, None).await?;
    request.url = head.uri.to_string().parse().map_err(failure)?;
    request.headers = head.headers;
    Ok(request)
}

fn failure(cause: impl ToString) -> reqsign::Error {
    reqsign::Error::unexpected(cause.to_string())
}

fn explain(error: &reqsign::Error) -> String {
    let text = error.to_string();
    match std::error::Error::source(error) {
        Some(source) => format!("{text}: {source}"),
        None if text == "failed to load signing credential" => "none were found, or all were refused".to_owned(),
        None => text.trim_end_matches(['.', '\n']).to_owned(),
    }
}

/// The text of the first XML element with this name: enough for the flat answers and errors of these services.
pub fn xml_text(document: &[u8], name: &str) -> Option<String> {
    let mut reader = quick_xml::Reader::from_reader(document);
    loop {
        match reader.read_event().ok()? {
            quick_xml::events::Event::Start(start) if start.local_name().as_ref() == name => {
                let text = reader.read_text(start.name()).ok()?;
                return Some(quick_xml::escape::unescape(&text).ok()?.into_owned());
            }
            quick_xml::events::Event::Eof => return None,
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests;
