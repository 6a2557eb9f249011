//! The arguments of the azurerm backend.

use crate::backend::settings::{FlagOrVariable, Text, settings};

settings! {
    pub struct AzureSettings {
        storage_account_name: Text => required(),
        container_name: Text => required(),
        key: Text => required(),
        snapshot: FlagOrVariable | "ARM_SNAPSHOT",
        customer_provided_key: Text | "ARM_CUSTOMER_PROVIDED_KEY" => of_opentofu(),
        encryption_scope: Text | "ARM_ENCRYPTION_SCOPE" => of_opentofu(),

        // Where the storage account is.
        environment: Text | "ARM_ENVIRONMENT",
        metadata_host: Text | "ARM_METADATA_HOSTNAME" | "ARM_METADATA_HOST",
        #[expect(dead_code, reason = "it is accepted with a warning, and has no effect")]
        endpoint: Text => replaced_by("metadata_host"),
        subscription_id: Text | "ARM_SUBSCRIPTION_ID",
        resource_group_name: Text,
        lookup_blob_endpoint: FlagOrVariable | "ARM_USE_DNS_ZONE_ENDPOINT",

        // What opens it.
        access_key: Text | "ARM_ACCESS_KEY",
        sas_token: Text | "ARM_SAS_TOKEN",
        use_azuread_auth: FlagOrVariable | "ARM_USE_AZUREAD",

        // Who logs in.
        tenant_id: Text | "ARM_TENANT_ID",
        client_id: Text | "ARM_CLIENT_ID",
        client_id_file_path: Text | "ARM_CLIENT_ID_FILE_PATH",

        // The ways to prove that.
        client_certificate: Text | "ARM_CLIENT_CERTIFICATE",
        client_certificate_path: Text | "ARM_CLIENT_CERTIFICATE_PATH",
        client_certificate_password: Text | "ARM_CLIENT_CERTIFICATE_PASSWORD",
        client_secret: Text | "ARM_CLIENT_SECRET",
        client_secret_file_path: Text | "ARM_CLIENT_SECRET_FILE_PATH",
        use_oidc: FlagOrVariable | "ARM_USE_OIDC",
        oidc_token: Text | "ARM_OIDC_TOKEN",
        oidc_token_file_path: Text | "ARM_OIDC_TOKEN_FILE_PATH",
        oidc_request_url: Text | "ARM_OIDC_REQUEST_URL" | "ACTIONS_ID_TOKEN_REQUEST_URL" | "SYSTEM_OIDCREQUESTURI",
        oidc_request_token: Text | "ARM_OIDC_REQUEST_TOKEN" | "ACTIONS_ID_TOKEN_REQUEST_TOKEN" | "SYSTEM_ACCESSTOKEN",
        ado_pipeline_service_connection_id: Text
            | "ARM_ADO_PIPELINE_SERVICE_CONNECTION_ID"
            | "ARM_OIDC_AZURE_SERVICE_CONNECTION_ID"
            | "AZURESUBSCRIPTION_SERVICE_CONNECTION_ID",
        ado_service_connection_id: Text => of_opentofu(),
        use_aks_workload_identity: FlagOrVariable | "ARM_USE_AKS_WORKLOAD_IDENTITY",
        use_msi: FlagOrVariable | "ARM_USE_MSI",
        msi_endpoint: Text | "ARM_MSI_ENDPOINT",
        use_cli: FlagOrVariable | "ARM_USE_CLI",
    }
}
