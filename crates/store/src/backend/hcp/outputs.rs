//! The outputs that the server keeps beside a state, for those who may not read the state itself.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use terrane_model::state::Output;
use terrane_model::{Name, State};
use terrane_value::{Type, json};

use super::slot::HcpSlot;
use crate::backend::BackendError;

/// As `show -json` has it. Values stay text here, so that no number loses digits.
#[derive(Serialize)]
struct DescribedOutput<'a> {
    sensitive: bool,
    value: Box<RawValue>,
    r#type: &'a Type,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct ServedOutput {
    name: String,
    #[serde(default)]
    sensitive: bool,
    /// A list leaves out the sensitive ones.
    value: Option<Box<RawValue>>,
    detailed_type: Option<Type>,
}

/// The `json-state-outputs` of a state version.
pub fn describe_outputs(state: &State) -> Option<String> {
    let mut described = BTreeMap::new();
    for (name, Output { value, sensitive }) in &state.outputs {
        let text = RawValue::from_string(json::encode(value, value.ty()).ok()?).ok()?;
        described.insert(name.to_string(), DescribedOutput { sensitive: *sensitive, value: text, r#type: value.ty() });
    }
    serde_json::to_string(&described).ok()
}

impl HcpSlot {
    /// `None` unless the server gives outputs and no state. Reading the state then says what is wrong.
    pub fn outputs_without_state(&self) -> Option<BTreeMap<Name, Output>> {
        if !matches!(self.current_version(), Ok(None)) {
            return None;
        }
        self.served_outputs().ok().filter(|outputs| !outputs.is_empty())
    }

    fn served_outputs(&self) -> Result<BTreeMap<Name, Output>, BackendError> {
        let path = ["workspaces", &self.workspace.id, "current-state-version-outputs"];
        let mut outputs = BTreeMap::new();
        for mut served in self.api.list::<ServedOutput>(&path, &[])? {
            if served.attributes.sensitive {
                served = self.api.get(&["state-version-outputs", &served.id])?.ok_or("an output is withheld")?;
            }
            let ServedOutput { name, sensitive, value, detailed_type } = served.attributes;
            // A guess at the type could turn a set into a tuple, and change a plan.
            let (value, ty) = value.zip(detailed_type).ok_or("an output lacks its value or its type")?;
            let value = json::decode(value.get(), &ty).map_err(|_| "an output does not fit its type")?;
            outputs.insert(name.as_str().into(), Output { value, sensitive });
        }
        Ok(outputs)
    }
}
