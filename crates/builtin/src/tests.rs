//! Drives the built-in providers through the traits that the engine uses.

use std::path::Path;
use std::sync::Arc;

use terrane_diagnostic::{Diagnostic, Source};
use terrane_environment::Environment;
use terrane_model::schema::Schema;
use terrane_model::state::{Attributes, Object, Output};
use terrane_model::{Mode, ProviderSource, State};
use terrane_provider::{
    ApplyRequest, MoveRequest, PlanRequest, Planned, Provider, ProviderFactory, Remote, ResourceType,
};
use terrane_value::{Value, convert};

use crate::types::{member, updated};
use crate::{StateReader, covers, factory};

struct OneState;

impl StateReader for OneState {
    fn check(&self, _backend: &str, _config: &Value) -> Result<(), Diagnostic> {
        Ok(())
    }

    fn read(&self, _backend: &str, _config: &Value, workspace: &str) -> Result<Option<State>, Diagnostic> {
        let outputs = [("port".into(), Output { value: value("80"), sensitive: false })].into();
        Ok((workspace == "default").then(|| State { outputs, ..State::default() }))
    }
}

fn value(text: &str) -> Value {
    terrane_eval::evaluate_constant(&terrane_syntax::parse_expression(&Source::new("test", text)).unwrap()).unwrap()
}

fn built_in(environment: &Environment, name: &str) -> Arc<dyn ProviderFactory> {
    factory(environment, &ProviderSource::implied(name), Arc::new(OneState)).unwrap()
}

struct Fixture {
    provider: Arc<dyn Provider>,
    mode: Mode,
    name: &'static str,
    schema: Arc<Schema>,
}

impl Fixture {
    fn new(mode: Mode, name: &'static str) -> Fixture {
        Fixture::in_root("/".as_ref(), mode, name)
    }

    fn in_root(root: &Path, mode: Mode, name: &'static str) -> Fixture {
        let factory = built_in(&Environment::isolated(root), name.split('_').next().unwrap());
        let schema = factory.schema().unwrap().resource(mode, name).unwrap();
        Fixture { provider: factory.start().unwrap(), mode, name, schema }
    }

    fn ty(&self) -> ResourceType<'_> {
        ResourceType { mode: self.mode, name: self.name, schema: &self.schema, meta: None }
    }

    fn over(&self, base: &Value, arguments: &str) -> Value {
        let arguments = value(arguments);
        let typed = |name: &str, value| convert(value, &self.schema.block.attributes[name].ty).unwrap();
        let changes: Vec<_> =
            arguments.entries().unwrap().iter().map(|(name, value)| (&**name, typed(name, value))).collect();
        updated(base, &changes)
    }

    fn config(&self, arguments: &str) -> Value {
        self.over(&self.schema.block.empty_value(), arguments)
    }

    fn plan(&self, prior: &Value, arguments: &str) -> Planned {
        let config = self.config(arguments);
        let proposed = if prior.is_null() { config.clone() } else { self.over(prior, arguments) };
        let request = PlanRequest {
            prior: &Remote::new(prior.clone()),
            proposed: &proposed,
            config: &config,
            planned_private: &[],
        };
        self.provider.plan(self.ty(), request).result.unwrap()
    }

    fn create(&self, arguments: &str) -> Value {
        let prior = &value("null");
        let request =
            ApplyRequest { prior, planned: &self.plan(prior, arguments).object, config: &self.config(arguments) };
        self.provider.apply(self.ty(), request).result.unwrap().object.value
    }
}

#[test]
fn only_triggers_replace_and_only_what_follows_from_a_change_is_unknown() {
    for (name, first, second, replaced_by, unknown) in [
        ("terraform_data", "{ input = 1 }", "{ input = 1 }", "", ""),
        ("terraform_data", "{ input = 1 }", r#"{ input = "1" }"#, "", "output"),
        ("terraform_data", "{ input = 1 }", "{ input = null }", "", "output"),
        ("terraform_data", "{ input = 1 }", "{ triggers_replace = 1 }", "triggers_replace", "id output"),
        ("terraform_data", "{}", "{ triggers_replace = 1 }", "triggers_replace", "id"),
        ("null_resource", "{ triggers = { a = 1 } }", r#"{ triggers = { a = "1" } }"#, "", ""),
        ("null_resource", "{}", "{ triggers = {} }", "triggers", "id"),
    ] {
        let fixture = Fixture::new(Mode::Managed, name);
        let planned = fixture.plan(&fixture.create(first), second);
        let paths: Vec<_> = planned.requires_replace.iter().filter_map(|path| path[0].name()).collect();
        let entries = planned.object.value.entries().unwrap().iter();
        let unknowns: Vec<_> = entries.filter(|(_, value)| value.is_unknown()).map(|(name, _)| &**name).collect();
        assert_eq!((&*paths.join(" "), &*unknowns.join(" ")), (replaced_by, unknown), "{name} {first} {second}");
    }
}

#[test]
fn a_null_resource_moves_to_terraform_data_even_from_flat_attributes() {
    let fixture = Fixture::new(Mode::Managed, "terraform_data");
    let flat = [("id", "7"), ("triggers.%", "1"), ("triggers.a.b", "x")].map(|(key, text)| (key.into(), text.into()));
    for attributes in
        [Attributes::Json(r#"{"id":"7","triggers":{"a.b":"x"}}"#.into()), Attributes::Flat(Arc::new(flat.into()))]
    {
        let object = &Object { attributes, ..Object::default() };
        let from = MoveRequest { provider: &ProviderSource::implied("null"), type_name: "null_resource", object };
        let moved = fixture.provider.move_resource(fixture.ty(), from).result.unwrap().value;
        assert_eq!(moved, fixture.config(r#"{ id = "7", triggers_replace = { "a.b" = "x" } }"#));
    }
}

#[test]
fn a_file_is_written_and_counts_as_gone_once_it_is_edited() {
    let fixture = Fixture::new(Mode::Managed, "local_file");
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a/b");
    let arguments = format!(r#"{{ filename = {path:?}, content_base64 = "b25l\n" }}"#);
    let created = Remote::new(fixture.create(&arguments));
    assert_eq!(std::fs::read_to_string(&path).unwrap(), "one");
    assert_eq!(member(&created.value, "id").as_str(), Some("fe05bcdcdc4928012781a5f1a2a77cbb5398e106"));
    assert_eq!(member(&created.value, "content_md5").as_str(), Some("f97c5d29941bfb1b2fdab0874906ab82"));
    assert_eq!(fixture.plan(&created.value, &arguments).object, created);
    assert_eq!(fixture.provider.read(fixture.ty(), &created).result.unwrap(), created);
    std::fs::write(&path, "two").unwrap();
    assert!(fixture.provider.read(fixture.ty(), &created).result.unwrap().value.is_null());
}

#[test]
fn relative_paths_of_local_files_start_from_the_root_of_the_run() {
    let root = tempfile::tempdir().unwrap();
    std::fs::write(root.path().join("original"), "one").unwrap();
    let resource = Fixture::in_root(root.path(), Mode::Managed, "local_file");
    let created = Remote::new(resource.create(r#"{ filename = "made/copy", source = "original" }"#));
    assert_eq!(std::fs::read_to_string(root.path().join("made/copy")).unwrap(), "one");
    assert_eq!(member(&created.value, "filename").as_str(), Some("made/copy"));
    assert_eq!(resource.provider.read(resource.ty(), &created).result.unwrap(), created);

    let data = Fixture::in_root(root.path(), Mode::Data, "local_file");
    let read = data.provider.read_data(data.ty(), &data.config(r#"{ filename = "made/copy" }"#)).result.unwrap();
    assert_eq!(member(&read, "content").as_str(), Some("one"));

    let local = built_in(&Environment::isolated(root.path()), "local");
    let direxists = local.schema().unwrap().function("direxists").unwrap();
    let exists = local.start().unwrap().call_function("direxists", &direxists, &["made".into()]);
    assert_eq!(exists.ok(), Some(true.into()));

    let gone = Remote::new(value("null"));
    let delete = ApplyRequest { prior: &created.value, planned: &gone, config: &gone.value };
    assert!(resource.provider.apply(resource.ty(), delete).problems.is_empty());
    assert!(!root.path().join("made/copy").exists());
}

#[test]
fn a_file_needs_one_content_and_an_octal_mode() {
    let fixture = Fixture::new(Mode::Managed, "local_file");
    for (arguments, valid) in [
        (r#"content = """#, true),
        (r#"source = "b", file_permission = "644""#, true),
        ("", false),
        (r#"content = "a", source = "b""#, false),
        (r#"content = "a", file_permission = "1777""#, false),
        (r#"content = "a", id = "b""#, false),
    ] {
        let config = fixture.config(&format!(r#"{{ filename = "f", {arguments} }}"#));
        assert_eq!(!fixture.provider.validate(fixture.ty(), &config).has_errors(), valid, "{arguments}");
    }
}

#[test]
fn remote_outputs_win_over_defaults_but_a_state_must_exist() {
    let fixture = Fixture::new(Mode::Data, "terraform_remote_state");
    let read = |arguments| fixture.provider.read_data(fixture.ty(), &fixture.config(arguments)).result;
    let found = read(r#"{ backend = "local", defaults = { port = 1, host = "a" } }"#).unwrap();
    assert_eq!(*member(&found, "outputs"), value(r#"{ port = 80, host = "a" }"#));
    assert_eq!(read(r#"{ backend = "local", workspace = "other", defaults = {} }"#), None);
}

#[test]
fn variable_files_are_written_as_fmt_would_and_read_back() {
    let factory = built_in(&Environment::isolated("/".as_ref()), "terraform");
    let call = |name, argument: &Value| {
        let schema = factory.schema().unwrap().function(name).unwrap();
        factory.start().unwrap().call_function(name, &schema, std::slice::from_ref(argument)).ok()
    };
    let text = "a   = \"$${x}\"\nbbb = {}\nc = [1, {\n  \"d e\" = null\n  f     = 0.5\n}]\ng = true\n";
    let decoded = call("decode_tfvars", &text.into()).unwrap();
    assert_eq!(call("encode_tfvars", &decoded), Some(text.into()));
    assert_eq!(call("decode_tfvars", &"a = var.b".into()), None);
    assert_eq!(call("encode_tfvars", &value(r#"{ "a b" = 1 }"#)), None);
}

#[test]
fn a_stand_in_covers_only_its_release_and_its_types() {
    let local = ProviderSource::implied("local");
    assert!(covers(&local, |[major, ..]| major == 2, [(Mode::Managed, "local_file"), (Mode::Data, "local_file")]));
    assert!(!covers(&local, |[major, ..]| major == 1, []));
    assert!(!covers(&local, |_| true, [(Mode::Data, "local_command")]));
    assert!(!covers(&"acme/local".parse().unwrap(), |_| true, []));
}
