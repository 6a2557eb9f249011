//! Requests to the API, whose documents are JSON:API, and to the addresses of files that it hands out.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};
use terrane_diagnostic::Diagnostic;
use terrane_hosts::{Hosts, failure, how_to_log_in, titled};
use terrane_model::TERRAFORM_VERSION;
use terrane_net::{Client, Method, Request, Retries, Settings, StatusCode, Url, header, with_path};

use crate::backend::service::{Answer, HttpService, escaped, with_query};
use crate::backend::settings::BackendContext;
use crate::backend::{BackendError, BackendErrorKind};

const MEDIA_TYPE: &str = "application/vnd.api+json";

#[derive(Clone)]
pub struct Api {
    service: HttpService,
    host: String,
    base: Url,
    token: String,
}

/// One thing that the API knows, such as a workspace or a state version.
#[derive(Deserialize)]
pub struct Resource<A> {
    #[serde(default)]
    pub id: String,
    pub attributes: A,
    #[serde(default)]
    relationships: Json,
}

#[derive(Deserialize)]
struct Document<D> {
    data: D,
    #[serde(default)]
    meta: Json,
}

impl<A> Resource<A> {
    pub fn related_id(&self, relationship: &str) -> Option<&str> {
        self.relationships[relationship]["data"]["id"].as_str()
    }
}

impl Api {
    /// Finds the API, and the token unless one is `written` in the block.
    pub fn discover(host: &str, written: Option<String>, context: &BackendContext) -> Result<Api, Diagnostic> {
        let retries = Retries { count: 5, ..Retries::default() };
        let client = Client::new(&context.environment, Settings { retries, ..Settings::default() });
        let hosts = Hosts::new(&context.hosts, &client);
        let cannot_use = titled(format!("Cannot use {host}"));
        let token = if written.is_some() { written } else { hosts.token(host).map_err(&cannot_use)? };
        let Some(token) = token.filter(|token| !token.is_empty()) else {
            let mut cause = format!("There is no token for {host}.");
            if let Some(warning) = hosts.missing_helper.get() {
                cause += &format!(" {}.", warning.summary);
            }
            return Err(Diagnostic::error("Required token could not be found").detail(cause).hint(how_to_log_in(host)));
        };
        let Some(api) = hosts.enterprise_api(host).map_err(&cannot_use)? else {
            let error = failure("It does not offer the API of HCP Terraform, tfe.v2.");
            return Err(cannot_use(
                error.hint("Check the hostname, and any host block for it in the CLI configuration."),
            ));
        };
        Ok(Api { service: HttpService { client, signer: None }, host: host.to_owned(), base: api.base, token })
    }

    pub fn client(&self) -> &Client {
        &self.service.client
    }

    /// Each step of `path` stays one step, whatever it holds.
    pub fn request(&self, method: Method, path: &[&str]) -> Request {
        let steps: Vec<String> = path.iter().map(|step| escaped(step)).collect();
        Request::new(method, with_path(&self.base, &steps.join("/")))
            .bearer(&self.token)
            .header(header::ACCEPT, MEDIA_TYPE)
            .header(header::CONTENT_TYPE, MEDIA_TYPE)
            .header("Terraform-Version", TERRAFORM_VERSION)
    }

    /// The answer comes back whatever its status, unless it refuses the token.
    pub fn send(&self, request: Request) -> Result<Answer, BackendError> {
        self.service.send(request).map_err(|error| match error.kind {
            BackendErrorKind::Login => error.with_hint(how_to_log_in(&self.host)),
            _ => error,
        })
    }

    pub fn send_data(&self, method: Method, path: &[&str], data: Json) -> Result<Answer, BackendError> {
        self.send(self.request(method, path).body(json!({"data": data}).to_string()))
    }

    /// `None` stands for 404, which is also the answer to whoever may not see it.
    pub fn get<A: DeserializeOwned>(&self, path: &[&str]) -> Result<Option<Resource<A>>, BackendError> {
        self.send(self.request(Method::GET, path))?.success_or_absence()?.as_ref().map(resource_in).transpose()
    }

    /// Every page of a list. One that the token may not see is empty.
    pub fn list<A: DeserializeOwned>(
        &self,
        path: &[&str],
        query: &[(String, String)],
    ) -> Result<Vec<Resource<A>>, BackendError> {
        let mut found = Vec::new();
        let mut page = 1;
        loop {
            let mut pairs: Vec<_> = query.iter().map(|(name, value)| (escaped(name), value.clone())).collect();
            if page > 1 {
                pairs.push((escaped("page[number]"), page.to_string()));
            }
            let mut request = self.request(Method::GET, path);
            request.url = with_query(request.url, pairs.iter().map(|(name, value)| (name.as_str(), value.as_str())));
            let answer = self.send(request)?;
            if page == 1 && answer.status == StatusCode::NOT_FOUND {
                return Ok(found);
            }
            let document: Document<Vec<Resource<A>>> = document_in(&answer.success()?)?;
            found.extend(document.data);
            match document.meta["pagination"]["next-page"].as_u64() {
                Some(next) if next > page => page = next,
                _ => return Ok(found),
            }
        }
    }

    /// The service wants the token for its own addresses. Those of another host carry their own secret.
    pub fn download(&self, address: &str) -> Result<Vec<u8>, BackendError> {
        let url = self.link(address)?;
        let origin = url.origin();
        let is_own = origin == self.base.origin() || origin.ascii_serialization() == format!("https://{}", self.host);
        let mut request = Request::get(url).header(header::ACCEPT, "application/json");
        if is_own {
            request = request.bearer(&self.token);
        }
        Ok(self.send(request)?.success()?.body)
    }

    /// An address for uploads carries its own secret, so the token stays here.
    pub fn upload(&self, address: &str, bytes: &[u8]) -> Result<(), BackendError> {
        let request = Request::new(Method::PUT, self.link(address)?);
        self.service.succeed(request.header(header::CONTENT_TYPE, "application/octet-stream").body(bytes))?;
        Ok(())
    }

    fn link(&self, address: &str) -> Result<Url, BackendError> {
        terrane_hosts::resolve(&self.base, address).map_err(|error| error.detail.clone().into())
    }
}

pub fn resource_in<A: DeserializeOwned>(answer: &Answer) -> Result<Resource<A>, BackendError> {
    document_in(answer).map(|document| document.data)
}

fn document_in<D: DeserializeOwned>(answer: &Answer) -> Result<Document<D>, BackendError> {
    // The parser's own message could quote an output's value.
    serde_json::from_slice(&answer.body).map_err(|_| "the server's answer is not what the API describes".into())
}
