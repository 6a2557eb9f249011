//! From the protocol's description of a schema to the model's.

use std::num::TryFromIntError;

use bytes::Bytes;
use prost::Message;
use terrane_model::schema::{
    Attribute, Block, Description, FunctionSchema, IdentitySchema, NestedBlock, Nesting, Parameter, Schema,
};
use terrane_value::Type;

use super::messages as wire;
use crate::protocol::Protocol;

/// Why a schema cannot be read, as the end of a sentence.
#[derive(Debug, thiserror::Error)]
pub enum SchemaFault {
    #[error(transparent)]
    Protobuf(#[from] prost::DecodeError),
    #[error(transparent)]
    Type(#[from] serde_json::Error),
    #[error(transparent)]
    OutOfRange(#[from] TryFromIntError),
    #[error("its types nest more than {DEEPEST_NESTED_TYPE} deep")]
    TooDeep,
    #[error("{0} is no way to nest")]
    UnknownNesting(i32),
}

type Decoded<T> = Result<T, SchemaFault>;

/// Nested types are decoded level by level, so protobuf's own limit does not see their depth.
const DEEPEST_NESTED_TYPE: usize = 100;

pub fn schema(protocol: Protocol, encoded: Bytes) -> Decoded<Schema> {
    let schema = wire::Schema::decode(encoded)?;
    let block = block(protocol, schema.block.unwrap_or_default())?;
    Ok(Schema { version: schema.version.try_into()?, block, ..Schema::default() })
}

pub fn action(protocol: Protocol, encoded: Bytes) -> Decoded<Schema> {
    schema(protocol, wire::ActionSchema::decode(encoded)?.schema)
}

pub fn identity(encoded: Bytes) -> Decoded<IdentitySchema> {
    let schema = wire::IdentitySchema::decode(encoded)?;
    let mut attributes = Vec::new();
    for from in schema.attributes {
        let attribute = Attribute {
            required: from.required_for_import,
            optional: from.optional_for_import,
            description: Description { text: from.description, ..Description::default() },
            ..Attribute::new(ty(&from.type_json)?)
        };
        attributes.push((from.name, attribute));
    }
    Ok(IdentitySchema { version: schema.version.try_into()?, block: Block::new(attributes) })
}

pub fn function(encoded: Bytes) -> Decoded<FunctionSchema> {
    let from = wire::Function::decode(encoded)?;
    Ok(FunctionSchema {
        parameters: from.parameters.into_iter().map(parameter).collect::<Decoded<_>>()?,
        variadic: from.variadic.map(parameter).transpose()?,
        returns: ty(&from.result.unwrap_or_default().type_json)?,
        summary: from.summary,
        description: Description {
            text: from.description,
            markdown: from.markdown,
            deprecation: if from.deprecation_message.is_empty() { None } else { Some(from.deprecation_message) },
        },
    })
}

fn parameter(from: wire::Parameter) -> Decoded<Parameter> {
    Ok(Parameter {
        name: from.name.into(),
        ty: ty(&from.type_json)?,
        allows_null: from.allow_null,
        allows_unknown: from.allow_unknown,
        description: Description { text: from.description, markdown: from.markdown, deprecation: None },
    })
}

fn block(protocol: Protocol, from: wire::Block) -> Decoded<Block> {
    let mut blocks = Vec::new();
    for nested in from.blocks {
        let decoded = NestedBlock {
            nesting: nesting(nested.nesting)?,
            computed: nested.block.as_ref().is_some_and(|block| block.computed),
            block: block(protocol, nested.block.unwrap_or_default())?,
            min_items: nested.min_items.try_into()?,
            max_items: nested.max_items.try_into()?,
        };
        blocks.push((nested.name, decoded));
    }
    let deprecation = from.deprecated.then_some(from.deprecation_message);
    let description = Description { text: from.description, markdown: from.markdown, deprecation };
    Ok(attributes(protocol, from.attributes, 0)?.with_blocks(blocks).described(description))
}

fn attributes(protocol: Protocol, encoded: Vec<Bytes>, depth: usize) -> Decoded<Block> {
    if depth > DEEPEST_NESTED_TYPE {
        return Err(SchemaFault::TooDeep);
    }
    let attributes = encoded.into_iter().map(|encoded| attribute(protocol, encoded, depth));
    Ok(Block::new(attributes.collect::<Decoded<Vec<_>>>()?))
}

fn attribute(protocol: Protocol, encoded: Bytes, depth: usize) -> Decoded<(String, Attribute)> {
    let from = wire::Attribute::decode(encoded.clone())?;
    let wire::Attribute6 { nested, write_only, deprecation_message } = match protocol {
        Protocol::Six => wire::Attribute6::decode(encoded)?,
        Protocol::Five => {
            let wire::Attribute5 { write_only, deprecation_message } = wire::Attribute5::decode(encoded)?;
            wire::Attribute6 { nested: None, write_only, deprecation_message }
        }
    };
    let typed = match nested {
        Some(nested) => {
            Attribute::nested(nesting(nested.nesting)?, attributes(protocol, nested.attributes, depth + 1)?)
        }
        None => Attribute::new(ty(&from.type_json)?),
    };
    let deprecation = from.deprecated.then_some(deprecation_message);
    let attribute = Attribute {
        required: from.required,
        optional: from.optional,
        computed: from.computed,
        sensitive: from.sensitive,
        write_only,
        description: Description { text: from.description, markdown: from.markdown, deprecation },
        ..typed
    };
    Ok((from.name, attribute))
}

fn nesting(number: i32) -> Decoded<Nesting> {
    match number {
        1 => Ok(Nesting::Single),
        2 => Ok(Nesting::List),
        3 => Ok(Nesting::Set),
        4 => Ok(Nesting::Map),
        5 => Ok(Nesting::Group),
        _ => Err(SchemaFault::UnknownNesting(number)),
    }
}

fn ty(json: &[u8]) -> Decoded<Type> {
    Ok(serde_json::from_slice(json)?)
}
