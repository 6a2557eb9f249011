//! Logins for AWS, Azure and Google Cloud. Each gives a `Signer`, which gets its credentials on first use and renews
//! them before they expire.
//!
//! Invariant: a login chooses one source of credentials, by what is configured and before it asks any. If that source
//! fails, the login fails. It never goes on as somebody else.
//!
//! A login takes its paths as the user wrote them, and locates each in the environment of its client.

mod aws;
mod azure;
mod error;
mod exchange;
mod files;
mod google;
mod renewal;
mod signer;

pub use aws::{
    AssumedRole, AwsAccount, AwsKeys, AwsLogin, AwsProfile, InstanceSettings, ProfileChoice, WebIdentity,
    WebIdentityToken,
};
pub use azure::{
    AzureCertificate, AzureCloud, AzureIdentity, AzureProof, AzureSecret, AzureService, OidcSource,
    subscription_of_azure_cli,
};
pub use error::LoginError;
pub use exchange::{post_form, xml_text};
pub use google::GoogleLogin;
pub use signer::Signer;
