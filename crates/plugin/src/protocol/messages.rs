//! The protobuf messages of plugin protocols 5 and 6, with only the fields that Terrane uses.
//!
//! The two versions number their fields alike, except in a schema's attributes. Calls whose messages have the same
//! layout share one type.

use std::collections::BTreeMap;

use bytes::Bytes;

/// Declares protobuf messages, each field on one line: its name, its type, and `prost`'s attribute for it.
macro_rules! messages {
    ($($(#[$doc:meta])* $name:ident { $($field:ident: $type:ty = $encoding:tt),* $(,)? })*) => {$(
        $(#[$doc])*
        #[derive(Clone, PartialEq, prost::Message)]
        pub struct $name { $(#[prost $encoding] pub $field: $type),* }
    )*};
}
pub(crate) use messages;

pub const SEVERITY_WARNING: i32 = 2;

messages! {
    DynamicValue {
        msgpack: Bytes = (bytes = "bytes", tag = 1),
        json: Bytes = (bytes = "bytes", tag = 2),
    }
    Identity { data: Option<DynamicValue> = (message, tag = 1) }
    RawState {
        json: Vec<u8> = (bytes, tag = 1),
        flatmap: BTreeMap<String, String> = (btree_map = "string, string", tag = 2),
    }
    Diagnostic {
        severity: i32 = (int32, tag = 1),
        summary: String = (string, tag = 2),
        detail: String = (string, tag = 3),
        attribute: Option<AttributePath> = (message, tag = 4),
    }
    AttributePath { steps: Vec<Step> = (message, repeated, tag = 1) }
    /// Exactly one of these is set.
    Step {
        attribute: Option<String> = (string, optional, tag = 1),
        key: Option<String> = (string, optional, tag = 2),
        index: Option<i64> = (int64, optional, tag = 3),
    }
    ClientCapabilities {
        write_only_attributes: bool = (bool, tag = 2),
        stores_planned_private: bool = (bool, tag = 3),
        computed_blocks: bool = (bool, tag = 4),
    }
    Deferred { reason: i32 = (int32, tag = 1) }
    Timestamp {
        seconds: i64 = (int64, tag = 1),
        nanos: i32 = (int32, tag = 2),
    }

    /// The answer of every call that only checks or closes something.
    Verdict { diagnostics: Vec<Diagnostic> = (message, repeated, tag = 1) }
    /// To validate a provider's or a provisioner's own configuration.
    ConfigRequest { config: Option<DynamicValue> = (message, tag = 1) }
    ValidateProviderResponse { diagnostics: Vec<Diagnostic> = (message, repeated, tag = 2) }
    ConfigureRequest {
        terraform_version: String = (string, tag = 1),
        config: Option<DynamicValue> = (message, tag = 2),
        capabilities: Option<ClientCapabilities> = (message, tag = 3),
    }
    /// To validate a block of any kind, generate one, open an ephemeral resource, or plan or invoke an action.
    BlockRequest {
        type_name: String = (string, tag = 1),
        config: Option<DynamicValue> = (message, tag = 2),
        capabilities: Option<ClientCapabilities> = (message, tag = 3),
    }

    /// To upgrade an object or its identity.
    UpgradeRequest {
        type_name: String = (string, tag = 1),
        version: i64 = (int64, tag = 2),
        stored: Option<RawState> = (message, tag = 3),
    }
    /// An upgraded object, or a generated configuration.
    ValueResponse {
        value: Option<DynamicValue> = (message, tag = 1),
        diagnostics: Vec<Diagnostic> = (message, repeated, tag = 2),
    }
    UpgradeIdentityResponse {
        identity: Option<Identity> = (message, tag = 1),
        diagnostics: Vec<Diagnostic> = (message, repeated, tag = 2),
    }
    ReadRequest {
        type_name: String = (string, tag = 1),
        state: Option<DynamicValue> = (message, tag = 2),
        private: Vec<u8> = (bytes, tag = 3),
        provider_meta: Option<DynamicValue> = (message, tag = 4),
        capabilities: Option<ClientCapabilities> = (message, tag = 5),
        identity: Option<Identity> = (message, tag = 6),
    }
    ReadResponse {
        state: Option<DynamicValue> = (message, tag = 1),
        diagnostics: Vec<Diagnostic> = (message, repeated, tag = 2),
        private: Vec<u8> = (bytes, tag = 3),
        deferred: Option<Deferred> = (message, tag = 4),
        identity: Option<Identity> = (message, tag = 5),
    }
    PlanRequest {
        type_name: String = (string, tag = 1),
        prior: Option<DynamicValue> = (message, tag = 2),
        proposed: Option<DynamicValue> = (message, tag = 3),
        config: Option<DynamicValue> = (message, tag = 4),
        private: Vec<u8> = (bytes, tag = 5),
        provider_meta: Option<DynamicValue> = (message, tag = 6),
        capabilities: Option<ClientCapabilities> = (message, tag = 7),
        identity: Option<Identity> = (message, tag = 8),
        planned_private: Vec<u8> = (bytes, tag = 9),
    }
    PlanResponse {
        planned: Option<DynamicValue> = (message, tag = 1),
        requires_replace: Vec<AttributePath> = (message, repeated, tag = 2),
        private: Vec<u8> = (bytes, tag = 3),
        diagnostics: Vec<Diagnostic> = (message, repeated, tag = 4),
        legacy_type_system: bool = (bool, tag = 5),
        deferred: Option<Deferred> = (message, tag = 6),
        identity: Option<Identity> = (message, tag = 7),
    }
    ApplyRequest {
        type_name: String = (string, tag = 1),
        prior: Option<DynamicValue> = (message, tag = 2),
        planned: Option<DynamicValue> = (message, tag = 3),
        config: Option<DynamicValue> = (message, tag = 4),
        private: Vec<u8> = (bytes, tag = 5),
        provider_meta: Option<DynamicValue> = (message, tag = 6),
        identity: Option<Identity> = (message, tag = 7),
    }
    ApplyResponse {
        state: Option<DynamicValue> = (message, tag = 1),
        private: Vec<u8> = (bytes, tag = 2),
        diagnostics: Vec<Diagnostic> = (message, repeated, tag = 3),
        legacy_type_system: bool = (bool, tag = 4),
        identity: Option<Identity> = (message, tag = 5),
    }
    ImportRequest {
        type_name: String = (string, tag = 1),
        id: String = (string, tag = 2),
        capabilities: Option<ClientCapabilities> = (message, tag = 3),
        identity: Option<Identity> = (message, tag = 4),
    }
    Imported {
        type_name: String = (string, tag = 1),
        state: Option<DynamicValue> = (message, tag = 2),
        private: Vec<u8> = (bytes, tag = 3),
        identity: Option<Identity> = (message, tag = 4),
    }
    ImportResponse {
        imported: Vec<Imported> = (message, repeated, tag = 1),
        diagnostics: Vec<Diagnostic> = (message, repeated, tag = 2),
        deferred: Option<Deferred> = (message, tag = 3),
    }
    MoveRequest {
        source_provider: String = (string, tag = 1),
        source_type_name: String = (string, tag = 2),
        source_version: i64 = (int64, tag = 3),
        source_state: Option<RawState> = (message, tag = 4),
        target_type_name: String = (string, tag = 5),
        source_private: Vec<u8> = (bytes, tag = 6),
        source_identity: Option<RawState> = (message, tag = 7),
        source_identity_version: i64 = (int64, tag = 8),
    }
    MoveResponse {
        state: Option<DynamicValue> = (message, tag = 1),
        diagnostics: Vec<Diagnostic> = (message, repeated, tag = 2),
        private: Vec<u8> = (bytes, tag = 3),
        identity: Option<Identity> = (message, tag = 4),
    }
    ReadDataRequest {
        type_name: String = (string, tag = 1),
        config: Option<DynamicValue> = (message, tag = 2),
        provider_meta: Option<DynamicValue> = (message, tag = 3),
        capabilities: Option<ClientCapabilities> = (message, tag = 4),
    }
    ReadDataResponse {
        state: Option<DynamicValue> = (message, tag = 1),
        diagnostics: Vec<Diagnostic> = (message, repeated, tag = 2),
        deferred: Option<Deferred> = (message, tag = 3),
    }

    OpenResponse {
        diagnostics: Vec<Diagnostic> = (message, repeated, tag = 1),
        renew_at: Option<Timestamp> = (message, tag = 2),
        result: Option<DynamicValue> = (message, tag = 3),
        private: Vec<u8> = (bytes, tag = 4),
        deferred: Option<Deferred> = (message, tag = 5),
    }
    /// To renew or close an ephemeral resource.
    LeaseRequest {
        type_name: String = (string, tag = 1),
        private: Vec<u8> = (bytes, tag = 2),
    }
    RenewResponse {
        diagnostics: Vec<Diagnostic> = (message, repeated, tag = 1),
        renew_at: Option<Timestamp> = (message, tag = 2),
        private: Vec<u8> = (bytes, tag = 3),
    }

    FunctionRequest {
        name: String = (string, tag = 1),
        arguments: Vec<DynamicValue> = (message, repeated, tag = 2),
    }
    FunctionError {
        text: String = (string, tag = 1),
        argument: Option<i64> = (int64, optional, tag = 2),
    }
    FunctionResponse {
        result: Option<DynamicValue> = (message, tag = 1),
        error: Option<FunctionError> = (message, tag = 2),
    }

    PlanActionResponse {
        diagnostics: Vec<Diagnostic> = (message, repeated, tag = 1),
        deferred: Option<Deferred> = (message, tag = 2),
    }
    Progress { message: String = (string, tag = 1) }
    ActionEvent {
        progress: Option<Progress> = (message, tag = 1),
        completed: Option<Verdict> = (message, tag = 2),
    }

    ValidateListRequest {
        type_name: String = (string, tag = 1),
        config: Option<DynamicValue> = (message, tag = 2),
        include_resource: Option<DynamicValue> = (message, tag = 3),
        limit: Option<DynamicValue> = (message, tag = 4),
    }
    ListRequest {
        type_name: String = (string, tag = 1),
        config: Option<DynamicValue> = (message, tag = 2),
        include_resource: bool = (bool, tag = 3),
        limit: i64 = (int64, tag = 4),
    }
    ListEvent {
        identity: Option<Identity> = (message, tag = 1),
        display_name: String = (string, tag = 2),
        object: Option<DynamicValue> = (message, tag = 3),
        diagnostics: Vec<Diagnostic> = (message, repeated, tag = 4),
    }

    ProvisionRequest {
        config: Option<DynamicValue> = (message, tag = 1),
        connection: Option<DynamicValue> = (message, tag = 2),
    }
    ProvisionEvent {
        output: Bytes = (bytes = "bytes", tag = 1),
        diagnostics: Vec<Diagnostic> = (message, repeated, tag = 2),
    }

    /// What a plugin printed after its handshake.
    StdioEvent { data: Bytes = (bytes = "bytes", tag = 2) }
}
