//! Settings with every kind of nesting, from a block's text to their fields.

use serde_json::json;
use terrane_diagnostic::{Errors, Sink, Source};

use super::*;

settings! {
    struct Cluster {
        host: Text | "CLUSTER_HOST" | "OLD_CLUSTER_HOST",
        insecure: FlagOrVariable | "CLUSTER_INSECURE",
        login: Option<Login>,
        exec: Vec<Exec>,
    }
}

settings! {
    struct Login {
        token_file: Text,
    }
}

settings! {
    struct Exec {
        command: Text,
        args: List,
    }
}

const SCHEMA: BackendSchema =
    BackendSchema { owner: super::Owner::Backend("cluster"), parameters: Cluster::PARAMETERS };

fn set(arguments: &mut Arguments, file: &str, text: &str) -> Result<(), Errors> {
    let body = terrane_syntax::parse_file(&Source::new(file, text.replace(';', "\n")), &Sink::ignoring());
    SCHEMA.set_from_body(arguments, &body, &terrane_eval::evaluate_constant)
}

fn read(text: &str, environment: Environment) -> Cluster {
    let mut arguments = Arguments::new();
    set(&mut arguments, "main.tf", text).unwrap();
    Cluster::read(&arguments, &BackendContext { owner: SCHEMA.owner, environment, hosts: Default::default() })
}

#[test]
fn a_nested_block_is_read_from_either_syntax_and_survives_the_record() {
    for (file, text) in [
        ("main.tf", r#"exec {;command = "aws";args = ["eks"];};exec {}"#),
        ("main.tf.json", r#"{"exec": [{"command": "aws", "args": ["eks"]}, {}]}"#),
    ] {
        let mut arguments = Arguments::new();
        set(&mut arguments, file, text).unwrap();
        set(&mut arguments, "more.tfbackend", r#"host = "h""#).unwrap();
        let context = BackendContext {
            owner: SCHEMA.owner,
            environment: Environment::isolated("/".as_ref()),
            hosts: Default::default(),
        };
        let [first, second] = &Cluster::read(&arguments, &context).exec[..] else { panic!("{text}") };
        assert_eq!(first.command.get().as_deref(), Some("aws"));
        assert_eq!(first.args.0, ["eks"]);
        assert!(!second.command.is_set());

        let mut record = SCHEMA.to_record(&arguments).unwrap();
        assert_eq!(record["exec"][1], json!({"command": null, "args": null}));
        drop_nulls(record.as_object_mut().unwrap());
        assert_eq!(record, Json::Object(arguments));
    }
}

#[test]
fn a_block_is_no_attribute_and_its_mistakes_are_located() {
    for (text, line) in [("exec = []", 1), ("login {}", 1), ("exec {;comand = 1;}", 2), ("exec {;;args = 1;}", 3)] {
        let errors = set(&mut Arguments::new(), "main.tf", text).expect_err(text);
        assert_eq!(errors[0].span.as_ref().unwrap().start().line, line, "{text}");
    }
}

#[test]
fn the_first_variable_with_text_stands_in_for_an_empty_argument() {
    let environment = Environment::isolated("/".as_ref())
        .with_variable("CLUSTER_HOST", "")
        .with_variable("OLD_CLUSTER_HOST", "old")
        .with_variable("CLUSTER_INSECURE", "maybe");
    for (text, host) in [("", "old"), (r#"host = """#, "old"), (r#"host = "own""#, "own")] {
        assert_eq!(read(text, environment.clone()).host.required().unwrap(), host, "{text}");
    }
    let error = read("", environment).insecure.is_on().unwrap_err();
    assert_eq!(error.hint.as_deref(), Some("It must be true or false, also in CLUSTER_INSECURE."));
}

#[test]
fn a_file_is_found_from_the_root_or_the_home() {
    let root = tempfile::tempdir().unwrap();
    std::fs::create_dir(root.path().join("home")).unwrap();
    std::fs::write(root.path().join("home/token"), "secret").unwrap();
    let environment = Environment::isolated(root.path()).with_home(&root.path().join("home"));
    let login = read("login = {}", environment).login.unwrap();
    for path in ["home/token", "~/token"] {
        assert_eq!(login.token_file.read_file(path).unwrap(), "secret");
    }
}
