//! From a `backend` block, `-backend-config` or a data source to a backend's arguments.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};
use terrane_diagnostic::{Diagnostic, Errors, Sink, Source, Span, did_you_mean};
use terrane_environment::Environment;
use terrane_eval::{Scope, evaluate, evaluate_constant};
use terrane_syntax::{Body, BodySchema, Expression};
use terrane_value::{Marks, Type, Value, convert, json};

use super::arguments::{Arguments, Shape, each};
use super::{KINDS, Kind, local};

/// A backend's type and all its arguments, which may hold secrets. The default is the local backend.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct BackendConfig {
    pub kind: String,
    /// Without nulls, at any depth.
    arguments: Map<String, Json>,
}

/// A `backend` block, evaluated. It may be partial.
pub struct DeclaredBackend {
    pub(crate) config: BackendConfig,
    pub(crate) header: Span,
    body: Body,
}

impl Default for BackendConfig {
    fn default() -> BackendConfig {
        BackendConfig { kind: local::KIND.name.to_owned(), arguments: Map::new() }
    }
}

impl DeclaredBackend {
    /// A kind that Terrane lacks is refused by name: pass "cloud" for a `cloud` block.
    pub fn decode(kind: &str, body: &Body, header: &Span, scope: &dyn Scope) -> Result<DeclaredBackend, Errors> {
        let mut config = BackendConfig::empty(kind).map_err(|error| error.at(header))?;
        config.set_from_body(body, &|expression| evaluate(expression, scope))?;
        Ok(DeclaredBackend { config, header: header.clone(), body: body.clone() })
    }

    fn place_of(&self, argument: &str) -> Span {
        let schema = BodySchema { optional: &[argument], ..BodySchema::EMPTY };
        let (content, _) = self.body.partial_content(&schema, &Sink::ignoring());
        content.expression(argument).map_or(&self.header, Expression::span).clone()
    }

    /// As Terraform computes it, so that neither tool asks for `init` after the other.
    pub(crate) fn hash(&self) -> Result<u32, Diagnostic> {
        let pair = Value::tuple([Value::from(self.config.kind.as_str()), self.config.value()?]);
        Ok(crc32fast::hash(pair.hash_text().as_bytes()))
    }
}

impl BackendConfig {
    fn empty(kind: &str) -> Result<BackendConfig, Diagnostic> {
        Ok(BackendConfig { kind: kind_named(kind)?.name.to_owned(), arguments: Map::new() })
    }

    /// From an object or a map of arguments, as `terraform_remote_state` has one.
    pub fn from_value(kind: &str, arguments: &Value) -> Result<BackendConfig, Diagnostic> {
        let mut config = BackendConfig::empty(kind)?;
        if arguments.entries().is_none() && !arguments.is_null() {
            return Err(Diagnostic::error("The backend's configuration is not an object").hint("Write config = { … }."));
        }
        for (name, value) in arguments.entries().into_iter().flat_map(|entries| entries.iter()) {
            config.set(name, value)?;
        }
        Ok(config)
    }

    pub(crate) fn from_record(kind: String, mut arguments: Map<String, Json>) -> BackendConfig {
        drop_nulls(&mut arguments);
        BackendConfig { kind, arguments }
    }

    /// With a null for each unset argument.
    pub(crate) fn to_record(&self) -> Result<Json, Diagnostic> {
        let value = self.value()?;
        plain_json(&value).ok_or_else(|| self.malformed(&"an argument is not known"))
    }

    pub(super) fn arguments<'a>(&'a self, environment: &'a Environment) -> Result<Arguments<'a>, Diagnostic> {
        self.value()?;
        Ok(Arguments { kind: kind_named(&self.kind)?, values: &self.arguments, environment })
    }

    /// A warning for each deprecated argument. As in Terraform, only a backend that is being set up has them located.
    pub fn deprecations(&self, block: Option<&DeclaredBackend>) -> Vec<Diagnostic> {
        let deprecated = kind_named(&self.kind).map_or(&[][..], |kind| kind.deprecated);
        let warning = |(old, new): &(&str, &str)| {
            let warning = Diagnostic::warning("Deprecated Parameter")
                .detail(format!("Terraform is dropping {old:?} from the {} backend.", self.kind))
                .hint(format!("Use {new:?}."));
            block.iter().fold(warning, |warning, block| warning.at(&block.place_of(old)))
        };
        deprecated.iter().filter(|(old, _)| self.arguments.contains_key(*old)).map(warning).collect()
    }

    /// The arguments that must be set and are not.
    pub(crate) fn missing(&self) -> Vec<&'static str> {
        let required = kind_named(&self.kind).map_or(&[][..], |kind| kind.required);
        required.iter().copied().filter(|name| !self.arguments.contains_key(*name)).collect()
    }

    /// Takes one `-backend-config`: `NAME=VALUE`, or a file of arguments.
    pub(crate) fn overlay(&mut self, setting: &str) -> Result<(), Errors> {
        let Some((name, text)) = setting.split_once('=') else {
            let source = Source::read(Path::new(setting))?;
            let (body, mistakes) = Sink::collect(|sink| terrane_syntax::parse_file(&source, sink));
            Errors::check(mistakes)?;
            return self.set_from_body(&body, &evaluate_constant);
        };
        let name = name.trim();
        let value = if self.type_of(name)?.is_primitive() {
            Value::from(text)
        } else {
            evaluate_constant(&terrane_syntax::parse_expression(&Source::new(
                format!("-backend-config={name}"),
                text,
            ))?)?
        };
        Ok(self.set(name, &value)?)
    }

    fn set_from_body(
        &mut self,
        body: &Body,
        evaluate: &dyn Fn(&Expression) -> Result<Value, Errors>,
    ) -> Result<(), Errors> {
        let names: Vec<&str> = each(kind_named(&self.kind)?.parameters).map(|(name, _)| name).collect();
        let schema = BodySchema { optional: &names, ..BodySchema::EMPTY };
        let (content, mut mistakes) = Sink::collect(|sink| body.content(&schema, sink));
        for attribute in content.attributes {
            match evaluate(&attribute.value) {
                Ok(value) => mistakes.extend(
                    self.set(&attribute.name.value, &value).err().map(|error| error.at(attribute.value.span())),
                ),
                Err(errors) => mistakes.extend(errors),
            }
        }
        Errors::check(mistakes)
    }

    pub(crate) fn set(&mut self, name: &str, value: &Value) -> Result<(), Diagnostic> {
        let ty = self.type_of(name)?;
        let invalid =
            |cause: String| Diagnostic::error(format!("Invalid {name:?} for the {} backend", self.kind)).detail(cause);
        if value.deep_marks().contains(Marks::EPHEMERAL) {
            return Err(invalid("It is ephemeral, and a backend's arguments are stored.".to_owned())
                .hint("Pass secrets in the backend's environment variables."));
        }
        let mut keys = value.entries().into_iter().flat_map(|entries| entries.iter()).map(|(key, _)| key);
        if let Some(stray) = keys.find(|key| ty.as_object().is_some() && ty.attribute(key).is_none()) {
            return Err(invalid(format!("It has no attribute {stray:?}.")).hint("Correct or remove it."));
        }
        let converted = convert(value, &ty).map_err(|error| {
            invalid(format!("{error}.")).hint(format!("Give a value of type {}.", ty.friendly_name()))
        })?;
        let json = plain_json(&converted).ok_or_else(|| {
            invalid("It is not known yet.".to_owned()).hint("Use only constants, variables and locals.")
        })?;
        self.arguments.insert(name.to_owned(), json);
        drop_nulls(&mut self.arguments);
        Ok(())
    }

    fn type_of(&self, name: &str) -> Result<Type, Diagnostic> {
        let parameters = kind_named(&self.kind)?.parameters;
        each(parameters).find(|(known, _)| *known == name).map(|(_, shape)| shape.ty()).ok_or_else(|| {
            let hint = did_you_mean(name, each(parameters).map(|(known, _)| known));
            Diagnostic::error(format!("The {} backend has no argument {name:?}", self.kind))
                .hint(hint.unwrap_or_else(|| "Remove it.".to_owned()))
        })
    }

    fn value(&self) -> Result<Value, Diagnostic> {
        let ty = Shape::Object(kind_named(&self.kind)?.parameters).ty().without_optional();
        json::decode(&Json::Object(self.arguments.clone()).to_string(), &ty).map_err(|error| self.malformed(&error))
    }

    fn malformed(&self, cause: &dyn std::fmt::Display) -> Diagnostic {
        Diagnostic::error(format!("The stored settings of the {} backend cannot be used", self.kind))
            .detail(format!("The cause: {cause}."))
            .hint("Run `terrane init -reconfigure`.")
    }
}

fn plain_json(value: &Value) -> Option<Json> {
    serde_json::from_str(&json::encode(value, value.ty()).ok()?).ok()
}

fn drop_nulls(members: &mut Map<String, Json>) {
    members.retain(|_, value| !value.is_null());
    members.values_mut().filter_map(Json::as_object_mut).for_each(drop_nulls);
}

fn kind_named(name: &str) -> Result<&'static Kind, Diagnostic> {
    KINDS.into_iter().find(|kind| kind.name == name).ok_or_else(|| {
        let names = KINDS.map(|kind| kind.name);
        let moving = "Move the state to one of them with `terraform init -migrate-state`.";
        Diagnostic::error(format!("Terrane does not support the {name:?} backend"))
            .detail(format!("It has these: {}.", names.join(", ")))
            .hint(did_you_mean(name, names).unwrap_or_else(|| moving.to_owned()))
    })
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
        let s3 = r#"bucket="b";key="k";region="us-east-1";access_key="a";secret_key="b";skip_credentials_validation=true;
            skip_requesting_account_id=true;use_path_style=true;endpoints={s3="http://127.0.0.1:8000"};allowed_account_ids=[]"#;
        let gcs =
            r#"bucket="b";access_token="x";prefix="p";storage_custom_endpoint="http://127.0.0.1:8000/storage/v1/""#;
        for (kind, text, hash) in [
            ("local", r#"path="x""#, 173457266),
            ("http", r#"address="http://127.0.0.1:8000/""#, 2886291073),
            ("s3", s3, 1441100789),
            ("gcs", gcs, 1365316394),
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
            config.overlay(setting).unwrap();
        }
        let expected = serde_json::json!({"key": "a=[b]", "encrypt": true, "endpoints": {"s3": "x"}});
        assert_eq!(Json::Object(config.arguments.clone()), expected);
        assert_eq!(config.missing(), ["bucket"]);
    }
}
