//! Plugin protocols 5 and 6 on the wire.

pub mod grpc;
pub mod messages;
pub mod values;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    Five = 5,
    Six = 6,
}

impl Protocol {
    pub fn numbered(version: u8) -> Option<Protocol> {
        [Protocol::Five, Protocol::Six].into_iter().find(|protocol| *protocol as u8 == version)
    }
}

/// A remote procedure, by its address in each protocol.
#[derive(Clone, Copy)]
pub struct Procedure {
    in_five: &'static str,
    in_six: &'static str,
}

impl Procedure {
    pub fn url(self, protocol: Protocol) -> &'static str {
        match protocol {
            Protocol::Five => self.in_five,
            Protocol::Six => self.in_six,
        }
    }
}

/// Declares the calls of a service. A second name is the one in protocol 6, where that differs.
macro_rules! calls {
    ($service:literal: $($name:ident = $five:literal $(| $six:literal)?),* $(,)?) => {
        impl Procedure {$(
            pub const $name: Procedure = Procedure {
                in_five: concat!("http://plugin/tfplugin5.", $service, "/", $five),
                in_six: concat!("http://plugin/tfplugin6.", $service, "/", calls!(@first $($six)? $five)),
            };
        )*}
    };
    (@first $first:literal $($other:literal)?) => { $first };
}

calls! { "Provider":
    SCHEMA = "GetSchema" | "GetProviderSchema",
    IDENTITY_SCHEMAS = "GetResourceIdentitySchemas",
    VALIDATE_PROVIDER = "PrepareProviderConfig" | "ValidateProviderConfig",
    VALIDATE_RESOURCE = "ValidateResourceTypeConfig" | "ValidateResourceConfig",
    VALIDATE_DATA = "ValidateDataSourceConfig" | "ValidateDataResourceConfig",
    VALIDATE_EPHEMERAL = "ValidateEphemeralResourceConfig",
    VALIDATE_ACTION = "ValidateActionConfig",
    CONFIGURE = "Configure" | "ConfigureProvider",
    UPGRADE = "UpgradeResourceState",
    UPGRADE_IDENTITY = "UpgradeResourceIdentity",
    READ = "ReadResource",
    PLAN = "PlanResourceChange",
    APPLY = "ApplyResourceChange",
    IMPORT = "ImportResourceState",
    GENERATE_CONFIG = "GenerateResourceConfig",
    MOVE = "MoveResourceState",
    READ_DATA = "ReadDataSource",
    OPEN = "OpenEphemeralResource",
    RENEW = "RenewEphemeralResource",
    CLOSE = "CloseEphemeralResource",
    FUNCTION = "CallFunction",
    PLAN_ACTION = "PlanAction",
    INVOKE_ACTION = "InvokeAction",
    VALIDATE_LIST = "ValidateListResourceConfig",
    LIST = "ListResource",
    STOP = "Stop" | "StopProvider",
}

calls! { "Provisioner":
    PROVISIONER_SCHEMA = "GetSchema",
    VALIDATE_PROVISIONER = "ValidateProvisionerConfig",
    PROVISION = "ProvisionResource",
    STOP_PROVISIONER = "Stop",
}
