//! Text to steps, and steps to addresses.

use std::fmt;
use std::str::FromStr;

use terrane_value::text::normalize;

use super::{
    InstanceAddress, InstanceKey, Mode, ModuleInstance, ModulePath, ModuleStep, Name, ProviderAddress, ResourceAddress,
    ResourceBlock, ResourceName, Target,
};

/// The cause, as a clause in lower case.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AddressError(pub String);

impl fmt::Display for AddressError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for AddressError {}

fn fail<T>(cause: impl Into<String>) -> Result<T, AddressError> {
    Err(AddressError(cause.into()))
}

/// A piece of an address as it is written: `.name` or `[key]`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AddressStep {
    Name(Name),
    Key(InstanceKey),
}

impl AddressStep {
    pub fn parse_all(text: &str) -> Result<Vec<AddressStep>, AddressError> {
        let (mut steps, mut rest) = (Vec::new(), text.trim());
        while !rest.is_empty() {
            let (step, after) = match (rest.strip_prefix('['), rest.strip_prefix('.')) {
                _ if steps.is_empty() => name(rest)?,
                (Some(inside), _) => key(inside.trim_start())?,
                (_, Some(after)) => name(after.trim_start())?,
                _ => return fail(format!("a dot or a bracket must come before {rest:?}")),
            };
            steps.push(step);
            rest = after.trim_start();
        }
        Ok(steps)
    }
}

fn name(text: &str) -> Result<(AddressStep, &str), AddressError> {
    let is_part = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-' || !(c.is_ascii() || c.is_whitespace());
    let (name, rest) = text.split_at(text.find(|c| !is_part(c)).unwrap_or(text.len()));
    if !name.starts_with(|c: char| c.is_alphabetic() || c == '_') {
        return fail(format!("a name is missing before {text:?}"));
    }
    Ok((AddressStep::Name(name.into()), rest))
}

fn key(text: &str) -> Result<(AddressStep, &str), AddressError> {
    let (key, rest) = match text.strip_prefix('"') {
        Some(inside) => string(inside)?,
        None => {
            let (digits, rest) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
            let Ok(index) = digits.parse() else {
                return fail("a key is a whole number or a string in double quotes, which a shell may have removed");
            };
            (InstanceKey::Index(index), rest)
        }
    };
    match rest.trim_start().strip_prefix(']') {
        Some(rest) => Ok((AddressStep::Key(key), rest)),
        None => fail("a key lacks its closing bracket"),
    }
}

fn string(mut rest: &str) -> Result<(InstanceKey, &str), AddressError> {
    let mut text = String::new();
    loop {
        if rest.starts_with("$${") || rest.starts_with("%%{") {
            rest = &rest[1..];
        }
        let mut characters = rest.chars();
        match characters.next() {
            None => return fail("a key lacks its closing quote"),
            Some('"') => return Ok((InstanceKey::Key(normalize(text.into())), characters.as_str())),
            Some('\\') => text.push(escape(&mut characters).ok_or(AddressError("a key has a bad escape".into()))?),
            Some(character) => text.push(character),
        }
        rest = characters.as_str();
    }
}

fn escape(characters: &mut std::str::Chars<'_>) -> Option<char> {
    let digits = match characters.next()? {
        'n' => return Some('\n'),
        'r' => return Some('\r'),
        't' => return Some('\t'),
        same @ ('"' | '\\') => return Some(same),
        'u' => 4,
        'U' => 8,
        _ => return None,
    };
    char::from_u32(u32::from_str_radix(&characters.take(digits).collect::<String>(), 16).ok()?)
}

fn optional_key(steps: &[AddressStep]) -> (InstanceKey, &[AddressStep]) {
    match steps {
        [AddressStep::Key(key), rest @ ..] => (key.clone(), rest),
        _ => (InstanceKey::None, steps),
    }
}

fn leading_modules(mut steps: &[AddressStep]) -> (ModuleInstance, &[AddressStep]) {
    let mut modules = Vec::new();
    while let [AddressStep::Name(word), AddressStep::Name(name), rest @ ..] = steps
        && &**word == "module"
    {
        let (key, rest) = optional_key(rest);
        modules.push(ModuleStep { name: name.clone(), key });
        steps = rest;
    }
    (modules.into_iter().collect(), steps)
}

impl Target {
    pub fn from_steps(steps: &[AddressStep]) -> Result<Target, AddressError> {
        let (module, steps) = leading_modules(steps);
        let (mode, steps) = match steps {
            [] if !module.is_root() => return Ok(Target::Module(module)),
            [AddressStep::Name(word), rest @ ..] => {
                [Mode::Data, Mode::Ephemeral, Mode::Managed, Mode::Action, Mode::List]
                    .into_iter()
                    .find(|mode| mode.keyword() == &**word)
                    .map_or((Mode::Managed, steps), |mode| (mode, rest))
            }
            _ => (Mode::Managed, steps),
        };
        let [AddressStep::Name(type_name), AddressStep::Name(name), rest @ ..] = steps else {
            return fail("it needs a type and a name, as in aws_instance.web, or a module, as in module.network");
        };
        let (key, []) = optional_key(rest) else {
            return fail("nothing but one key may follow the resource's name");
        };
        let resource = ResourceName { mode, type_name: type_name.clone(), name: name.clone() };
        Ok(InstanceAddress { module, resource, key }.into())
    }

    /// The single instance that this names; a resource without a key is its own instance.
    pub fn into_instance(self) -> Result<InstanceAddress, AddressError> {
        match self {
            Target::Module(_) => fail("it names a module, not a resource"),
            Target::Resource(address) => Ok(address.instance(InstanceKey::None)),
            Target::Instance(address) => Ok(address),
        }
    }
}

macro_rules! parsed {
    ($($address:ty: |$text:ident| $body:expr;)*) => {$(
        impl FromStr for $address {
            type Err = AddressError;

            fn from_str($text: &str) -> Result<Self, AddressError> {
                $body
            }
        }
    )*};
}

parsed! {
    Target: |text| Target::from_steps(&AddressStep::parse_all(text)?);
    InstanceAddress: |text| text.parse::<Target>()?.into_instance();
    ResourceAddress: |text| match text.parse()? {
        Target::Resource(address) => Ok(address),
        _ => fail("it must name a whole resource"),
    };
    // Old state lists dependencies with keys, which mean nothing there.
    ResourceBlock: |text| Ok(text.parse::<InstanceAddress>()?.block());
    ResourceName: |text| Ok(text.parse::<ResourceAddress>()?.resource);
    ModulePath: |text| Ok(text.parse::<ModuleInstance>()?.path());
    ModuleInstance: |text| match leading_modules(&AddressStep::parse_all(text)?) {
        (module, []) => Ok(module),
        _ => fail("it must name a module, as in module.network"),
    };
    ProviderAddress: |text| provider_address(&AddressStep::parse_all(text)?);
}

fn provider_address(steps: &[AddressStep]) -> Result<ProviderAddress, AddressError> {
    let malformed = || fail("it must have the form provider[\"HOST/NAMESPACE/NAME\"], with an optional alias");
    let (module, [AddressStep::Name(word), AddressStep::Key(InstanceKey::Key(source)), rest @ ..]) =
        leading_modules(steps)
    else {
        return malformed();
    };
    let (alias, key) = match rest {
        _ if &**word != "provider" => return malformed(),
        [] => (None, InstanceKey::None),
        [AddressStep::Name(alias)] => (Some(alias.clone()), InstanceKey::None),
        [AddressStep::Name(alias), AddressStep::Key(key)] => (Some(alias.clone()), key.clone()),
        _ => return malformed(),
    };
    Ok(ProviderAddress { module: module.path(), source: source.parse()?, alias, key })
}
