//! Reads a data source whose configuration is known.

use std::time::Instant;

use terrane_diagnostic::Errors;
use terrane_model::{Checkable, Event, ObjectId, Operation};
use terrane_value::{Marks, Value, ValueError};

use super::handle::{INVALID_OBJECT, Instance};
use crate::conditions::Owner;

/// A data source inside a check that cannot be read fails that check, and nothing else. Its value is then `fallback`.
pub fn read_data(instance: &Instance, config: &Value, fallback: impl FnOnce() -> Value) -> Result<Value, Errors> {
    let Instance { walk, address, .. } = instance;
    let operation = Operation::Read;
    let started = Instant::now();
    walk.context.emit(Event::Started { address, deposed: None, operation, id: None });
    let result = ask_for_data(instance, config);
    let id = result.as_ref().ok().and_then(ObjectId::of);
    let failed = result.is_err();
    walk.context.emit(Event::Finished { address, deposed: None, operation, id, elapsed: started.elapsed(), failed });

    match (result, instance.block.enclosing_check()) {
        (Ok(value), _) => Ok(value),
        (Err(errors), Some(check)) => {
            walk.conditions.fail_check(Owner::named(&address.module, &Checkable::Check(check.clone())), errors);
            Ok(fallback())
        }
        (Err(errors), None) => Err(errors),
    }
}

/// The call alone, with no event.
pub fn ask_for_data(instance: &Instance, config: &Value) -> Result<Value, Errors> {
    let value = instance.unpack(instance.provider.read_data(instance.ty(), &config.without_marks_deep(Marks::ALL)))?;
    instance.check_conforms(&value)?;
    if value.is_null() || value.has_unknown() {
        return Err(instance.breach(INVALID_OBJECT, ValueError::new("what it read is null or unknown")).into());
    }
    Ok(instance.remarked(&value, config))
}
