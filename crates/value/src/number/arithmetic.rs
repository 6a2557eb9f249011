//! The operators. Each result is rounded to the precision that Terraform would give it.

use dashu_float::Context;
use dashu_float::round::mode::HalfEven;
use dashu_int::IBig;
use dashu_int::ops::{BitTest, DivRem, UnsignedAbs};

use super::{Binary, Form, Number, NumberError, PARSED_PRECISION};

type Calculated = Result<Number, NumberError>;

impl Number {
    pub fn add(&self, other: &Self) -> Calculated {
        let precision = self.precision().max(other.precision());
        if let Some((left, right)) = self.both_small(other)
            && let Some(sum) = left.checked_add(right).and_then(|sum| Self::small(sum, precision))
        {
            return Ok(sum);
        }
        if self.is_infinite() || other.is_infinite() || (self.is_zero() && other.is_zero()) {
            return Self::from_f64_at(self.class() + other.class(), precision).ok_or(NumberError::Undefined);
        }
        let ((left, left_exponent), (right, right_exponent)) =
            (self.binary().into_parts(), other.binary().into_parts());
        let exponent = left_exponent.min(right_exponent);
        let sum = (left << left_exponent.abs_diff(exponent)) + (right << right_exponent.abs_diff(exponent));
        Self::rounded(sum, exponent, precision).within_limit()
    }

    pub fn subtract(&self, other: &Self) -> Calculated {
        self.add(&other.negate())
    }

    /// The product widens as far as it needs to stay exact, up to 512 bits.
    pub fn multiply(&self, other: &Self) -> Calculated {
        let precision = self.precision().max(other.precision());
        if let Some((left, right)) = self.both_small(other)
            && let Some(product) = left.checked_mul(right).filter(|product| *product != 0)
            && let Some(product) = Self::small(product, precision)
        {
            return Ok(product);
        }
        if self.is_extreme() || other.is_extreme() {
            return Self::from_f64_at(self.class() * other.class(), precision).ok_or(NumberError::Undefined);
        }
        let product = self.product(other, PARSED_PRECISION).binary();
        let needed = u32::try_from(product.digits()).unwrap_or(PARSED_PRECISION);
        Self::from_binary(product, precision.max(needed)).within_limit()
    }

    fn product(&self, other: &Self, precision: u32) -> Self {
        let (left, right) = (self.binary(), other.binary());
        Self::rounded(left.significand() * right.significand(), left.exponent() + right.exponent(), precision)
    }

    /// Dividing anything but zero by zero gives an infinity.
    pub fn divide(&self, other: &Self) -> Calculated {
        let precision = self.precision().max(other.precision());
        if self.is_extreme() || other.is_extreme() {
            return Self::from_f64_at(self.class() / other.class(), precision).ok_or(NumberError::UndefinedQuotient);
        }
        if let Some((left, right)) = self.both_small(other)
            && left.checked_rem(right) == Some(0)
        {
            return Ok(Self(Form::Small { value: left / right, precision }));
        }
        let (left, right) = (self.binary(), other.binary());
        Self::quotient(left.significand(), right.significand(), left.exponent() - right.exponent(), precision)
            .within_limit()
    }

    /// `numerator / denominator × 2^exponent`, rounded once.
    pub(super) fn quotient(numerator: &IBig, denominator: &IBig, exponent: isize, precision: u32) -> Self {
        let extra = precision as usize + denominator.unsigned_abs().bit_len() + 2;
        let (quotient, remainder) = (numerator << extra).div_rem(denominator);
        // One more bit tells an exact half from anything beyond it.
        let beyond = remainder.signum() * denominator.signum();
        Self::rounded((quotient << 1) + beyond, exponent - extra.cast_signed() - 1, precision)
    }

    /// The remainder has the sign of `self`, and is `self` when `other` is zero.
    pub fn modulo(&self, other: &Self) -> Calculated {
        let precision = self.precision();
        if other.is_zero() {
            return Ok(self.clone());
        }
        if self.is_infinite() || other.is_infinite() {
            return Err(NumberError::Undefined);
        }
        if self.is_zero() {
            let value = if self.has_minus_sign() && !other.is_negative() { -0.0 } else { 0.0 };
            return Self::from_f64_at(value, precision).ok_or(NumberError::Undefined);
        }
        if let Some(value) = self.both_small(other).and_then(|(left, right)| left.checked_rem(right)) {
            return Ok(Self(Form::Small { value, precision }));
        }
        let times = self.divide(other)?.truncate().ok_or(NumberError::Undefined)?;
        self.subtract(&other.product(&Self::rounded(times, 0, precision), precision))
    }

    #[must_use]
    pub fn negate(&self) -> Self {
        let precision = self.precision();
        match self.0 {
            Form::Small { value: 0, .. } => Self(Form::Special { value: -0.0, precision }),
            Form::Small { value, .. } if value != i64::MIN => Self(Form::Small { value: -value, precision }),
            Form::Special { value, .. } if value.is_infinite() => Self(Form::Special { value: -value, precision }),
            _ => {
                let (significand, exponent) = self.binary().into_parts();
                Self::from_binary(Binary::new(-significand, exponent), precision)
            }
        }
    }

    #[must_use]
    pub fn abs(&self) -> Self {
        if self.has_minus_sign() { self.negate() } else { self.clone() }
    }

    #[must_use]
    pub fn floor(&self) -> Self {
        self.to_whole(if self.is_negative() { -1 } else { 0 })
    }

    #[must_use]
    pub fn ceil(&self) -> Self {
        self.to_whole(if self.is_negative() { 0 } else { 1 })
    }

    /// Drops the fraction, if there is one, and then adds `correction`.
    fn to_whole(&self, correction: i8) -> Self {
        match self.truncate() {
            None => self.clone(),
            Some(whole) if self.is_integer() => Self::rounded(whole, 0, self.precision()),
            Some(whole) => Self::rounded(whole + IBig::from(correction), 0, self.precision()),
        }
    }

    /// `significand × 2^exponent`, rounded half to even. The float library's own operators keep a guard bit or round
    /// their operands first, so every result is computed exactly and then comes through here.
    fn rounded(significand: IBig, exponent: isize, precision: u32) -> Self {
        let rounded = Context::<HalfEven>::new(precision as usize).convert_int::<2>(significand);
        let (significand, shift) = rounded.value().into_repr().into_parts();
        Self::from_binary(Binary::new(significand, exponent + shift), precision)
    }

    fn both_small(&self, other: &Self) -> Option<(i64, i64)> {
        match (&self.0, &other.0) {
            (Form::Small { value: left, .. }, Form::Small { value: right, .. }) => Some((*left, *right)),
            _ => None,
        }
    }

    fn is_extreme(&self) -> bool {
        self.is_zero() || self.is_infinite()
    }

    /// A float of the same sign and kind (zero, finite, infinite), so that hardware rules settle the extremes.
    fn class(&self) -> f64 {
        match self.0 {
            _ if self.is_extreme() => self.to_f64(),
            _ if self.is_negative() => -1.0,
            _ => 1.0,
        }
    }
}
