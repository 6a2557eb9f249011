//! The protobuf messages that describe schemas. Each type's schema stays bytes until it is used.

use bytes::Bytes;

use crate::protocol::messages::{Diagnostic, messages};

messages! {
    /// One entry of a protobuf map, with its value still encoded.
    Named {
        name: String = (string, tag = 1),
        encoded: Bytes = (bytes = "bytes", tag = 2),
    }
    ServerCapabilities {
        plan_destroy: bool = (bool, tag = 1),
        schema_optional: bool = (bool, tag = 2),
        move_state: bool = (bool, tag = 3),
        generate_config: bool = (bool, tag = 4),
    }
    ProviderSchemaResponse {
        provider: Bytes = (bytes = "bytes", tag = 1),
        resources: Vec<Named> = (message, repeated, tag = 2),
        data_sources: Vec<Named> = (message, repeated, tag = 3),
        diagnostics: Vec<Diagnostic> = (message, repeated, tag = 4),
        provider_meta: Bytes = (bytes = "bytes", tag = 5),
        capabilities: Option<ServerCapabilities> = (message, tag = 6),
        functions: Vec<Named> = (message, repeated, tag = 7),
        ephemeral_resources: Vec<Named> = (message, repeated, tag = 8),
        list_resources: Vec<Named> = (message, repeated, tag = 9),
        actions: Vec<Named> = (message, repeated, tag = 11),
    }
    IdentitySchemasResponse {
        identities: Vec<Named> = (message, repeated, tag = 1),
        diagnostics: Vec<Diagnostic> = (message, repeated, tag = 2),
    }
    ProvisionerSchemaResponse {
        schema: Bytes = (bytes = "bytes", tag = 1),
        diagnostics: Vec<Diagnostic> = (message, repeated, tag = 2),
    }

    Schema {
        version: i64 = (int64, tag = 1),
        block: Option<Block> = (message, tag = 2),
    }
    ActionSchema { schema: Bytes = (bytes = "bytes", tag = 1) }
    Block {
        attributes: Vec<Bytes> = (bytes = "bytes", repeated, tag = 2),
        blocks: Vec<NestedBlock> = (message, repeated, tag = 3),
        description: String = (string, tag = 4),
        markdown: bool = (bool, tag = 5),
        deprecated: bool = (bool, tag = 6),
        deprecation_message: String = (string, tag = 7),
        computed: bool = (bool, tag = 8),
    }
    NestedBlock {
        name: String = (string, tag = 1),
        block: Option<Block> = (message, tag = 2),
        nesting: i32 = (int32, tag = 3),
        min_items: i64 = (int64, tag = 4),
        max_items: i64 = (int64, tag = 5),
    }
    /// The fields of an attribute on which the protocols agree. The same bytes also hold one of the two below.
    Attribute {
        name: String = (string, tag = 1),
        type_json: Bytes = (bytes = "bytes", tag = 2),
        description: String = (string, tag = 3),
        required: bool = (bool, tag = 4),
        optional: bool = (bool, tag = 5),
        computed: bool = (bool, tag = 6),
        sensitive: bool = (bool, tag = 7),
        markdown: bool = (bool, tag = 8),
        deprecated: bool = (bool, tag = 9),
    }
    Attribute5 {
        write_only: bool = (bool, tag = 10),
        deprecation_message: String = (string, tag = 11),
    }
    Attribute6 {
        nested: Option<NestedType> = (message, tag = 10),
        write_only: bool = (bool, tag = 11),
        deprecation_message: String = (string, tag = 12),
    }
    NestedType {
        attributes: Vec<Bytes> = (bytes = "bytes", repeated, tag = 1),
        nesting: i32 = (int32, tag = 3),
    }

    IdentitySchema {
        version: i64 = (int64, tag = 1),
        attributes: Vec<IdentityAttribute> = (message, repeated, tag = 2),
    }
    IdentityAttribute {
        name: String = (string, tag = 1),
        type_json: Bytes = (bytes = "bytes", tag = 2),
        required_for_import: bool = (bool, tag = 3),
        optional_for_import: bool = (bool, tag = 4),
        description: String = (string, tag = 5),
    }

    Function {
        parameters: Vec<Parameter> = (message, repeated, tag = 1),
        variadic: Option<Parameter> = (message, tag = 2),
        result: Option<FunctionResult> = (message, tag = 3),
        summary: String = (string, tag = 4),
        description: String = (string, tag = 5),
        markdown: bool = (bool, tag = 6),
        deprecation_message: String = (string, tag = 7),
    }
    Parameter {
        name: String = (string, tag = 1),
        type_json: Bytes = (bytes = "bytes", tag = 2),
        allow_null: bool = (bool, tag = 3),
        allow_unknown: bool = (bool, tag = 4),
        description: String = (string, tag = 5),
        markdown: bool = (bool, tag = 6),
    }
    FunctionResult { type_json: Bytes = (bytes = "bytes", tag = 1) }
}
