//! From a `backend` block, `-backend-config` or a data source to a backend's arguments.

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use terrane_diagnostic::{Diagnostic, Errors, Sink, Source, Span};
use terrane_environment::Environment;
use terrane_eval::{Scope, evaluate, evaluate_constant};
use terrane_syntax::{Body, BodySchema};
use terrane_value::Value;

use super::hcp::{CLOUD, REMOTE};
use super::local::LocalSettings;
use super::settings::{Arguments, BackendSchema, Parameter, drop_nulls};
use super::types::{BackendType, Connect};

/// A backend's type and all its arguments, which may hold secrets. The default is the local backend.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct BackendConfig {
    pub kind: String,
    pub(super) arguments: Arguments,
}

/// A `backend` block, evaluated. It may be partial.
pub struct DeclaredBackend {
    pub(crate) config: BackendConfig,
    pub(crate) header: Span,
    body: Body,
}

impl Default for BackendConfig {
    fn default() -> BackendConfig {
        BackendConfig::empty(LocalSettings::NAME)
    }
}

impl DeclaredBackend {
    /// A kind that Terrane lacks is refused by name: pass "cloud" for a `cloud` block.
    pub fn decode(kind: &str, body: &Body, header: &Span, scope: &dyn Scope) -> Result<DeclaredBackend, Errors> {
        let mut config = BackendConfig::empty(kind);
        let schema = config.schema().map_err(|error| error.at(header))?;
        schema.set_from_body(&mut config.arguments, body, &|expression| evaluate(expression, scope))?;
        Ok(DeclaredBackend { config, header: header.clone(), body: body.clone() })
    }

    /// The host that the block itself names, if that offers Terraform's other services too.
    pub fn service_host(&self, environment: &Environment) -> Option<String> {
        BackendType::named(&self.config.kind).ok()?.service_host(&self.config.arguments, environment)
    }

    /// With each `-backend-config` laid over it.
    pub fn with_settings(&self, environment: &Environment, settings: &[String]) -> Result<BackendConfig, Errors> {
        let mut config = self.config.clone();
        for setting in settings.iter().filter(|setting| !setting.is_empty()) {
            if config.is_cloud() {
                let error = Diagnostic::error("-backend-config does not apply to a cloud block").at(&self.header);
                let way_out = "Use TF_CLOUD_HOSTNAME, TF_CLOUD_ORGANIZATION, TF_CLOUD_PROJECT and TF_WORKSPACE.";
                return Err(error.hint(way_out).into());
            }
            config.overlay(environment, setting)?;
        }
        Ok(config)
    }

    /// The argument's value, or the block's header if it came from elsewhere.
    fn place_of(&self, argument: &str) -> Span {
        let schema = BodySchema { optional: &[argument], ..BodySchema::EMPTY };
        let (content, _) = self.body.partial_content(&schema, &Sink::ignoring());
        match content.expression(argument) {
            Some(value) => value.span().clone(),
            None => self.header.clone(),
        }
    }

    /// As Terraform computes it, so that neither tool asks for `init` after the other.
    pub(crate) fn hash(&self) -> Result<u32, Diagnostic> {
        Ok(self.hash_of(self.config.schema()?.to_value(&self.config.arguments)?))
    }

    /// Whether Terraform or OpenTofu records this hash for the block.
    pub(crate) fn has_hash(&self, recorded: u64) -> Result<bool, Diagnostic> {
        let of_opentofu = self.hash_of(self.config.schema()?.to_value_of_opentofu(&self.config.arguments)?);
        Ok([self.hash()?, of_opentofu].map(u64::from).contains(&recorded))
    }

    fn hash_of(&self, arguments: Value) -> u32 {
        let pair = Value::tuple([Value::from(self.config.kind.as_str()), arguments]);
        crc32fast::hash(pair.hash_text().as_bytes())
    }
}

impl BackendConfig {
    fn empty(kind: &str) -> BackendConfig {
        BackendConfig { kind: kind.to_owned(), arguments: Arguments::new() }
    }

    /// Whether it stands for a `cloud` block.
    pub fn is_cloud(&self) -> bool {
        self.kind == CLOUD
    }

    /// Whether a type of backend has a default workspace, whatever its arguments are.
    pub fn always_has_default_workspace(kind: &str) -> bool {
        ![CLOUD, REMOTE].contains(&kind)
    }

    /// From an object or a map of arguments, as `terraform_remote_state` has one.
    pub fn from_value(kind: &str, arguments: &Value) -> Result<BackendConfig, Diagnostic> {
        let mut config = BackendConfig::empty(kind);
        let schema = config.schema()?;
        if let Some(entries) = arguments.entries() {
            for (name, value) in entries.iter() {
                schema.set(&mut config.arguments, name, value)?;
            }
        } else if !arguments.is_null() {
            let error = Diagnostic::error("The backend's configuration is not an object");
            return Err(error.hint("Write config = { … }."));
        }
        Ok(config)
    }

    /// From the data folder's record, which has a null for each unset argument.
    pub(crate) fn from_record(kind: String, mut arguments: Arguments) -> BackendConfig {
        drop_nulls(&mut arguments);
        BackendConfig { kind, arguments }
    }

    pub(crate) fn to_record(&self) -> Result<Json, Diagnostic> {
        self.schema()?.to_record(&self.arguments)
    }

    /// A warning for each deprecated argument. As in Terraform, only a backend that is being set up has them located.
    pub fn deprecations(&self, block: Option<&DeclaredBackend>) -> Vec<Diagnostic> {
        let mut warnings = Vec::new();
        for parameter in self.parameters().iter().filter(|parameter| self.has(parameter)) {
            let Some(replacement) = parameter.replacement else { continue };
            let mut warning = Diagnostic::warning("Deprecated Parameter")
                .detail(format!("Terraform is dropping {:?} from the {} backend.", parameter.name, self.kind))
                .hint(format!("Use {replacement:?}."));
            if let Some(block) = block {
                warning = warning.at(&block.place_of(parameter.name));
            }
            warnings.push(warning);
        }
        warnings
    }

    /// The arguments that must be set and are not.
    pub(crate) fn missing(&self) -> Vec<&'static str> {
        let missing = self.parameters().iter().filter(|parameter| parameter.is_required && !self.has(parameter));
        missing.map(|parameter| parameter.name).collect()
    }

    pub(crate) fn set(&mut self, name: &str, value: &Value) -> Result<(), Diagnostic> {
        self.schema()?.set(&mut self.arguments, name, value)
    }

    /// Takes one `-backend-config`: `NAME=VALUE`, or a file of arguments.
    fn overlay(&mut self, environment: &Environment, setting: &str) -> Result<(), Errors> {
        match setting.split_once('=') {
            Some((name, text)) => self.overlay_argument(name.trim(), text),
            None => {
                let source = Source::read(&environment.locate(setting))?;
                let (body, mistakes) = Sink::collect(|sink| terrane_syntax::parse_file(&source, sink));
                Errors::check(mistakes)?;
                self.schema()?.set_from_body(&mut self.arguments, &body, &evaluate_constant)
            }
        }
    }

    /// The text stands for itself, unless the argument has structure: then it is an expression.
    fn overlay_argument(&mut self, name: &str, text: &str) -> Result<(), Errors> {
        let value = if self.schema()?.type_of(name)?.is_primitive() {
            Value::from(text)
        } else {
            let source = Source::new(format!("-backend-config={name}"), text);
            evaluate_constant(&terrane_syntax::parse_expression(&source)?)?
        };
        Ok(self.set(name, &value)?)
    }

    fn schema(&self) -> Result<BackendSchema, Diagnostic> {
        Ok(BackendType::named(&self.kind)?.schema)
    }

    /// A type that Terrane lacks has none here. Connecting to it is what refuses it.
    fn parameters(&self) -> &'static [Parameter] {
        match self.schema() {
            Ok(schema) => schema.parameters,
            Err(_) => &[],
        }
    }

    fn has(&self, parameter: &Parameter) -> bool {
        self.arguments.contains_key(parameter.name)
    }
}

#[cfg(test)]
mod tests {
    use terrane_eval::PlainScope;

    use super::*;

    fn declare(kind: &str, text: &str) -> Result<DeclaredBackend, Errors> {
        let body = terrane_syntax::parse_file(&Source::new("backend.tf", text.replace(';', "\n")), &Sink::ignoring());
        DeclaredBackend::decode(kind, &body, body.span(), &PlainScope::default())
    }

    #[test]
    fn hashes_are_those_that_terraform_records() {
        let s3 = r#"bucket="b";key="k";region="us-east-1";access_key="a";secret_key="b";
            skip_credentials_validation=true;skip_requesting_account_id=true;use_path_style=true;
            endpoints={s3="http://127.0.0.1:8000"};allowed_account_ids=[]"#;
        let gcs =
            r#"bucket="b";access_token="x";prefix="p";storage_custom_endpoint="http://127.0.0.1:8000/storage/v1/""#;
        for (kind, text, hash) in [
            ("local", r#"path="x""#, 173457266),
            ("http", r#"address="http://127.0.0.1:8000/""#, 2886291073),
            ("s3", s3, 1441100789),
            ("gcs", gcs, 1365316394),
            ("remote", r#"hostname="hcp.test";organization="acme";workspaces { prefix="p-" }"#, 3999945713),
            ("cloud", r#"hostname="hcp.test";organization="acme";workspaces { tags=["b","a"] }"#, 3456389849),
            ("cloud", r#"hostname="hcp.test";organization="acme";workspaces { tags={k="v",l="w"} }"#, 2611613697),
            ("azurerm", r#"storage_account_name="acct";container_name="c";key="k";access_key="YWJj""#, 2289399161),
        ] {
            assert_eq!(declare(kind, text).unwrap().hash().unwrap(), hash, "{kind}");
        }
    }

    #[test]
    fn mistakes_are_located_and_named() {
        for (kind, text, expected) in [
            ("consul", "", "does not support the \"consul\" backend"),
            ("s3", "bukcet = 1", "bucket"),
            ("s3", "encrypt = \"yes\"", "Invalid \"encrypt\""),
            ("s3", "assume_role = { arn = 1 }", "no attribute \"arn\""),
        ] {
            let error = &declare(kind, text).err().expect(text)[0];
            let said = format!("{} {} {:?}", error.summary, error.detail, error.hint);
            assert!(said.contains(expected) && error.span.is_some(), "{text}: {said}");
        }
    }

    #[test]
    fn a_deprecated_argument_is_warned_of_at_its_line() {
        let declared = declare("s3", "key = \"k\";dynamodb_table = \"locks\"").unwrap();
        let [warning] = &*declared.config.deprecations(Some(&declared)) else { panic!() };
        assert_eq!(
            (warning.span.as_ref().unwrap().start().line, warning.hint.as_deref()),
            (2, Some("Use \"use_lockfile\"."))
        );
    }

    #[test]
    fn a_flag_is_text_unless_its_argument_has_structure() {
        let mut config = declare("s3", "key = \"old\"").unwrap().config;
        for setting in ["key=a=[b]", "encrypt=true", "endpoints={s3=\"x\"}"] {
            config.overlay(&Environment::isolated("/".as_ref()), setting).unwrap();
        }
        let expected = serde_json::json!({"key": "a=[b]", "encrypt": true, "endpoints": {"s3": "x"}});
        assert_eq!(Json::Object(config.arguments.clone()), expected);
        assert_eq!(config.missing(), ["bucket"]);
    }

    #[test]
    fn a_file_of_arguments_is_found_from_the_root() {
        let root = tempfile::tempdir().unwrap();
        std::fs::write(root.path().join("prod.tfbackend"), "bucket = \"b\"").unwrap();
        let mut config = declare("s3", "").unwrap().config;
        config.overlay(&Environment::isolated(root.path()), "prod.tfbackend").unwrap();
        assert_eq!(config.missing(), ["key"]);
    }
}
