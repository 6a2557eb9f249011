//! `-parallelism`, which may be given many times.

use clap::Args;
use terrane_engine::{Overall, Parallelism};

const FORMS: &str = "it takes a whole number above 0, `auto`, or a provider and its limit, as in aws=40";

#[derive(Args)]
pub struct ParallelismFlag {
    /// Work on N objects at once, in order (by default 10, but reads from the large clouds pace themselves). "auto"
    /// paces every provider, and writes too. PROVIDER=N gives one provider its own limit, and may be repeated
    #[arg(long, value_name = "N", value_parser = setting)]
    parallelism: Vec<Setting>,
}

#[derive(Clone)]
enum Setting {
    Overall(Overall),
    OfProvider(String, usize),
}

impl ParallelismFlag {
    /// Of two settings for the same thing, the later one holds.
    pub fn value(&self) -> Parallelism {
        let mut parallelism = Parallelism::default();
        for setting in self.parallelism.iter().cloned() {
            match setting {
                Setting::Overall(overall) => parallelism.overall = overall,
                Setting::OfProvider(name, limit) => _ = parallelism.by_provider.insert(name, limit),
            }
        }
        parallelism
    }
}

fn setting(text: &str) -> Result<Setting, &'static str> {
    if text == "auto" {
        return Ok(Setting::Overall(Overall::Auto));
    }
    let Some((name, limit)) = text.split_once('=') else {
        let slots = text.parse().or(Err(FORMS))?;
        // Terraform takes 0 for its default.
        return Ok(Setting::Overall(Overall::Fixed(if slots == 0 { Parallelism::USUAL_SLOTS } else { slots })));
    };
    match limit.parse() {
        Ok(limit @ 1..) if !name.is_empty() => Ok(Setting::OfProvider(name.to_lowercase(), limit)),
        _ => Err(FORMS),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(words: &str) -> Result<Parallelism, &'static str> {
        let parallelism = words.split_whitespace().map(setting).collect::<Result<_, _>>()?;
        Ok(ParallelismFlag { parallelism }.value())
    }

    #[test]
    fn the_last_word_on_each_thing_holds() {
        for (words, overall, limits) in [
            ("", Overall::Default, &[][..]),
            ("0", Overall::Fixed(10), &[]),
            ("auto 3", Overall::Fixed(3), &[]),
            ("3 auto", Overall::Auto, &[]),
            ("aws=4 github=2 AWS=40", Overall::Default, &[("aws", 40), ("github", 2)]),
            ("aws=40 5", Overall::Fixed(5), &[("aws", 40)]),
        ] {
            let by_provider = limits.iter().map(|&(name, limit)| (name.to_owned(), limit)).collect();
            assert_eq!(parse(words), Ok(Parallelism { overall, by_provider }), "{words}");
        }
    }

    #[test]
    fn other_forms_are_refused() {
        for word in ["many", "-1", "aws=", "aws=0", "=4", "aws=auto", "aws=4=4"] {
            assert_eq!(parse(word), Err(FORMS), "{word}");
        }
    }
}
