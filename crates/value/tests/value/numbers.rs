//! How numbers parse, print and round.

use terrane_value::{Number, NumberError};

fn number(text: &str) -> Number {
    Number::parse(text).unwrap()
}

#[test]
fn numbers_print_in_the_shortest_digits_without_an_exponent() {
    for (text, expected) in [
        ("012", "12"),
        ("+1.50", "1.5"),
        (".5", "0.5"),
        ("5.", "5"),
        ("-0", "-0"),
        ("1e21", "1000000000000000000000"),
        ("-1E-7", "-0.0000001"),
        ("1p3", "8"),
        ("-inf", "-Inf"),
        ("123456789012345678901234567890.125", "123456789012345678901234567890.125"),
    ] {
        assert_eq!(number(text).to_string(), expected, "{text}");
    }
}

#[test]
fn other_text_is_refused() {
    for text in ["", " 1", "0x10", "1_000", "1e", ".", "--1", "NaN", "1.2.3", "é"] {
        assert_eq!(Number::parse(text), Err(NumberError::Syntax), "{text}");
    }
}

#[test]
fn the_exponent_is_limited_in_text_and_in_arithmetic() {
    assert_eq!(number("1e10000").to_string().len(), 10_001);
    for text in ["1e10001", "1e-10001", "1e99999999999999999999", "1p99999"] {
        assert_eq!(Number::parse(text), Err(NumberError::Exponent), "{text}");
    }
    assert_eq!(number("1e9000").multiply(&number("1e9000")), Err(NumberError::Exponent));
}

#[test]
fn arithmetic_matches_terraform_at_the_edges() {
    for (left, operator, right, expected) in [
        ("0.1", '+', "0.2", "0.3"),
        ("9223372036854775807", '+', "1", "9223372036854775808"),
        ("-9223372036854775808", '/', "-1", "9223372036854775808"),
        ("4294967296", '*', "4294967296", "18446744073709551616"),
        ("0", '*', "-1", "-0"),
        ("7", '/', "2", "3.5"),
        ("1", '/', "0", "+Inf"),
        ("0", '/', "0", "error"),
        ("Inf", '-', "Inf", "error"),
        ("-5", '%', "3", "-2"),
        ("5", '%', "0", "5"),
        ("5.5", '%', "2", "1.5"),
        ("Inf", '%', "0", "+Inf"),
        ("1", '%', "Inf", "error"),
    ] {
        let apply = match operator {
            '+' => Number::add,
            '-' => Number::subtract,
            '*' => Number::multiply,
            '/' => Number::divide,
            _ => Number::modulo,
        };
        let result = apply(&number(left), &number(right)).map_or("error".to_owned(), |result| result.to_string());
        assert_eq!(result, expected, "{left} {operator} {right}");
    }
}

#[test]
fn precision_belongs_to_the_value() {
    let third = |one: Number, three: Number| one.divide(&three).unwrap();
    assert_eq!(third(1.into(), 3.into()).to_string(), "0.33333333333333333334");
    assert_eq!(third(1.into(), number("3")).to_string().len(), 157);
    assert_eq!(Number::from_f64(2f64.powi(70)).unwrap().to_string(), "1180591620717411300000");
    assert!(third(number("1"), number("3")).subtract(&3.into()).unwrap().to_string().ends_with("6668"));
}

#[test]
fn fractions_are_equal_when_they_print_alike() {
    let float = Number::from_f64(0.1).unwrap();
    assert_eq!(float, number("0.1"));
    assert!(float.compare(&number("0.1")).is_gt());
}
