//! The types of key provider that Terrane has.

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use terrane_diagnostic::{Reported, Sink};
use terrane_environment::Environment;
use terrane_eval::Scope;
use terrane_syntax::{Block, BodySchema, Expression};

use super::{KeyProvider, KeySource, aws_kms, azure_vault, external, gcp_kms, openbao, pbkdf2};
use crate::backend::settings::{BackendContext, Owner};
use crate::encryption::arguments::BlockArguments;

const ALIAS: &str = "encrypted_metadata_alias";

static TYPES: [KeyProviderType; 6] =
    [aws_kms::TYPE, azure_vault::TYPE, external::TYPE, gcp_kms::TYPE, openbao::TYPE, pbkdf2::TYPE];

/// What the first label of a `key_provider` block chooses.
pub struct KeyProviderType {
    pub(super) name: &'static str,
    pub(super) schema: BodySchema<'static>,
    /// The optional arguments that it shares with a backend.
    pub(super) login: &'static [&'static str],
    pub(super) source: fn(&Declaration) -> Result<Box<dyn KeySource>, Reported>,
}

/// What a block is read in.
pub struct Surroundings<'a> {
    pub environment: &'a Environment,
    pub scope: &'a dyn Scope,
    pub sink: &'a Sink,
    pub find: FindProvider<'a>,
}

/// Gives the key provider that a reference names.
type FindProvider<'a> = &'a dyn Fn(&Expression) -> Result<Arc<KeyProvider>, Reported>;

/// A block, as its type sees it.
pub(super) struct Declaration<'a> {
    pub arguments: BlockArguments<'a>,
    pub context: BackendContext,
    pub find: FindProvider<'a>,
}

impl KeyProviderType {
    pub fn named(name: &str) -> Option<&'static KeyProviderType> {
        TYPES.iter().find(|known| known.name == name)
    }

    pub fn names() -> Vec<&'static str> {
        TYPES.iter().map(|known| known.name).collect()
    }

    pub fn decode(&self, address: String, block: &Block, around: Surroundings) -> Result<KeyProvider, Reported> {
        let optional = [self.schema.optional, self.login, &[ALIAS]].concat();
        let schema = BodySchema { optional: &optional, ..self.schema };
        let declaration = Declaration {
            arguments: BlockArguments::of(block, &schema, around.scope, around.sink),
            context: BackendContext {
                owner: Owner::KeyProvider(self.name),
                environment: around.environment.clone(),
                hosts: Default::default(),
            },
            find: around.find,
        };
        Ok(KeyProvider {
            source: (self.source)(&declaration)?,
            stored_name: declaration.arguments.text_or(ALIAS, &address),
            address,
            header: block.header(),
            new_key: OnceLock::new(),
            recovered: Mutex::default(),
        })
    }
}
