//! The contract, as far as it applies to HCP Terraform: no journal travels there, and a state is the default one only
//! under a `name`. Scenarios cover prefixes, tags and the `cloud` block, which share all of this code.

use serde_json::json;
use terrane_diagnostic::Sink;
use terrane_net::{Method, Request};

use crate::contract::{Locks, Subject};
use crate::gateway::Gateway;
use crate::{runners, send, setting, unique};

#[test]
#[ignore = "needs the stand-in for HCP Terraform"]
fn remote() {
    let server = setting("TERRANE_TEST_HCP");
    let gateway = Gateway::before(&server, 0);
    let arguments =
        json!({"hostname": "hcp.test", "organization": "acme", "token": "ann-token", "workspaces": {"name": unique()}});
    let mut subject = Subject::new("remote", arguments);
    let services = [("tfe.v2".to_owned(), json!(format!("{}/api/v2/", gateway.url)))];
    subject.hosts.services.insert("hcp.test".to_owned(), services.into());
    assert!(subject.first_error().unwrap().contains("does not exist"));

    subject.backend().create_workspace("default", None, None, &Sink::ignoring()).unwrap();
    subject.check_without_workspaces(Locks::Forceable);
    subject.a_lost_lock_overwrites_nothing(|| runners::force_unlock(&subject));
    subject.a_stale_write_is_refused();
    subject.a_lost_answer_is_no_conflict(&gateway);

    send(Request::new(Method::POST, format!("{server}/control").parse().unwrap()).body("option\ninterval\n1"));
    subject.a_late_write_loses_nothing(&gateway, true);
}
