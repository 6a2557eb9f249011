//! The `encryption` block, and `TF_ENCRYPTION`, which overrides it block by block.

use std::collections::BTreeMap;
use std::sync::Arc;

use terrane_diagnostic::{Diagnostic, Errors, OrReport, Reported, Sink, Source, Span, did_you_mean};
use terrane_environment::Environment;
use terrane_eval::Scope;
use terrane_syntax::{Block, Body, BodySchema, Expression, ExpressionKind};
use terrane_value::Value;

use super::arguments::{BlockArguments, invalid};
use super::providers::{KeyProvider, KeyProviderType, Surroundings, chain_of};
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
const AES_GCM: BodySchema = BodySchema { required: &["keys"], optional: &["aad"], blocks: &[] };
/// The body of `state`, `plan`, `fallback` and each block for a data source.
const METHOD_CHOICE: BodySchema =
    BodySchema { required: &[], optional: &["method", "enforced"], blocks: &[("fallback", &[])] };
const DATA_SOURCES: BodySchema =
    BodySchema { blocks: &[("default", &[]), ("remote_state_data_source", &["name"])], ..BodySchema::EMPTY };

impl Encryption {
    /// Call it even without a block, for the environment's sake.
    pub fn decode(
        environment: &Environment,
        body: Option<&Body>,
        scope: &dyn Scope,
        sink: &Sink,
    ) -> Result<Encryption, Reported> {
        // What is found must lose its secrets before anyone sees it.
        let (encryption, found) = Sink::collect(|sink| read_all(environment, body, scope, sink));
        let found: Vec<_> = found.into_iter().map(without_secret_source).collect();
        Errors::check(found.clone()).or_report(sink)?;
        sink.report_all(found);
        Ok(encryption)
    }
}

fn read_all(environment: &Environment, body: Option<&Body>, scope: &dyn Scope, sink: &Sink) -> Encryption {
    let mut bodies = Vec::from_iter(body.cloned());
    if let Some(text) = environment.setting("TF_ENCRYPTION").filter(|text| !text.trim().is_empty()) {
        let name = if text.trim_start().starts_with('{') { "TF_ENCRYPTION.json" } else { "TF_ENCRYPTION" };
        bodies.push(terrane_syntax::parse_file(&Source::new(name, text), sink));
    }
    let Some(first) = bodies.first() else { return Encryption::default() };
    let mut reader = EncryptionReader { environment, scope, sink, keys: BTreeMap::new(), methods: BTreeMap::new() };
    reader.read(&merge(&bodies, sink), first.span())
}

/// A diagnostic quotes its line, and that of the environment variable may hold the passphrase.
pub(super) fn without_secret_source(mut diagnostic: Diagnostic) -> Diagnostic {
    if let Some(span) = diagnostic.span.take_if(|span| span.source().name().starts_with("TF_ENCRYPTION")) {
        diagnostic.summary += &format!(" (TF_ENCRYPTION line {})", span.start().line);
    }
    diagnostic
}

/// Such as `method.aes_gcm.main`, or just `state`.
fn address(block: &Block) -> String {
    let mut address = block.type_name.value.to_string();
    for label in &block.labels {
        address += &format!(".{}", label.value);
    }
    address
}

/// One block for each address. A later body's arguments override those of an earlier one.
fn merge(bodies: &[Body], sink: &Sink) -> Vec<Block> {
    let mut merged: BTreeMap<String, (usize, Block)> = BTreeMap::new();
    for (layer, body) in bodies.iter().enumerate() {
        for block in body.content(&ENCRYPTION, sink).blocks {
            let address = address(&block);
            match merged.get_mut(&address) {
                Some((first_layer, _)) if *first_layer == layer => {
                    let error = Diagnostic::error(format!("{address} is declared twice"));
                    sink.report(error.at(&block.header()).hint("Remove one."));
                }
                Some((_, earlier)) => earlier.body = earlier.body.overridden_by(&block.body),
                None => {
                    merged.insert(address, (layer, block));
                }
            }
        }
    }
    merged.into_values().map(|(_, block)| block).collect()
}

/// Goes on after a mistake, to find the others. What it gives is of use only if it has reported none.
struct EncryptionReader<'a> {
    environment: &'a Environment,
    scope: &'a dyn Scope,
    sink: &'a Sink,
    /// By address. A block that has a mistake is still declared, so a reference to it is no second mistake.
    keys: BTreeMap<String, Result<Arc<KeyProvider>, Reported>>,
    methods: BTreeMap<String, Result<Method, Reported>>,
}

impl EncryptionReader<'_> {
    fn read(&mut self, blocks: &[Block], whole: &Span) -> Encryption {
        let blocks_of =
            |type_name: &'static str| blocks.iter().filter(move |block| &*block.type_name.value == type_name);
        self.read_key_providers(blocks_of("key_provider").collect());
        for block in blocks_of("method") {
            let method = self.method(block);
            self.methods.insert(address(block), method);
        }
        if self.methods.values().flatten().any(Method::is_unencrypted) {
            let warning = Diagnostic::warning("Unencrypted method configured").at(whole);
            self.sink.report(warning.hint("Remove it once the migration is done: it lets plain state in or out."));
        }
        let mut encryption = Encryption::default();
        for block in blocks_of("state") {
            encryption.state = Cipher(self.chosen_methods(block));
        }
        for block in blocks_of("plan") {
            encryption.plan = Cipher(self.chosen_methods(block));
        }
        for block in blocks_of("remote_state_data_sources") {
            encryption.remote_state = Cipher(self.methods_of_data_sources(block));
        }
        if !encryption.plan.is_configured() && encryption.state.is_configured() {
            // A plan holds the whole state. One that was saved in clear must still open.
            encryption.plan = encryption.state.clone();
            encryption.plan.0.push(Method::Unencrypted);
        }
        encryption
    }

    /// Reads each after the one that it is chained to.
    fn read_key_providers(&mut self, mut unread: Vec<&Block>) {
        while !unread.is_empty() {
            let waits = |block: &&Block| {
                let chained = chain_of(block).and_then(|reference| referenced_address(&reference));
                unread.iter().any(|other| Some(address(other)) == chained)
            };
            let (block, provider) = match unread.iter().position(|block| !waits(block)) {
                Some(position) => (unread[position], self.key_provider(unread[position])),
                None => {
                    let circle = invalid("chain", &unread[0].header(), "another key provider, and lead to no circle");
                    (unread[0], Err(self.sink.fail(circle)))
                }
            };
            unread.retain(|other| address(other) != address(block));
            self.keys.insert(address(block), provider.map(Arc::new));
        }
    }

    fn key_provider(&self, block: &Block) -> Result<KeyProvider, Reported> {
        let Some(kind) = KeyProviderType::named(&block.labels[0].value) else {
            let hint = format!("The key providers are {}.", KeyProviderType::names().join(", "));
            return Err(self.sink.fail(unsupported(block, &hint)));
        };
        let find = |reference: &Expression| look_up(&self.keys, reference, "key_provider", self.sink);
        kind.decode(
            address(block),
            block,
            Surroundings { environment: self.environment, scope: self.scope, sink: self.sink, find: &find },
        )
    }

    fn method(&self, block: &Block) -> Result<Method, Reported> {
        match &*block.labels[0].value {
            "unencrypted" => {
                block.body.content(&BodySchema::EMPTY, self.sink);
                Ok(Method::Unencrypted)
            }
            "aes_gcm" => {
                let arguments = BlockArguments::of(block, &AES_GCM, self.scope, self.sink);
                let keys = look_up(&self.keys, arguments.required("keys")?, "key_provider", self.sink)?;
                Ok(Method::AesGcm { keys, associated_data: arguments.bytes("aad")? })
            }
            _ => Err(self.sink.fail(unsupported(block, "The methods are \"aes_gcm\" and \"unencrypted\"."))),
        }
    }

    /// The block's own method, then those of its fallbacks.
    fn chosen_methods(&self, block: &Block) -> Vec<Method> {
        let sink = self.sink;
        let arguments = BlockArguments::of(block, &METHOD_CHOICE, self.scope, sink);
        let mut methods = Vec::new();
        if let Some(reference) = arguments.content.expression("method") {
            methods.extend(look_up(&self.methods, reference, "method", sink));
        } else {
            sink.report(invalid("method", &block.header(), "set, here or in TF_ENCRYPTION"));
        }
        for fallback in &arguments.content.blocks {
            methods.extend(self.chosen_methods(fallback));
        }
        if arguments.is_on("enforced") && methods.iter().any(Method::is_unencrypted) {
            sink.report(invalid("enforced", &block.header(), "false while an \"unencrypted\" method is in use"));
        }
        methods
    }

    /// Reading only tries keys, so one list serves every data source.
    fn methods_of_data_sources(&self, block: &Block) -> Vec<Method> {
        let content = block.body.content(&DATA_SOURCES, self.sink);
        let mut methods = Vec::new();
        for choice in &content.blocks {
            methods.extend(self.chosen_methods(choice));
        }
        if content.blocks_of("default").next().is_none() {
            methods.push(Method::Unencrypted);
        }
        methods
    }
}

fn unsupported(block: &Block, hint: &str) -> Diagnostic {
    let what = block.type_name.value.replace('_', " ");
    let label = &block.labels[0];
    Diagnostic::error(format!("Terrane does not support the {what} {:?}", label.value)).at(&label.span).hint(hint)
}

/// What a reference such as `method.aes_gcm.main` stands for. `block_type` is the type of the `declared` blocks.
fn look_up<T: Clone>(
    declared: &BTreeMap<String, Result<T, Reported>>,
    reference: &Expression,
    block_type: &str,
    sink: &Sink,
) -> Result<T, Reported> {
    let address = referenced_address(reference).unwrap_or_default();
    if let Some(found) = declared.get(&address) {
        return found.clone();
    }
    let hint = did_you_mean(&address, declared.keys())
        .unwrap_or_else(|| format!("Write {block_type}.TYPE.NAME, and declare that block."));
    let error = Diagnostic::error(format!("This is not a declared {}", block_type.replace('_', " ")));
    Err(sink.fail(error.at(reference.span()).hint(hint)))
}

/// JSON may write the reference bare, or as "${…}".
fn referenced_address(reference: &Expression) -> Option<String> {
    let traversal = match reference.kind() {
        ExpressionKind::JsonString(text)
            if let Ok(ExpressionKind::Interpolation(inner)) = text.template().map(Expression::kind) =>
        {
            inner.as_traversal().ok()?
        }
        _ => reference.as_traversal().ok()?,
    };
    let mut address = traversal.root.value.to_string();
    for step in traversal.steps.iter() {
        if let Some(name) = step.attribute() {
            address += &format!(".{name}");
        } else if let Some(name) = step.key().and_then(Value::as_str) {
            address += &format!(".{name}");
        }
    }
    Some(address)
}
