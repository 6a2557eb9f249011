//! MessagePack to values. Nothing that a provider sends is trusted: not its lengths, and not its depth.

use rmp::{Marker, decode};

use super::msgpack::{Dialect, IS_NULL, LOWER_BOUND, MAX_LENGTH, MIN_LENGTH, PREFIX, REFINED_UNKNOWN, UPPER_BOUND};
use crate::limits::check_depth;
use crate::{Bound, Entries, Number, ObjectType, PathStep, Refinements, Type, Value, ValueError};

type Read<T> = Result<T, ValueError>;

pub(super) struct Reader<'a> {
    pub bytes: &'a [u8],
    pub dialect: Dialect,
}

fn required<E>(what: &str) -> impl FnOnce(E) -> ValueError {
    move |_| ValueError::new(format!("{what} is required"))
}

fn truncated() -> ValueError {
    ValueError::new("the data ends too early")
}

impl<'a> Reader<'a> {
    pub fn value(&mut self, ty: &Type, depth: usize) -> Read<Value> {
        check_depth(depth)?;
        match (self.peek()?, ty) {
            (Marker::Null, _) => self.take(1).map(|_| Value::null(ty.without_optional())),
            (Marker::FixExt1 | Marker::FixExt2 | Marker::FixExt4 | Marker::FixExt8 | Marker::FixExt16, _)
            | (Marker::Ext8 | Marker::Ext16 | Marker::Ext32, _) => self.unknown(ty.without_optional()),
            (_, Type::Dynamic) => self.dynamic(depth),
            (_, Type::Bool) => self.bool().map(Value::bool),
            (_, Type::Number) => self.number().map(Value::number),
            (_, Type::String) => self.text().map(Value::string),
            (_, Type::List(element)) => Value::try_list(element, self.items(element, depth)?),
            (_, Type::Set(element)) => Value::try_set(element, self.items(element, depth)?),
            (_, Type::Map(element)) => Value::try_map(element, self.entries(element, depth)?),
            (_, Type::Tuple(types)) => self.tuple(types, depth),
            (_, Type::Object(object)) => Ok(Value::object_of_type(ty, self.attributes(object, depth)?)),
        }
    }

    fn peek(&self) -> Read<Marker> {
        self.bytes.first().map(|byte| Marker::from_u8(*byte)).ok_or_else(truncated)
    }

    fn take(&mut self, count: u32) -> Read<&'a [u8]> {
        self.bytes.split_off(..count as usize).ok_or_else(truncated)
    }

    fn bool(&mut self) -> Read<bool> {
        decode::read_bool(&mut self.bytes).map_err(required("a bool"))
    }

    fn array_length(&mut self) -> Read<usize> {
        Ok(decode::read_array_len(&mut self.bytes).map_err(required("an array"))? as usize)
    }

    fn map_length(&mut self) -> Read<usize> {
        Ok(decode::read_map_len(&mut self.bytes).map_err(required("a map"))? as usize)
    }

    /// Bytes that are not UTF-8 become replacement characters, as they would in Terraform's state.
    fn text(&mut self) -> Read<std::borrow::Cow<'a, str>> {
        let length = match self.peek()? {
            Marker::Bin8 | Marker::Bin16 | Marker::Bin32 => decode::read_bin_len(&mut self.bytes),
            _ => decode::read_str_len(&mut self.bytes),
        };
        Ok(String::from_utf8_lossy(self.take(length.map_err(required("a string"))?)?))
    }

    fn number(&mut self) -> Read<Number> {
        let bytes = &mut self.bytes;
        let number = match bytes.first().map(|byte| Marker::from_u8(*byte)) {
            Some(Marker::F32) => decode::read_f32(bytes).ok().and_then(|float| Number::from_f64(float.into())),
            Some(Marker::F64) => decode::read_f64(bytes).ok().and_then(Number::from_f64),
            Some(Marker::U64) => decode::read_u64(bytes).ok().map(Number::from),
            Some(Marker::FixStr(_) | Marker::Str8 | Marker::Str16 | Marker::Str32) => return self.number_in_text(),
            _ => decode::read_int::<i64, _>(bytes).ok().map(Number::from),
        };
        number.ok_or_else(|| ValueError::new("a number is required"))
    }

    fn number_in_text(&mut self) -> Read<Number> {
        let text = self.text()?;
        Ok(match text.split_once('@') {
            Some((digits, precision)) if self.dialect == Dialect::Stored => {
                let precision: std::num::NonZeroU16 = precision.parse().map_err(required("a precision"))?;
                Number::parse_at(digits, precision.get().into())?
            }
            _ => Number::parse(&text)?,
        })
    }

    fn element(&mut self, position: usize, ty: &Type, depth: usize) -> Read<Value> {
        self.value(ty, depth + 1).map_err(|error| error.inside(PathStep::index(position)))
    }

    fn items(&mut self, element: &Type, depth: usize) -> Read<Vec<Value>> {
        (0..self.array_length()?).map(|position| self.element(position, element, depth)).collect()
    }

    fn tuple(&mut self, types: &[Type], depth: usize) -> Read<Value> {
        if self.array_length()? != types.len() {
            return Err(ValueError::new(format!("a tuple of {} elements is required", types.len())));
        }
        let items = types.iter().enumerate().map(|(position, ty)| self.element(position, ty, depth));
        Ok(Value::tuple(items.collect::<Read<Vec<_>>>()?))
    }

    fn entries(&mut self, element: &Type, depth: usize) -> Read<Entries> {
        let entries = (0..self.map_length()?).map(|_| {
            let key = self.text()?;
            let value = self.value(element, depth + 1).map_err(|error| error.inside(PathStep::index(&*key)))?;
            Ok((key, value))
        });
        entries.collect()
    }

    fn attributes(&mut self, object: &ObjectType, depth: usize) -> Read<Entries> {
        let mut given = vec![None; object.len()];
        for in_order in 0..self.map_length()? {
            let name = self.text()?;
            let position = match object.as_slice().get(in_order) {
                Some((expected, _)) if **expected == *name => Some(in_order),
                _ => object.position(&name),
            };
            let position = position.ok_or_else(|| ValueError::new(format!("unsupported attribute {name:?}")))?;
            let value = self.value(&object.as_slice()[position].1, depth + 1);
            given[position] = Some(value.map_err(|error| error.inside(PathStep::attribute(name)))?);
        }
        let mut given = given.into_iter();
        object.try_map(|name, _| {
            given.next().flatten().ok_or_else(|| ValueError::new(format!("attribute {name:?} is required")))
        })
    }

    fn dynamic(&mut self, depth: usize) -> Read<Value> {
        if self.array_length()? != 2 {
            return Err(ValueError::new("a value of any type must be a pair of type and value"));
        }
        let ty = Type::from_json(&self.text()?)?;
        // A wrapper around a wrapper counts as a level, or it could go on for ever.
        self.value(&ty, depth + usize::from(ty.is_dynamic()))
    }

    fn unknown(&mut self, ty: Type) -> Read<Value> {
        let header = decode::read_ext_meta(&mut self.bytes).map_err(|_| truncated())?;
        let mut body = Reader { bytes: self.take(header.size)?, dialect: self.dialect };
        if header.size <= 1 {
            return Ok(Value::unknown(ty));
        }
        if header.typeid != REFINED_UNKNOWN {
            return Err(ValueError::new(format!("unsupported MessagePack extension {}", header.typeid)));
        }
        let mut refinements = Refinements::NONE;
        for _ in 0..body.map_length()? {
            match decode::read_int(&mut body.bytes).map_err(required("a refinement"))? {
                IS_NULL if body.bool()? => return Ok(Value::null(ty)),
                IS_NULL => refinements.not_null = true,
                PREFIX => refinements.prefix = Some(body.text()?.into()),
                LOWER_BOUND => refinements.lower = Some(body.bound()?),
                UPPER_BOUND => refinements.upper = Some(body.bound()?),
                MIN_LENGTH => refinements.min_length = body.length()?,
                MAX_LENGTH => refinements.max_length = Some(body.length()?),
                // Knowing less about an unknown is always safe.
                _ => break,
            }
        }
        Ok(Value::refined_unknown(ty, refinements))
    }

    fn length(&mut self) -> Read<usize> {
        decode::read_int(&mut self.bytes).map_err(required("a length"))
    }

    fn bound(&mut self) -> Read<Bound> {
        if self.array_length()? != 2 {
            return Err(ValueError::new("a bound must be a pair of number and bool"));
        }
        Ok(Bound { number: self.number()?, inclusive: self.bool()? })
    }
}
