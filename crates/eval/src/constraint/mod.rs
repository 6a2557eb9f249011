//! Type constraints, such as `list(object({ name = string, size = optional(number, 1) }))`.

mod defaults;
mod misspelt;

use std::collections::BTreeMap;

use terrane_diagnostic::{Diagnostic, Errors, Span, did_you_mean};
use terrane_syntax::{Call, Expression};
use terrane_value::{Type, Value, ValueError, convert};

use defaults::Defaults;
pub use misspelt::Misspelt;

const KEYWORDS: [&str; 4] = ["string", "number", "bool", "any"];
const CONSTRUCTORS: [&str; 5] = ["list", "set", "map", "tuple", "object"];

#[derive(Clone, Debug)]
pub struct TypeConstraint {
    /// With its optional attributes.
    wanted: Type,
    concrete: Type,
    defaults: Defaults,
    written: Option<Expression>,
    /// What the defaults of its optional attributes misspell, each with the place of that default.
    pub misspelt_defaults: Vec<(Misspelt, Span)>,
}

impl TypeConstraint {
    pub fn any() -> TypeConstraint {
        Type::Dynamic.into()
    }

    pub fn parse(expression: &Expression) -> Result<TypeConstraint, Errors> {
        let mut reader = Reader::default();
        let (wanted, defaults) = reader.constraint(expression);
        Errors::check(reader.mistakes)?;
        let written = Some(expression.clone());
        Ok(TypeConstraint { defaults, written, misspelt_defaults: reader.misspelt, ..wanted.into() })
    }

    /// The type of the values that it gives, with nothing optional.
    pub fn ty(&self) -> &Type {
        &self.concrete
    }

    /// The expression that it was read from, if there was one.
    pub fn as_written(&self) -> Option<&Expression> {
        self.written.as_ref()
    }

    /// Fills in `optional()` defaults, then converts.
    pub fn apply(&self, value: &Value) -> Result<Value, ValueError> {
        convert(&self.defaults.apply(value), &self.wanted)
    }

    /// The attributes that `apply` drops, at any depth, while an optional one with a similar name is not set.
    pub fn misspelt_attributes(&self, value: &Value) -> Vec<Misspelt> {
        misspelt::misspelt_attributes(&self.wanted, value)
    }
}

impl From<Type> for TypeConstraint {
    fn from(wanted: Type) -> TypeConstraint {
        TypeConstraint {
            concrete: wanted.without_optional(),
            wanted,
            defaults: Defaults::None,
            written: None,
            misspelt_defaults: Vec::new(),
        }
    }
}

#[derive(Default)]
struct Reader {
    mistakes: Vec<Diagnostic>,
    misspelt: Vec<(Misspelt, Span)>,
}

impl Reader {
    fn invalid(
        &mut self,
        expression: &Expression,
        detail: impl Into<String>,
        hint: impl Into<String>,
    ) -> (Type, Defaults) {
        self.mistakes
            .push(Diagnostic::error("Invalid type specification").at(expression.span()).detail(detail).hint(hint));
        (Type::Dynamic, Defaults::None)
    }

    fn constraint(&mut self, expression: &Expression) -> (Type, Defaults) {
        if let Some(call) = expression.as_call() {
            return self.constructed(&call, expression);
        }
        let ty = match expression.as_keyword().as_deref() {
            Some("string") => Type::String,
            Some("number") => Type::Number,
            Some("bool") => Type::Bool,
            Some("any") => Type::Dynamic,
            Some(name) => return self.misused(name, expression),
            None => {
                let hint = "Write a type with no quotes, such as string or list(number).";
                return self.invalid(expression, "This is a value, where a type is required.", hint);
            }
        };
        (ty, Defaults::None)
    }

    fn misused(&mut self, name: &str, expression: &Expression) -> (Type, Defaults) {
        let (detail, hint) = match name {
            "optional" => (
                "marks an attribute of an object type, and nothing else",
                "Write object({ NAME = optional(TYPE, DEFAULT) }).".into(),
            ),
            "object" => {
                ("takes one argument, with the type of each attribute", "Write object({ NAME = TYPE }).".into())
            }
            "tuple" => ("takes one argument, with the type of each element", "Write tuple([TYPE, TYPE]).".into()),
            "list" | "set" | "map" => {
                ("takes one argument, the type of its elements", format!("Write {name}(string), say, or {name}(any)."))
            }
            _ if KEYWORDS.contains(&name) => ("takes no arguments", "Remove the parentheses.".into()),
            _ => {
                let all = || format!("The types are {}, and {}(…).", KEYWORDS.join(", "), CONSTRUCTORS.join("(…), "));
                ("is not a type", did_you_mean(name, KEYWORDS.into_iter().chain(CONSTRUCTORS)).unwrap_or_else(all))
            }
        };
        self.invalid(expression, format!("{name:?} {detail}."), hint)
    }

    fn constructed(&mut self, call: &Call, whole: &Expression) -> (Type, Defaults) {
        let name = &*call.name.value;
        let [argument] = call.arguments.as_slice() else { return self.misused(name, whole) };
        let collection = match (name, argument.as_list(), argument.as_map()) {
            ("list", ..) => Type::list,
            ("set", ..) => Type::set,
            ("map", ..) => Type::map,
            ("tuple", Ok(elements), _) => {
                let (types, defaults): (Vec<_>, Vec<_>) = elements.iter().map(|it| self.constraint(it)).unzip();
                return (Type::tuple(types), Defaults::of_positions(defaults));
            }
            ("object", _, Ok(items)) => return self.object(items),
            _ => return self.misused(name, whole),
        };
        let (element, defaults) = self.constraint(argument);
        (collection(element), Defaults::of_each(defaults))
    }

    fn object(&mut self, items: &[terrane_syntax::ObjectItem]) -> (Type, Defaults) {
        let (mut types, mut optional, mut defaults) = (BTreeMap::new(), Vec::new(), Vec::new());
        for item in items {
            let Some(name) = item.key.as_keyword().map(terrane_value::text::normalize) else {
                self.invalid(&item.key, "An attribute is named by a bare word.", "Remove any quotes or parentheses.");
                continue;
            };
            let modifier = item.value.as_call().filter(|call| &*call.name.value == "optional");
            let (ty, inner, default) = match modifier.as_ref().map(|call| call.arguments.as_slice()) {
                Some([ty, default @ ..]) if default.len() <= 1 => {
                    optional.push(name.clone());
                    let (ty, inner) = self.constraint(ty);
                    let default = default.first().and_then(|default| self.default_value(default, &ty));
                    (ty, inner, default)
                }
                _ => {
                    let (ty, inner) = self.constraint(&item.value);
                    (ty, inner, None)
                }
            };
            if types.insert(name.clone(), ty).is_some() {
                self.invalid(&item.key, format!("The attribute {name:?} is given twice."), "Remove one of the two.");
            }
            defaults.push((name, default, inner));
        }
        (Type::object_with_optional(types, optional), Defaults::of_attributes(defaults))
    }

    fn default_value(&mut self, expression: &Expression, ty: &Type) -> Option<Value> {
        let convert = |written: Value| {
            let misspelt = misspelt::misspelt_attributes(ty, &written);
            self.misspelt.extend(misspelt.into_iter().map(|misspelt| (misspelt, expression.span().clone())));
            converted_default(&written, expression, ty)
        };
        match crate::evaluate_constant(expression).and_then(convert) {
            Ok(value) => Some(value),
            Err(mistakes) => {
                self.mistakes.extend(mistakes);
                None
            }
        }
    }
}

fn converted_default(written: &Value, default: &Expression, ty: &Type) -> Result<Value, Errors> {
    convert(written, ty).map_err(|error| {
        Diagnostic::error("Invalid default value for optional attribute")
            .at(default.span())
            .detail(format!("It does not fit the attribute's type: {error}."))
            .hint("Change the default or the type.")
            .into()
    })
}
