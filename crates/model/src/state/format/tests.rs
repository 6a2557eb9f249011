//! State files of every version, read and written back.

use std::collections::BTreeSet;

use serde_json::json;

use crate::state::{Attributes, Call, MoveSide, Object, State};
use crate::{DeposedKey, InstanceKey};

const FROM_TERRAFORM: &str = include_str!("fixtures/terraform-1.15.tfstate");
const WITH_EXTENSION: &str = include_str!("fixtures/terrane-key-1.tfstate");
const IN_MID_APPLY: &str = include_str!("fixtures/terrane-key-2.tfstate");
const IN_MID_MOVE: &str = include_str!("fixtures/terrane-key-3.tfstate");

fn read(text: &str) -> State {
    State::from_json(text).unwrap().unwrap().state
}

fn object<'a>(state: &'a State, address: &str, deposed: Option<u32>) -> &'a Object {
    state.object(&address.parse().unwrap(), deposed.map(DeposedKey)).expect(address)
}

fn with_resource(resource: serde_json::Value) -> String {
    let mut whole =
        json!({"mode": "managed", "type": "a_b", "name": "c", "provider": "provider[\"x/a\"]", "instances": [{}]});
    whole.as_object_mut().unwrap().extend(resource.as_object().unwrap().clone());
    json!({"version": 4, "resources": [whole]}).to_string()
}

#[test]
fn a_state_is_written_back_byte_for_byte() {
    for text in [FROM_TERRAFORM, WITH_EXTENSION] {
        assert_eq!(read(text).to_json().unwrap(), text);
        assert_eq!(read(&text.replace('\n', "\r\n")), read(text));
    }
}

#[test]
fn the_terrane_key_reaches_its_objects_and_is_no_change() {
    let state = read(WITH_EXTENSION);
    let old = object(&state, "module.m[\"k\"].aws_instance.web[0]", Some(0xbeef));
    assert!(old.provisioners.as_ref().unwrap().on_destroy && old.tainted);
    assert_eq!((&old.provider_key, old.private.as_slice()), (&InstanceKey::Key("eu".into()), &b"null"[..]));
    assert_eq!(&serde_json::from_str::<Object>(&serde_json::to_string(old).unwrap()).unwrap(), old);

    let from_later_release = read(&WITH_EXTENSION.replace("\"version\": 1,", "\"version\": 4,"));
    assert!(from_later_release != state && from_later_release.says_the_same_as(&state));
    assert!(!read(&WITH_EXTENSION.replace("i-1", "i-3")).says_the_same_as(&state));
}

#[test]
fn version_2_of_the_terrane_key_holds_what_recovery_needs() {
    let state = read(IN_MID_APPLY);
    assert_eq!(state.to_json().unwrap(), IN_MID_APPLY);
    let open = state.open_apply.as_ref().unwrap();
    let names = |calls: &BTreeSet<Call>| calls.iter().map(|call| call.address.to_string()).collect::<Vec<_>>();
    assert_eq!((names(&state.in_doubt), names(&open.in_flight)), (vec!["t.lost".into()], vec!["t.web[0]".into()]));
    assert_eq!((open.entries, open.pieces.unwrap().first_needed), (7, 3));

    let ended = State { open_apply: None, ..state.clone() };
    assert!(ended.says_the_same_as(&state) && !ended.recovers_the_same_as(&state));
}

#[test]
fn version_3_of_the_terrane_key_holds_an_open_move() {
    let state = read(IN_MID_MOVE);
    assert_eq!(state.to_json().unwrap(), IN_MID_MOVE);
    let [open] = &state.open_moves[..] else { panic!("{:?}", state.open_moves) };
    assert_eq!(
        (open.side, &*open.to_root, open.to.to_string()),
        (MoveSide::Source, "../new", "terraform_data.b".into())
    );
    assert_eq!(Vec::from_iter(open.instances.iter().map(ToString::to_string)), ["terraform_data.a"]);
}

#[test]
fn members_that_would_be_dropped_are_named_once() {
    let unknown = |text: &str| Vec::from_iter(State::from_json(text).unwrap().unwrap().unknown_members);
    for (text, expected) in [
        (FROM_TERRAFORM.to_owned(), &[][..]),
        (with_resource(json!({"each": "list", "instances": [{"depends_on": [], "skip_destroy": true}]})), &[]),
        (with_resource(json!({"owner": {"team": 1}})), &["resources[].owner"]),
        (
            with_resource(json!({"instances": [{"index_key": 0, "pin": 1}, {"index_key": 1, "pin": 2}]})),
            &["resources[].instances[].pin"],
        ),
        (
            json!({"version": 4, "new": 1, "outputs": {"o": {"value": 1, "type": "number", "old": true}}}).to_string(),
            &["new", "outputs.o.old"],
        ),
        (json!({"version": 4, "terrane": {"version": 4, "provisioners": {}}}).to_string(), &["terrane"]),
    ] {
        assert_eq!(unknown(&text), expected, "{text}");
    }
}

#[test]
fn modules_are_written_in_the_order_of_their_text() {
    let mut state = read(&with_resource(json!({"module": "module.b"})));
    for module in ["module.a.module.z", "module.c[10]", "module.c[9]"] {
        state.resources.extend(read(&with_resource(json!({"module": module}))).resources);
    }
    let written = state.to_json().unwrap();
    let modules: Vec<_> = written.split('"').filter(|word| word.starts_with("module.")).collect();
    assert_eq!(modules, ["module.a.module.z", "module.b", "module.c[10]", "module.c[9]"]);
}

#[test]
fn damage_is_refused_with_its_cause() {
    for (text, cause) in [
        ("{\"version\": 4,\n\"resources\": [".to_owned(), "cut short at line 2"),
        ("<<<<<<< HEAD".to_owned(), "not JSON"),
        ("[4]".to_owned(), "no \"version\""),
        ("[4, 1, \"lineage\", null, null, null, null]".to_owned(), "no \"version\""),
        ("{\"serial\": 1}".to_owned(), "no \"version\""),
        ("{\"version\": 5, \"terraform_version\": \"2.0.0\"}".to_owned(), "version 5, written by release 2.0.0"),
        (with_resource(json!({"mode": "odd"})), "unknown variant `odd`"),
        (with_resource(json!({"module": "a"})), "the module \"a\""),
        (with_resource(json!({"provider": "aws"})), "the provider of a_b.c"),
        (with_resource(json!({"provider": null})), "a_b.c has no provider"),
        (with_resource(json!({"instances": [{}, {}]})), "a_b.c is listed twice"),
        (with_resource(json!({"instances": [{"private": "?"}]})), "not base64"),
        (with_resource(json!({"instances": [{"status": "odd"}]})), "unknown variant `odd`"),
        (with_resource(json!({"instances": [{"dependencies": ["a"]}]})), "wrong dependency"),
        (r#"{"version": 4, "outputs": {"a": {"value": [], "type": "string"}}}"#.to_owned(), "does not fit its type"),
    ] {
        let error = State::from_json(&text).expect_err(&text).to_string();
        assert!(error.contains(cause), "{text}: {error}");
    }
    assert_eq!(State::from_json("\n"), Ok(None));
}

#[test]
fn no_part_of_a_state_passes_for_a_state() {
    let text = WITH_EXTENSION.trim_end();
    assert!((1..text.len()).all(|length| State::from_json(&text[..length]).is_err()));
}

#[test]
fn providers_of_release_0_12_get_their_namespace_from_the_configuration() {
    let state = read(&with_resource(json!({"provider": "module.m.provider.aws.west"})));
    let fork = "acme/aws".parse().unwrap();
    let other = "acme/dns".parse().unwrap();
    for (state, namespace) in [
        (state.clone(), "-"),
        (state.clone().with_qualified_providers([&other]), "hashicorp"),
        (state.with_qualified_providers([&other, &fork]), "acme"),
    ] {
        let provider = state.instances().next().unwrap().1.to_string();
        assert_eq!(provider, format!("module.m.provider[\"registry.terraform.io/{namespace}/aws\"].west"));
    }
}

#[test]
fn old_formats_keep_every_object() {
    let stored = |id: &str| json!({"id": id, "attributes": {"tags.#": "1", "tags.a": "b", "ips.#": "1", "ips.0": "c"}});
    let resources = json!({
        "aws_instance.web.1": {"primary": {"id": "1", "meta": {"schema_version": "2", "k": "v"}}, "deposed": [stored("2")]},
        "data.aws_ami.base": {"tainted": [stored("3"), stored("4")], "provider": "aws.west"},
    });
    let modules = json!([{"path": ["root"], "outputs": {"o": "x"}}, {"path": ["root", "m"], "resources": resources}]);
    let state = read(&json!({"version": 1, "modules": modules}).to_string());

    let web = object(&state, "module.m.aws_instance.web[1]", None);
    assert_eq!((web.schema_version, web.private.as_slice()), (2, &br#"{"k":"v"}"#[..]));
    let Attributes::Flat(flat) = &object(&state, "module.m.aws_instance.web[1]", Some(1)).attributes else { panic!() };
    assert_eq!(flat.keys().collect::<Vec<_>>(), ["id", "ips.#", "ips.0", "tags.%", "tags.a"]);
    assert!([None, Some(1)].iter().all(|key| object(&state, "module.m.data.aws_ami.base", *key).tainted));
    assert_eq!(state.instances().next().unwrap().1.to_string(), "provider[\"registry.terraform.io/-/aws\"].west");
    assert_eq!(state.outputs["o"].value.as_str(), Some("x"));
    assert_eq!(read(&state.to_json().unwrap()), state);
}

#[test]
fn old_outputs_are_lists_and_maps_where_they_can_be() {
    let outputs = json!({"o": {"sensitive": true, "type": "list", "value": [{"a": "b"}, ["c"]]}});
    let state = read(&json!({"version": 3, "modules": [{"path": ["root"], "outputs": outputs}]}).to_string());
    assert_eq!(state.outputs["o"].value.ty().to_json(), r#"["tuple",[["map","string"],["list","string"]]]"#);
    assert!(state.outputs["o"].sensitive);
}
