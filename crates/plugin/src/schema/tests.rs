//! Decodes, caches and shares the schemas of a small provider.

use std::io::Write;
use std::path::Path;
use std::sync::{Arc, Barrier};

use bytes::Bytes;
use prost::Message;
use terrane_environment::Environment;
use terrane_model::schema::{ProviderSchema, Schema};
use terrane_model::{Mode, ProviderSource};
use terrane_provider::ProviderFactory;
use terrane_value::Type;

use super::catalog::DecodedSchemas;
use super::messages::{self as wire, Named};
use super::*;
use crate::PluginFactory;
use crate::protocol::Protocol;

fn attribute(name: &str, type_json: &'static str, rest: impl Message) -> Bytes {
    let common =
        wire::Attribute { name: name.into(), type_json: type_json.into(), optional: true, ..Default::default() };
    [common.encode_to_vec(), rest.encode_to_vec()].concat().into()
}

fn schema_of(attribute: Bytes) -> Bytes {
    let block = wire::Block { attributes: vec![attribute], ..Default::default() };
    wire::Schema { version: 3, block: Some(block) }.encode_to_vec().into()
}

fn resource(name: &str) -> Named {
    Named { name: name.into(), encoded: schema_of(attribute("size", r#""number""#, ())) }
}

fn hut_and_tent() -> EncodedSchemas {
    let id = wire::IdentityAttribute { name: "id".into(), type_json: r#""string""#.into(), ..Default::default() };
    let identity = wire::IdentitySchema { version: 1, attributes: vec![id] }.encode_to_vec().into();
    let schemas =
        ProviderSchemaResponse { resources: vec![resource("x_tent"), resource("x_hut")], ..Default::default() };
    EncodedSchemas::new(Protocol::Five, schemas, vec![Named { name: "x_hut".into(), encoded: identity }])
}

/// `fresh` is what the provider would answer, if it had to be asked again.
fn assert_whole(encoded: EncodedSchemas, fresh: Option<EncodedSchemas>) {
    let schemas = PluginSchemas::new(Arc::new(DecodedSchemas::new(encoded)), || fresh);
    assert_eq!(schemas.type_names(Mode::Managed), ["x_hut".into(), "x_tent".into()]);
    let [hut, tent] = ["x_hut", "x_tent"].map(|name| schemas.resource(Mode::Managed, name).unwrap());
    assert_eq!((tent.version, tent.block.ty()), (3, &Type::object([("size", Type::Number)])));
    assert_eq!((hut.identity.as_ref().map(|identity| identity.version), tent.identity.is_some()), (Some(1), false));
    assert!(schemas.resource(Mode::Data, "x_hut").is_none() && schemas.provider_meta().is_none());
}

fn cache_entry(folder: &Path, package_hash: &str) -> CacheEntry {
    CacheEntry::new(folder, &PackageKey::new(package_hash, &Environment::isolated(folder)))
}

/// Its executable is missing, so its schemas can only come from the catalog or from the cache in its root.
fn factory(environment: &Environment, catalog: &SchemaCatalog, package_hash: &str) -> PluginFactory {
    PluginFactory::new(environment, &ProviderSource::implied("x"), environment.locate("missing")).cached(
        catalog,
        environment.root(),
        package_hash,
    )
}

fn hut_of(factory: &PluginFactory) -> Arc<Schema> {
    factory.schema().unwrap().resource(Mode::Managed, "x_hut").unwrap()
}

fn opened(bytes: &[u8]) -> Option<EncodedSchemas> {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(bytes).unwrap();
    EncodedSchemas::open(file.reopen().unwrap())
}

const FIXTURE: &[u8] = include_bytes!("../../fixtures/schemas-v1");

#[test]
fn the_first_cache_format_still_opens() {
    assert_whole(opened(FIXTURE).unwrap(), None);
}

#[test]
fn a_cache_entry_belongs_to_one_package() {
    let folder = tempfile::tempdir().unwrap();
    cache_entry(folder.path(), "h1:a/b=").save(&hut_and_tent()).unwrap();
    assert_whole(cache_entry(folder.path(), "h1:a/b=").load().unwrap(), None);
    assert!(cache_entry(folder.path(), "h1:c").load().is_none());
}

#[test]
fn an_entry_from_before_list_resources_is_passed_over() {
    let folder = tempfile::tempdir().unwrap();
    let entry = cache_entry(folder.path(), "h1:a");
    let with_list = ProviderSchemaResponse { list_resources: vec![resource("x_hut")], ..Default::default() };
    entry.save(&EncodedSchemas::new(Protocol::Five, with_list, Vec::new())).unwrap();
    let schemas = PluginSchemas::new(Arc::new(DecodedSchemas::new(entry.load().unwrap())), || None);
    assert!(schemas.resource(Mode::List, "x_hut").is_some());

    std::fs::rename(folder.path().join("schemas-v2"), folder.path().join("schemas-v1")).unwrap();
    assert!(entry.load().is_none());
}

#[test]
fn only_large_schemas_are_kept_on_disk() {
    let folder = tempfile::tempdir().unwrap();
    let entry = cache_entry(folder.path(), "h1:a");
    entry.save_if_large(&hut_and_tent());
    assert!(entry.load().is_none());

    let resources = vec![Named { name: "x_palace".into(), encoded: vec![0; 2 << 20].into() }];
    let large = ProviderSchemaResponse { resources, ..Default::default() };
    entry.save_if_large(&EncodedSchemas::new(Protocol::Five, large, Vec::new()));
    assert!(entry.load().is_some());
}

#[test]
fn runs_that_share_a_catalog_read_and_decode_a_package_once() {
    let root = tempfile::tempdir().unwrap();
    cache_entry(root.path(), "h1:a").save(&hut_and_tent()).unwrap();
    let environment = Environment::isolated(root.path());
    let catalog = SchemaCatalog::default();
    let together = Barrier::new(2);
    let run = || {
        let factory = factory(&environment, &catalog, "h1:a");
        together.wait();
        hut_of(&factory)
    };
    let [first, second] =
        std::thread::scope(|scope| [scope.spawn(run), scope.spawn(run)].map(|thread| thread.join().unwrap()));
    assert!(Arc::ptr_eq(&first, &second));

    let root_without_cache = tempfile::tempdir().unwrap();
    let elsewhere = Environment::isolated(root_without_cache.path()).with_variable("TF_VAR_size", "2");
    assert!(Arc::ptr_eq(&first, &hut_of(&factory(&elsewhere, &catalog, "h1:a"))));
    assert!(!Arc::ptr_eq(&first, &hut_of(&factory(&environment, &SchemaCatalog::default(), "h1:a"))));
}

#[test]
fn a_catalog_keeps_packages_and_feature_switches_apart() {
    let root = tempfile::tempdir().unwrap();
    let only_a_villa = ProviderSchemaResponse { resources: vec![resource("x_villa")], ..Default::default() };
    cache_entry(root.path(), "h1:a").save(&hut_and_tent()).unwrap();
    cache_entry(root.path(), "h1:b").save(&EncodedSchemas::new(Protocol::Five, only_a_villa, Vec::new())).unwrap();
    let environment = Environment::isolated(root.path());
    let catalog = SchemaCatalog::default();
    let types =
        |package_hash| factory(&environment, &catalog, package_hash).schema().unwrap().type_names(Mode::Managed);
    assert_eq!(types("h1:a"), ["x_hut".into(), "x_tent".into()]);
    assert_eq!(types("h1:b"), ["x_villa".into()]);

    let switched = environment.clone().with_variable("X_BETA", "true");
    let errors = factory(&switched, &catalog, "h1:a").schema().err().unwrap();
    assert!(errors[0].summary.starts_with("Cannot start the provider"), "{errors:?}");
}

#[test]
fn one_runs_failure_to_launch_is_not_anothers() {
    let root = tempfile::tempdir().unwrap();
    let environment = Environment::isolated(root.path());
    let catalog = SchemaCatalog::default();
    assert!(factory(&environment, &catalog, "h1:a").schema().is_err());
    cache_entry(root.path(), "h1:a").save(&hut_and_tent()).unwrap();
    assert_eq!(hut_of(&factory(&environment, &catalog, "h1:a")).version, 3);
}

#[test]
fn no_damage_to_a_cache_file_gives_a_wrong_schema() {
    for position in 0..FIXTURE.len() {
        let mut flipped = FIXTURE.to_vec();
        flipped[position] ^= 0x10;
        for damaged in [&flipped, &FIXTURE[..position]].into_iter().filter_map(opened) {
            assert_whole(damaged, Some(hut_and_tent()));
        }
    }
}

#[test]
fn field_ten_is_write_only_in_protocol_5_and_a_nested_type_in_6() {
    let decoded =
        |protocol, encoded| decode::schema(protocol, schema_of(encoded)).unwrap().block.attributes["a"].clone();
    let five = wire::Attribute5 { write_only: true, ..Default::default() };
    assert!(decoded(Protocol::Five, attribute("a", r#""string""#, five)).write_only);

    let nested = wire::NestedType { attributes: vec![attribute("b", r#""bool""#, ())], nesting: 2 };
    let six =
        decoded(Protocol::Six, attribute("a", "", wire::Attribute6 { nested: Some(nested), ..Default::default() }));
    assert_eq!((six.ty, six.write_only), (Type::list(Type::object([("b", Type::Bool)])), false));
}

#[test]
fn a_schema_that_cannot_be_read_is_named() {
    let broken = Named { name: "x_hut".into(), encoded: schema_of(attribute("a", r#""colour""#, ())) };
    let schemas = ProviderSchemaResponse { data_sources: vec![broken], ..Default::default() };
    assert!(
        check(&EncodedSchemas::new(Protocol::Five, schemas, Vec::new())).unwrap_err().to_string().contains("x_hut")
    );
}
