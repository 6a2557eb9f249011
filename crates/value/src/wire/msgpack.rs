//! Values as MessagePack, which providers speak. The layout follows the schema's type. Marks are left out.

use rmp::encode::{self, ByteBuf};

use super::msgpack_reader::Reader;
use super::{mismatch, write_converting};
use crate::{Entries, Number, PathStep, Refinements, Type, Value, ValueError, ValueKind};

/// The extension that holds a refined unknown, and the keys of the map in it.
pub(super) const REFINED_UNKNOWN: i8 = 12;
pub(super) const IS_NULL: u8 = 1;
pub(super) const PREFIX: u8 = 2;
pub(super) const LOWER_BOUND: u8 = 3;
pub(super) const UPPER_BOUND: u8 = 4;
pub(super) const MIN_LENGTH: u8 = 5;
pub(super) const MAX_LENGTH: u8 = 6;

const MAX_PREFIX_BYTES: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Dialect {
    Provider,
    /// Loses nothing: a number is the text `DIGITS@PRECISION`, and prefixes are whole.
    Stored,
}

pub fn encode(value: &Value, ty: &Type) -> Result<Vec<u8>, ValueError> {
    encode_in(Dialect::Provider, value, ty)
}

/// No bytes at all, which is how providers leave a value unset, are a null.
pub fn decode(bytes: &[u8], ty: &Type) -> Result<Value, ValueError> {
    if bytes.is_empty() {
        return Ok(Value::null(ty.without_optional()));
    }
    Reader { bytes, dialect: Dialect::Provider }.value(ty, 0)
}

pub(super) fn encode_in(dialect: Dialect, value: &Value, ty: &Type) -> Result<Vec<u8>, ValueError> {
    write_converting(value, ty, |value| {
        let mut writer = Writer { out: ByteBuf::new(), dialect };
        writer.value(value, ty).map(|()| writer.out.into_vec())
    })
}

/// Writing to memory cannot fail, and the limits keep every length within 32 bits.
struct Writer {
    out: ByteBuf,
    dialect: Dialect,
}

impl Writer {
    fn value(&mut self, value: &Value, ty: &Type) -> Result<(), ValueError> {
        match (value.kind(), ty) {
            (_, Type::Dynamic) if !value.ty().is_dynamic() => {
                _ = encode::write_array_len(&mut self.out, 2);
                _ = encode::write_bin(&mut self.out, value.ty().to_json().as_bytes());
                self.value(value, value.ty())?;
            }
            (ValueKind::Null, _) => _ = encode::write_nil(&mut self.out),
            (ValueKind::Unknown, _) if value.ty().conforms_to(ty) || value.ty().is_dynamic() => {
                self.unknown(value.refinements());
            }
            (ValueKind::Bool(value), Type::Bool) => _ = encode::write_bool(&mut self.out, value),
            (ValueKind::Number(number), Type::Number) => self.number(number),
            (ValueKind::String(text), Type::String) => _ = encode::write_str(&mut self.out, text),
            (ValueKind::List(items), Type::List(element)) | (ValueKind::Set(items), Type::Set(element)) => {
                self.array(items, &mut std::iter::repeat(&**element))?;
            }
            (ValueKind::Tuple(items), Type::Tuple(types)) if items.len() == types.len() => {
                self.array(items, &mut types.iter())?;
            }
            (ValueKind::Map(entries), Type::Map(element)) => self.map(entries, &mut std::iter::repeat(&**element))?,
            (ValueKind::Object(entries), Type::Object(object)) if entries.has_same_keys(object) => {
                self.map(entries, &mut object.values())?;
            }
            _ => return Err(mismatch(ty, value)),
        }
        Ok(())
    }

    fn array(&mut self, items: &[Value], types: &mut dyn Iterator<Item = &Type>) -> Result<(), ValueError> {
        _ = encode::write_array_len(&mut self.out, items.len() as u32);
        items.iter().zip(types).enumerate().try_for_each(|(position, (item, ty))| {
            self.value(item, ty).map_err(|error| error.inside(PathStep::index(position)))
        })
    }

    fn map(&mut self, entries: &Entries, types: &mut dyn Iterator<Item = &Type>) -> Result<(), ValueError> {
        _ = encode::write_map_len(&mut self.out, entries.len() as u32);
        entries.iter().zip(types).try_for_each(|((key, value), ty)| {
            _ = encode::write_str(&mut self.out, key);
            self.value(value, ty).map_err(|error| error.inside(PathStep::Attribute(key.clone())))
        })
    }

    fn number(&mut self, number: &Number) {
        if self.dialect == Dialect::Stored {
            _ = encode::write_str(&mut self.out, &format!("{number}@{}", number.precision()));
        } else if let Some(integer) = number.as_i64() {
            _ = encode::write_sint(&mut self.out, integer);
        } else if !number.is_integer()
            && let Some(float) = number.as_exact_f64()
        {
            _ = encode::write_f64(&mut self.out, float);
        } else {
            _ = encode::write_str(&mut self.out, &number.to_string());
        }
    }

    fn unknown(&mut self, refinements: &Refinements) {
        let mut body = Writer { out: ByteBuf::new(), dialect: self.dialect };
        let count = body.refinements(refinements);
        if count == 0 {
            return self.out.as_mut_vec().extend([0xd4, 0, 0]);
        }
        _ = encode::write_ext_meta(&mut self.out, body.out.as_slice().len() as u32 + 1, REFINED_UNKNOWN);
        _ = encode::write_map_len(&mut self.out, count);
        self.out.as_mut_vec().extend(body.out.as_slice());
    }

    /// Writes the entries of the refinements' map, and counts them.
    fn refinements(&mut self, refinements: &Refinements) -> u32 {
        let mut count = 0;
        let mut key = |writer: &mut Self, key: u8| {
            count += 1;
            _ = encode::write_pfix(&mut writer.out, key);
        };
        if refinements.not_null {
            key(self, IS_NULL);
            _ = encode::write_bool(&mut self.out, false);
        }
        let prefix = match &refinements.prefix {
            Some(long) if long.len() > MAX_PREFIX_BYTES && self.dialect == Dialect::Provider => {
                Refinements::safe_prefix(&long[..long.floor_char_boundary(MAX_PREFIX_BYTES - 1)])
            }
            other => other.clone(),
        };
        if let Some(prefix) = prefix {
            key(self, PREFIX);
            _ = encode::write_str(&mut self.out, &prefix);
        }
        for (name, bound) in [(LOWER_BOUND, &refinements.lower), (UPPER_BOUND, &refinements.upper)] {
            let Some(bound) = bound else { continue };
            key(self, name);
            _ = encode::write_array_len(&mut self.out, 2);
            self.number(&bound.number);
            _ = encode::write_bool(&mut self.out, bound.inclusive);
        }
        let min_length = Some(refinements.min_length).filter(|length| *length > 0);
        for (name, length) in [(MIN_LENGTH, min_length), (MAX_LENGTH, refinements.max_length)] {
            let Some(length) = length else { continue };
            key(self, name);
            _ = encode::write_uint(&mut self.out, length as u64);
        }
        count
    }
}
