//! All that differs between the kinds of walk, as one table. Other code asks for a rule, and never for the kind.

pub struct Rules {
    /// What a profile calls the walk.
    pub title: &'static str,
    pub instances: InstanceRule,
    pub variables: VariableRule,
    /// What fails only because the state lacks some instances is unknown, and no error.
    pub tolerates_gaps: bool,
    /// Under that rule, a block that should have instances and has none is unknown, and not empty.
    pub absent_blocks_are_unknown: bool,
    pub checks_conditions: bool,
    /// Holds for preconditions and postconditions. A variable's validation is always an error.
    pub failed_conditions_only_warn: bool,
    pub warns_of_failed_assertions: bool,
    pub warns_of_unknown_assertions: bool,
    pub warns_of_deprecated_values: bool,
    pub advises_of_misspelt_attributes: bool,
    /// The root module's outputs go into a state, and so must be fit for one.
    pub stores_outputs: bool,
    /// A root output that is not declared sensitive may not hold a sensitive value.
    pub refuses_exposed_secrets: bool,
    /// If not, `timestamp()`, `uuid()` and the like are unknown.
    pub calls_impure_functions: bool,
    pub offers_console_functions: bool,
    /// The value of `terraform.applying`.
    pub is_applying: bool,
}

/// What a walk makes of `count`, `for_each` and `enabled`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum InstanceRule {
    /// Each block and call has one instance without a key, which stands for any that it may come to have.
    OneStandsForAll,
    /// A block or a call whose instances are not known has an unknown value.
    MayStayUnknown,
    /// A resource or a call whose instances are not known is postponed.
    MayBePostponed,
    MustBeKnown,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum VariableRule {
    /// The argument of a call is still checked against the variable's type.
    AlwaysUnknown,
    UnknownIfUnset,
    MustBeSet,
}

impl Rules {
    pub const PLAN: Rules = Rules {
        title: "Plan",
        instances: InstanceRule::MayBePostponed,
        variables: VariableRule::MustBeSet,
        tolerates_gaps: false,
        absent_blocks_are_unknown: true,
        checks_conditions: true,
        failed_conditions_only_warn: false,
        warns_of_failed_assertions: true,
        warns_of_unknown_assertions: true,
        warns_of_deprecated_values: true,
        advises_of_misspelt_attributes: true,
        stores_outputs: true,
        refuses_exposed_secrets: true,
        calls_impure_functions: false,
        offers_console_functions: false,
        is_applying: false,
    };

    /// For the `refresh` command, which plans as usual but keeps only the state that the plan starts from.
    pub const PLAN_FOR_STATE: Rules =
        Rules { title: "Refresh", instances: InstanceRule::MayStayUnknown, tolerates_gaps: true, ..Rules::PLAN };

    /// For an `import` command, and for the first walk of a destroy.
    pub const REFRESH: Rules =
        Rules { failed_conditions_only_warn: true, warns_of_unknown_assertions: false, ..Rules::PLAN_FOR_STATE };

    pub const REFRESH_ONLY: Rules = Rules { absent_blocks_are_unknown: false, ..Rules::REFRESH };

    /// For `-invoke` beside `-refresh-only`. An action never runs on a guess.
    pub const REFRESH_AND_INVOKE: Rules =
        Rules { instances: InstanceRule::MustBeKnown, tolerates_gaps: false, ..Rules::REFRESH };

    pub const APPLY: Rules = Rules {
        title: "Apply",
        instances: InstanceRule::MustBeKnown,
        warns_of_unknown_assertions: false,
        advises_of_misspelt_attributes: false,
        calls_impure_functions: true,
        is_applying: true,
        ..Rules::PLAN
    };

    pub const APPLY_REFRESH_ONLY: Rules = Rules {
        instances: InstanceRule::MayStayUnknown,
        tolerates_gaps: true,
        absent_blocks_are_unknown: false,
        ..Rules::APPLY
    };

    pub const VALIDATE: Rules = Rules {
        title: "Validate",
        instances: InstanceRule::OneStandsForAll,
        variables: VariableRule::AlwaysUnknown,
        warns_of_failed_assertions: false,
        warns_of_unknown_assertions: false,
        stores_outputs: false,
        ..Rules::PLAN
    };

    /// Evaluates a plan's configuration again. What the plan could not know stays unknown.
    pub const REHEARSE: Rules = Rules {
        title: "Rehearse",
        refuses_exposed_secrets: false,
        instances: InstanceRule::MayStayUnknown,
        variables: VariableRule::UnknownIfUnset,
        checks_conditions: false,
        warns_of_deprecated_values: false,
        advises_of_misspelt_attributes: false,
        stores_outputs: false,
        ..Rules::PLAN
    };

    /// Looks at objects that exist: for the console, for a test's assertions, and for the providers of a destroy.
    pub const INSPECT: Rules = Rules {
        title: "Inspect",
        refuses_exposed_secrets: true,
        calls_impure_functions: true,
        offers_console_functions: true,
        ..Rules::REHEARSE
    };

    pub fn has_real_instances(&self) -> bool {
        self.instances != InstanceRule::OneStandsForAll
    }
}
