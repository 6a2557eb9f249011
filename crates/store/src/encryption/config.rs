//! The `encryption` block, and `TF_ENCRYPTION`, which overrides it block by block.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::ops::RangeInclusive;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use terrane_diagnostic::{Diagnostic, Errors, OrReport, Reported, Sink, Source, Span, did_you_mean};
use terrane_environment::Environment;
use terrane_eval::{Scope, evaluate};
use terrane_syntax::{Block, Body, BodySchema, Content, Expression, ExpressionKind};
use terrane_value::{Type, Value, convert};

use super::key::{Derivation, Hash, Passphrase, random};
use super::{Cipher, Encryption, Method};

const TYPE_AND_NAME: &[&str] = &["type", "name"];
const ENCRYPTION: BodySchema = BodySchema {
    blocks: &[
        ("key_provider", TYPE_AND_NAME),
        ("method", TYPE_AND_NAME),
        ("state", &[]),
        ("plan", &[]),
        ("remote_state_data_sources", &[]),
    ],
    ..BodySchema::EMPTY
};
const PBKDF2: BodySchema = BodySchema {
    required: &["passphrase"],
    optional: &["key_length", "iterations", "salt_length", "hash_function", "encrypted_metadata_alias"],
    blocks: &[],
};
const AES_GCM: BodySchema = BodySchema { required: &["keys"], optional: &["aad"], blocks: &[] };
const TARGET: BodySchema =
    BodySchema { required: &[], optional: &["method", "enforced"], blocks: &[("fallback", &[])] };
const REMOTE: BodySchema =
    BodySchema { blocks: &[("default", &[]), ("remote_state_data_source", &["name"])], ..BodySchema::EMPTY };

impl Encryption {
    /// Call it even without a block, for the environment's sake.
    pub fn decode(
        environment: &Environment,
        body: Option<&Body>,
        scope: &dyn Scope,
        sink: &Sink,
    ) -> Result<Encryption, Reported> {
        let overriding = environment.setting("TF_ENCRYPTION").filter(|text| !text.trim().is_empty());
        let (encryption, found) = Sink::collect(|sink| Encryption::read(body, overriding, scope, sink));
        let found: Vec<_> = found.into_iter().map(without_secret_source).collect();
        Errors::check(found.clone()).or_report(sink)?;
        sink.report_all(found);
        Ok(encryption)
    }

    fn read(body: Option<&Body>, overriding: Option<String>, scope: &dyn Scope, sink: &Sink) -> Encryption {
        let mut reader = Reader { scope, sink, keys: BTreeMap::new(), methods: BTreeMap::new() };
        let overriding = overriding.map(|text| {
            let name = if text.trim_start().starts_with('{') { "TF_ENCRYPTION.json" } else { "TF_ENCRYPTION" };
            terrane_syntax::parse_file(&Source::new(name, text), sink)
        });
        let bodies: Vec<&Body> = body.into_iter().chain(&overriding).collect();
        let Some(first) = bodies.first() else { return Encryption::default() };
        let blocks = reader.merged(&bodies);
        reader.read(&blocks, first.span())
    }
}

/// A diagnostic quotes its line, and that of the environment variable may hold the passphrase.
fn without_secret_source(mut diagnostic: Diagnostic) -> Diagnostic {
    if let Some(span) = diagnostic.span.take_if(|span| span.source().name().starts_with("TF_ENCRYPTION")) {
        diagnostic.summary += &format!(" (TF_ENCRYPTION line {})", span.start().line);
    }
    diagnostic
}

struct Reader<'a> {
    scope: &'a dyn Scope,
    sink: &'a Sink,
    /// By address. `None` for one whose mistake has been reported.
    keys: BTreeMap<String, Option<Arc<Passphrase>>>,
    methods: BTreeMap<String, Option<Method>>,
}

fn address(block: &Block) -> String {
    block.labels.iter().fold(block.type_name.value.to_string(), |text, label| format!("{text}.{}", label.value))
}

impl Reader<'_> {
    fn merged(&mut self, bodies: &[&Body]) -> Vec<Block> {
        let mut merged: BTreeMap<String, (usize, Block)> = BTreeMap::new();
        for (layer, body) in bodies.iter().enumerate() {
            for block in body.content(&ENCRYPTION, self.sink).blocks {
                match merged.get_mut(&address(&block)) {
                    Some((earlier, _)) if *earlier == layer => self.sink.report(
                        Diagnostic::error(format!("{} is declared twice", address(&block)))
                            .at(&block.header())
                            .hint("Remove one."),
                    ),
                    Some((_, earlier)) => earlier.body = earlier.body.overridden_by(&block.body),
                    None => drop(merged.insert(address(&block), (layer, block))),
                }
            }
        }
        merged.into_values().map(|(_, block)| block).collect()
    }

    fn read(&mut self, blocks: &[Block], whole: &Span) -> Encryption {
        let of = |kind: &'static str| blocks.iter().filter(move |block| &*block.type_name.value == kind);
        for block in of("key_provider") {
            let key = self.key_provider(block);
            self.keys.insert(address(block), key.map(Arc::new));
        }
        for block in of("method") {
            let method = self.method(block);
            self.methods.insert(address(block), method);
        }
        if self.methods.values().any(|method| matches!(method, Some(Method::Unencrypted))) {
            let warning = Diagnostic::warning("Unencrypted method configured").at(whole);
            self.sink.report(warning.hint("Remove it once the migration is done: it lets plain state in or out."));
        }
        let state = Cipher(of("state").flat_map(|block| self.target(block)).collect());
        let mut plan = Cipher(of("plan").flat_map(|block| self.target(block)).collect());
        if !plan.is_configured() && state.is_configured() {
            // A plan holds the whole state. One that was saved in clear must still open.
            plan = Cipher([state.0.as_slice(), &[Method::Unencrypted]].concat());
        }
        Encryption {
            state,
            plan,
            remote_state: Cipher(of("remote_state_data_sources").flat_map(|block| self.remote(block)).collect()),
        }
    }

    fn key_provider(&mut self, block: &Block) -> Option<Passphrase> {
        if &*block.labels[0].value != "pbkdf2" {
            return self
                .unsupported(block, "The only key provider is \"pbkdf2\". Give it a passphrase from a variable.");
        }
        let content = block.body.content(&PBKDF2, self.sink);
        if let Some(written) = content.expression("passphrase") {
            terrane_eval::conceal_if_literal(written);
        }
        let passphrase = self.text(&content, "passphrase")?;
        if passphrase.len() < 16 {
            // Located at the header, since the argument's line may hold the passphrase.
            return self.invalid("passphrase", &block.labels[1].span, "at least 16 characters long");
        }
        let hash_function = match self.text(&content, "hash_function").as_deref() {
            None | Some("sha512") => Hash::Sha512,
            Some("sha256") => Hash::Sha256,
            Some(_) => {
                return self.invalid(
                    "hash_function",
                    content.expression("hash_function")?.span(),
                    "\"sha256\" or \"sha512\"",
                );
            }
        };
        let key_length = match self.number(&content, "key_length", 1..=1024).unwrap_or(32) {
            length @ (16 | 32) => length as u8,
            _ => {
                return self.invalid(
                    "key_length",
                    content.expression("key_length")?.span(),
                    "16 or 32; AES-192 is not supported",
                );
            }
        };
        let iterations = NonZeroU32::new(self.number(&content, "iterations", 200_000..=u32::MAX).unwrap_or(600_000))?;
        let salt = random(self.number(&content, "salt_length", 1..=1024).unwrap_or(32) as usize);
        let salt = BASE64_STANDARD.encode(salt.map_err(super::cannot_encrypt).or_report(self.sink).ok()?);
        let name = self.text(&content, "encrypted_metadata_alias").unwrap_or_else(|| address(block));
        Some(Passphrase::new(name, passphrase, Derivation { salt, iterations, hash_function, key_length }))
    }

    fn method(&mut self, block: &Block) -> Option<Method> {
        match &*block.labels[0].value {
            "unencrypted" => {
                block.body.content(&BodySchema::EMPTY, self.sink);
                Some(Method::Unencrypted)
            }
            "aes_gcm" => {
                let content = block.body.content(&AES_GCM, self.sink);
                let keys =
                    declared(&self.keys, content.expression("keys")?, "key_provider").or_report(self.sink).ok()??;
                let listed = self.value(&content, "aad", &Type::list(Type::Number));
                let bytes = listed.iter().flat_map(Value::children).map(|byte| u8::try_from(byte.as_i64()?).ok());
                match bytes.collect() {
                    Some(associated_data) => Some(Method::AesGcm { keys, associated_data }),
                    None => self.invalid("aad", content.expression("aad")?.span(), "a list of numbers from 0 to 255"),
                }
            }
            _ => self.unsupported(block, "The methods are \"aes_gcm\" and \"unencrypted\"."),
        }
    }

    /// Its method, then those of its fallbacks.
    fn target(&mut self, block: &Block) -> Vec<Method> {
        let content = block.body.content(&TARGET, self.sink);
        let own = match content.expression("method") {
            Some(reference) => declared(&self.methods, reference, "method").or_report(self.sink).ok().flatten(),
            None => self.invalid("method", &block.header(), "set, here or in TF_ENCRYPTION"),
        };
        let methods: Vec<_> =
            own.into_iter().chain(content.blocks.iter().flat_map(|fallback| self.target(fallback))).collect();
        let enforced = self.value(&content, "enforced", &Type::Bool).is_some_and(|value| value.as_bool() == Some(true));
        if enforced && methods.iter().any(|method| matches!(method, Method::Unencrypted)) {
            self.invalid::<()>("enforced", &block.header(), "false while an \"unencrypted\" method is in use");
        }
        methods
    }

    /// Reading only tries keys, so one list serves every data source.
    fn remote(&mut self, block: &Block) -> Vec<Method> {
        let content = block.body.content(&REMOTE, self.sink);
        let plain = content.blocks_of("default").next().is_none().then_some(Method::Unencrypted);
        content.blocks.iter().flat_map(|target| self.target(target)).chain(plain).collect()
    }

    fn value(&mut self, content: &Content, name: &str, ty: &Type) -> Option<Value> {
        let expression = content.expression(name)?;
        let value = evaluate(expression, self.scope).or_report(self.sink).ok()?;
        match convert(&value, ty) {
            Ok(value) if !value.has_unknown() && !value.is_null() => Some(value),
            Ok(value) if value.is_null() && name != "passphrase" => None,
            _ => self.invalid(
                name,
                expression.span(),
                &format!("a {} that is known before the plan", ty.friendly_name()),
            ),
        }
    }

    fn text(&mut self, content: &Content, name: &str) -> Option<String> {
        Some(self.value(content, name, &Type::String)?.as_str()?.to_owned())
    }

    fn number(&mut self, content: &Content, name: &str, range: RangeInclusive<u32>) -> Option<u32> {
        let whole = self.value(content, name, &Type::Number)?.as_i64().and_then(|number| number.try_into().ok());
        whole.filter(|number| range.contains(number)).or_else(|| {
            self.invalid(
                name,
                content.expression(name)?.span(),
                &format!("a whole number from {} to {}", range.start(), range.end()),
            )
        })
    }

    fn invalid<T>(&mut self, name: &str, span: &Span, rule: &str) -> Option<T> {
        self.sink.report(
            Diagnostic::error(format!("Invalid encryption setting {name:?}"))
                .at(span)
                .hint(format!("It must be {rule}.")),
        );
        None
    }

    fn unsupported<T>(&mut self, block: &Block, hint: &str) -> Option<T> {
        let summary = format!(
            "Terrane does not support the {} {:?}",
            block.type_name.value.replace('_', " "),
            block.labels[0].value
        );
        self.sink.report(Diagnostic::error(summary).at(&block.labels[0].span).hint(hint));
        None
    }
}

fn declared<T: Clone>(known: &BTreeMap<String, T>, reference: &Expression, kind: &str) -> Result<T, Diagnostic> {
    let traversal = match reference.kind() {
        ExpressionKind::JsonString(text)
            if let Ok(ExpressionKind::Interpolation(inner)) = text.template().map(Expression::kind) =>
        {
            inner.as_traversal()
        }
        _ => reference.as_traversal(),
    };
    let written = traversal.map(|traversal| {
        let names = traversal
            .steps
            .iter()
            .filter_map(|step| step.attribute().map(|name| &**name).or_else(|| step.key()?.as_str()));
        names.fold(traversal.root.value.to_string(), |text, name| format!("{text}.{name}"))
    });
    let written = written.unwrap_or_default();
    known.get(&written).cloned().ok_or_else(|| {
        let hint = did_you_mean(&written, known.keys())
            .unwrap_or_else(|| format!("Write {kind}.TYPE.NAME, and declare that block."));
        Diagnostic::error(format!("This is not a declared {}", kind.replace('_', " "))).at(reference.span()).hint(hint)
    })
}
