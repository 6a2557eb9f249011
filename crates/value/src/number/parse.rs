//! Reads a number from text, keeping every digit that its precision holds.

use std::str::FromStr;

use dashu_int::IBig;

use super::{Form, Number, NumberError, PARSED_PRECISION};
use crate::limits::MAX_EXPONENT;

impl Number {
    /// Reads decimal text at 512 bits. As in Terraform, `.5`, `5.`, `+1`, `1p3` and `Inf` are numbers.
    pub fn parse(text: &str) -> Result<Self, NumberError> {
        Self::parse_at(text, PARSED_PRECISION)
    }

    pub(crate) fn parse_at(text: &str, precision: u32) -> Result<Self, NumberError> {
        if let Ok(value) = text.parse::<i64>()
            && (value != 0 || !text.starts_with('-'))
            && let Some(small) = Self::small(value, precision)
        {
            return Ok(small);
        }
        let magnitude = match text.strip_prefix(['-', '+']).unwrap_or(text) {
            "Inf" | "inf" => Self(Form::Special { value: f64::INFINITY, precision }),
            unsigned => parse_magnitude(unsigned, precision)?,
        };
        Ok(if text.starts_with('-') { magnitude.negate() } else { magnitude })
    }
}

fn parse_magnitude(text: &str, precision: u32) -> Result<Number, NumberError> {
    let (mantissa, exponent) = text.split_once(['e', 'E', 'p', 'P']).unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = [whole, fraction].concat();
    let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    if !is_digits(&digits) || !is_digits(exponent.strip_prefix(['-', '+']).unwrap_or(exponent)) {
        return Err(NumberError::Syntax);
    }
    let exponent = exponent.parse::<i32>().map_err(|_| NumberError::Exponent)? as isize;
    let (tens, twos) = if text.contains(['p', 'P']) { (0, exponent) } else { (exponent, 0) };

    let significant = digits.trim_start_matches('0');
    if significant.is_empty() {
        return Ok(Number(Form::Small { value: 0, precision }));
    }
    let point = tens + significant.len().cast_signed() - fraction.len().cast_signed();
    if (point - 1).abs() > MAX_EXPONENT {
        return Err(NumberError::Exponent);
    }
    // Digits this far out cannot change the rounding, and reading millions of them is slow.
    let kept = &significant[..significant.len().min(MAX_EXPONENT.unsigned_abs() + 1)];
    let scale = point - kept.len().cast_signed();
    let kept = IBig::from_str(kept).map_err(|_| NumberError::Syntax)?;
    let power = IBig::from(10).pow(scale.unsigned_abs());
    let (numerator, denominator) = if scale < 0 { (kept, power) } else { (kept * power, IBig::ONE) };
    Number::quotient(&numerator, &denominator, twos, precision).within_limit()
}

impl FromStr for Number {
    type Err = NumberError;

    fn from_str(text: &str) -> Result<Self, NumberError> {
        Self::parse(text)
    }
}
