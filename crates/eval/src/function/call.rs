//! What happens between a call's arguments and its implementation.

use std::sync::Arc;

use terrane_diagnostic::Source;
use terrane_syntax::Expression;
use terrane_value::{Marks, Type, Value, convert};

use super::{CallError, Function, Implementation, Returns};
use crate::Variables;
use crate::expression::Evaluator;

/// What an implementation is given.
pub struct Call<'a> {
    /// Converted to their parameters' types, with any `...` expanded.
    pub arguments: &'a [Value],
    pub return_type: &'a Type,
    /// The marks that were taken off the arguments.
    pub marks: Marks,
    expressions: &'a [Expression],
    caller: &'a Evaluator<'a>,
}

impl Call<'_> {
    /// The expression that an argument was written as. `templatestring` refuses a literal template.
    pub fn expression(&self, position: usize) -> Option<&Expression> {
        self.expressions.get(position)
    }

    /// Whether a failure would pass unseen, as under `try`.
    pub fn is_excused(&self) -> bool {
        self.caller.is_muted()
    }

    /// Parses and evaluates a template with these variables and the caller's functions. It checks the variables'
    /// names, and the limit on recursion. The result is not converted to a string.
    pub fn render_template(&self, source: &Arc<Source>, variables: Variables) -> Result<Value, CallError> {
        if let Some(name) = variables.keys().find(|name| !terrane_syntax::is_identifier(name)) {
            let rule = "it must start with a letter, and hold only letters, digits, underscores and dashes";
            return Err(CallError::argument(1, format!("{name:?} cannot name a template variable: {rule}")));
        }
        self.caller.render(source, variables)
    }
}

impl Function {
    /// Calls it with values, outside any expression.
    pub fn call(&self, arguments: &[Value]) -> Result<Value, CallError> {
        if !self.accepts(arguments.len()) {
            return Err(CallError::general("the number of arguments is wrong"));
        }
        let mut arguments = arguments.to_vec();
        for (position, argument) in arguments.iter_mut().enumerate() {
            self.convert_argument(position, argument, false)?;
        }
        self.apply(arguments, &[], &Evaluator::new(None))
    }

    pub(crate) fn accepts(&self, count: usize) -> bool {
        count == self.parameters.len() || (count > self.parameters.len() && self.variadic.is_some())
    }

    /// When concealing, an error leaves out the path, which may hold the keys of a map.
    pub(crate) fn convert_argument(
        &self,
        position: usize,
        argument: &mut Value,
        conceal: bool,
    ) -> Result<(), CallError> {
        if let Some(parameter) = self.parameter(position).filter(|parameter| !parameter.ty.is_dynamic()) {
            if let (Type::Set(given), Type::List(wanted)) = (argument.ty(), &parameter.ty)
                && !given.conforms_to(wanted)
                && !argument.is_unknown()
                && argument.length().is_unknown()
            {
                // Terraform makes an unknown list of the set's own element type, and then refuses that.
                let wanted = wanted.friendly_name();
                return Err(CallError::argument(
                    position,
                    format!("a set with unknown elements must be a set of {wanted}"),
                ));
            }
            *argument = convert(argument, &parameter.ty).map_err(|error| {
                let plain = || format!("{} required", parameter.ty.friendly_name());
                CallError::Argument(position, if conceal { plain() } else { error.to_string() })
            })?;
        }
        Ok(())
    }

    pub(crate) fn apply(
        &self,
        mut arguments: Vec<Value>,
        expressions: &[Expression],
        caller: &Evaluator,
    ) -> Result<Value, CallError> {
        let Implementation::Eager(implementation) = &self.implementation else {
            return Err(CallError::general("it takes expressions, not values"));
        };
        let (mut marks, mut is_untyped, mut is_unknown) = (Marks::NONE, false, false);
        let parameters = self.parameters.iter().chain(self.variadic.iter().cycle());
        for (position, (argument, parameter)) in arguments.iter_mut().zip(parameters).enumerate() {
            if !parameter.allow_marked && argument.has_marks() {
                marks |= argument.deep_marks();
                *argument = argument.without_marks_deep(Marks::ALL);
            }
            if argument.is_null() && !parameter.allow_null && !is_untyped {
                return Err(CallError::Null(position));
            }
            let is_absent = argument.is_null() || argument.is_unknown();
            is_untyped |= is_absent && argument.ty().is_dynamic() && !parameter.allow_dynamic;
            is_unknown |= argument.is_unknown() && !parameter.allow_unknown;
        }
        let return_type = match &self.returns {
            _ if is_untyped => Type::Dynamic,
            Returns::Fixed(ty) => ty.clone(),
            Returns::Computed(compute) => compute(&arguments)?,
        };
        let result = if is_untyped || is_unknown {
            Value::unknown(return_type)
        } else {
            implementation(&Call { arguments: &arguments, return_type: &return_type, marks, expressions, caller })?
        };
        marks |= result.marks();
        Ok(match self.refine {
            Some(refine) if result.is_unknown() && !result.ty().is_dynamic() => refine(result.without_marks(marks)),
            _ => result,
        }
        .with_marks(marks))
    }
}
