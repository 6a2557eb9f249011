//! Types, values, unknowns, marks and their wire forms.
//!
//! Invariants: values are immutable and a clone is a counter increment. Strings and keys are in NFC. Sets are in
//! Terraform's order, hold no equal elements, and carry their elements' marks. Whether a value holds an unknown or a
//! mark, and how deep it is, are known without a walk.
//!
//! Accessors look through marks: whoever derives one value from another passes the marks on.

mod conversion;
mod error;
pub mod limits;
mod marks;
mod number;
mod path;
mod refinements;
mod sorted_map;
pub mod text;
mod types;
mod value;
mod wire;

pub use conversion::{can_convert, convert, unify};
pub use error::ValueError;
pub use marks::{MarkedPath, Marks};
pub use number::{Digits, Number, NumberError};
pub use path::{Path, PathStep};
pub use refinements::{Bound, Refinements};
pub use sorted_map::SortedMap;
pub use types::{ObjectType, Type};
pub use value::{Entries, Value, ValueKind};
pub use wire::{json, msgpack};
