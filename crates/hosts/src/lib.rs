//! Hosts that offer Terraform's services, such as a registry or HCP Terraform: where those services are, and the token
//! that they get.
//!
//! Invariant: a host's token goes only with requests to the services that this host names, and is in no message.
//!
//! This crate is handed the user's settings. It knows nothing of what a service is for, and never prints.

mod answers;
mod credentials;
mod helper;
mod login;
mod services;
mod settings;

pub use answers::{failure, read_bytes, read_json, resolve, succeeded, titled};
pub use credentials::how_to_log_in;
pub use login::{Account, Authorization, LoginMethod, TokenKeeper, TokenPage};
pub use services::{Hosts, Service};
pub use settings::{CREDENTIALS_FILE, CredentialsHelper, HCP_TERRAFORM_HOST, HostSettings, host_key};
