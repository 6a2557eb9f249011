//! `pow`, rounded as Terraform rounds it.
//!
//! The C library's result is better, but often differs in the last digit: `pow(1.1, 10)` does. That digit would show
//! as a change in existing state.

// The standard library's may be that of the system's C library, and MinGW's rounds twice.
use libm::fma;

/// The whole part of the exponent goes by repeated squaring, and the rest through the logarithm.
pub fn power(base: f64, exponent: f64) -> f64 {
    let is_exact_case = base == 0.0 || base == 1.0 || !base.is_finite() || exponent.abs() >= 2f64.powi(63);
    if is_exact_case || (base < 0.0 && exponent.fract() != 0.0) {
        return base.powf(exponent);
    }
    if exponent.abs() == 0.5 {
        return if exponent > 0.0 { base.sqrt() } else { base.sqrt().recip() };
    }
    let whole = exponent.abs().trunc() + f64::from(exponent.abs().fract() > 0.5);
    let fraction = exponent.abs() - whole;
    // Binary exponents are kept apart, so that nothing overflows on the way.
    let mut result = (if fraction == 0.0 { 1.0 } else { exponential(fraction * libm::log(base)) }, 0);
    let mut square = libm::frexp(base);
    let mut remaining = whole as u64;
    while remaining > 0 {
        if remaining % 2 == 1 {
            result = (result.0 * square.0, result.1 + square.1);
        }
        let (mantissa, shift) = libm::frexp(square.0 * square.0);
        square = (mantissa, (square.1 * 2 + shift).clamp(-8192, 8192));
        remaining /= 2;
    }
    if exponent < 0.0 { libm::ldexp(result.0.recip(), -result.1) } else { libm::ldexp(result.0, result.1) }
}

/// Shibata's method, which Terraform uses on x86-64: a Taylor series on a sixteenth of the argument, doubled back up.
fn exponential(x: f64) -> f64 {
    const LN_2_HIGH: f64 = 0.693_147_180_559_663;
    const LN_2_LOW: f64 = 2.823_529_056_303_157_7e-13;
    const FACTORIALS: [f64; 8] = [40320.0, 5040.0, 720.0, 120.0, 24.0, 6.0, 2.0, 1.0];

    let twos = (x * std::f64::consts::LOG2_E).round_ties_even();
    let reduced = fma(twos, -LN_2_LOW, fma(twos, -LN_2_HIGH, x)) / 16.0;
    let series = FACTORIALS.iter().fold(0.0, |sum, factorial| fma(sum, reduced, factorial.recip()));
    let minus_one = (0..3).fold(reduced * series, |value, _| value * (value + 2.0));
    libm::ldexp(fma(minus_one, minus_one + 2.0, 1.0), twos as i32)
}
