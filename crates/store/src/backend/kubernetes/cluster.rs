//! Blocking calls to one namespace. `kube` makes the requests, and Terrane's own client carries them, so that proxies,
//! certificates and logins come from the run and not from the process.

use std::fmt::Debug;
use std::sync::Arc;

use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::api::core::v1::{Namespace, Secret};
use kube::api::{DeleteParams, PostParams, Preconditions};
use kube::client::{Body, ConfigExt};
use kube::config::AuthInfo;
use kube::core::Status;
use kube::{Api, Resource, ResourceExt};
use serde::Serialize;
use serde::de::DeserializeOwned;
use terrane_net::cloud::Renewing;
use terrane_net::{Request, StatusCode, Url, without_secrets};
use tokio::runtime::{Builder, Runtime};
use tower::{BoxError, ServiceBuilder};

use super::login::Caller;
use crate::backend::service::Answer;
use crate::backend::{BackendError, BackendErrorKind};

pub struct Cluster {
    pub secrets: Api<Secret>,
    pub leases: Api<Lease>,
    namespaces: Api<Namespace>,
    namespace: String,
    server: Url,
    runtime: Runtime,
}

impl Cluster {
    /// Of `user`, only whom it impersonates counts here.
    pub fn new(
        server: Url,
        namespace: &str,
        user: AuthInfo,
        caller: Renewing<Caller>,
    ) -> Result<Cluster, BackendError> {
        let mut config = kube::Config::new(server.as_str().parse().map_err(|_| "the server's address is malformed")?);
        config.auth_info = user;
        let caller = Arc::new(caller);
        let service = ServiceBuilder::new()
            .layer(config.base_uri_layer())
            .layer(config.extra_headers_layer().map_err(|_| "the name of whom to impersonate is malformed")?)
            .service_fn(move |request| carry(caller.clone(), request));
        let runtime = Builder::new_current_thread().build()?;
        let client = runtime.block_on(async { kube::Client::new(service, namespace) });
        Ok(Cluster {
            secrets: Api::default_namespaced(client.clone()),
            leases: Api::default_namespaced(client.clone()),
            namespaces: Api::all(client),
            namespace: namespace.to_owned(),
            server,
            runtime,
        })
    }

    /// Names a Secret in messages.
    pub fn location_of(&self, name: &str) -> String {
        let server = without_secrets(&self.server);
        format!("{}/api/v1/namespaces/{}/secrets/{name}", server.trim_end_matches('/'), self.namespace)
    }

    /// An object that has changed, or exists already, is a conflict.
    pub fn call<T>(&self, call: impl Future<Output = kube::Result<T>>) -> Result<T, BackendError> {
        self.runtime.block_on(call).map_err(|error| match error {
            kube::Error::Api(status) => {
                let error = BackendError::from(format!("the server answered {}: {}", status.code, status.message));
                if status.is_not_found() { error } else { error.of_kind(BackendErrorKind::Conflict) }
            }
            kube::Error::Service(error) => match error.downcast::<BackendError>() {
                Ok(error) => *error,
                Err(error) => error.to_string().into(),
            },
            // The parser's own words could quote a Secret.
            _ => "the answer is not one that Kubernetes gives".into(),
        })
    }

    /// Writes an object over the version that it names, or else creates it.
    pub fn store<K>(&self, api: &Api<K>, object: &K) -> Result<K, BackendError>
    where
        K: Resource + Clone + Debug + Serialize + DeserializeOwned,
    {
        let options = PostParams::default();
        if object.resource_version().is_none() {
            return self.call(api.create(&options, object));
        }
        self.call(async {
            match api.replace(&object.name_any(), &options, object).await {
                // To be deleted is to have changed.
                Err(kube::Error::Api(status)) if status.is_not_found() => {
                    Err(kube::Error::Api(Status::failure(&status.message, "Conflict").with_code(409).boxed()))
                }
                replaced => replaced,
            }
        })
    }

    /// Succeeds if there is no such object. With `version`, it deletes no other.
    pub fn delete<K>(&self, api: &Api<K>, name: &str, version: Option<String>) -> Result<(), BackendError>
    where
        K: Clone + Debug + DeserializeOwned,
    {
        let only = DeleteParams::default().preconditions(Preconditions { resource_version: version, uid: None });
        self.call(async {
            match api.delete(name, &only).await {
                Err(kube::Error::Api(status)) if status.is_not_found() => Ok(()),
                deleted => deleted.map(drop),
            }
        })
    }

    /// A missing namespace lists as an empty one, and must not pass for an empty state.
    pub fn require_namespace(&self) -> Result<(), BackendError> {
        match self.call(self.namespaces.get_metadata(&self.namespace)) {
            // Few roles may look at their namespace, but one that is bound to it shows that it exists.
            Err(error) if error.kind == BackendErrorKind::Denied => Ok(()),
            found => found.map(drop),
        }
    }
}

async fn carry(caller: Arc<Renewing<Caller>>, request: http::Request<Body>) -> Result<http::Response<Body>, BoxError> {
    let (head, body) = request.into_parts();
    let mut request = Request::new(head.method, head.uri.to_string().parse()?).body(body.collect_bytes().await?);
    request.headers = head.headers;
    let answer = tokio::task::spawn_blocking(move || send(&caller, request)).await??;
    Ok(http::Response::builder().status(answer.status).body(Body::from(answer.body))?)
}

/// Of the refusals, only those that a caller may expect go back to `kube`.
fn send(caller: &Renewing<Caller>, request: Request) -> Result<Answer, BackendError> {
    let answer = match caller.get()?.send(request.clone()) {
        // Credentials may end before their time.
        Err(error) if error.kind == BackendErrorKind::Login && caller.discard() => caller.get()?.send(request)?,
        answer => answer?,
    };
    let is_expected = [StatusCode::NOT_FOUND, StatusCode::CONFLICT].contains(&answer.status);
    if is_expected && answer.json()["kind"] == "Status" { Ok(answer) } else { answer.success() }
}
