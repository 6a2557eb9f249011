//! The operations that only look: they take no lock, make no plan and change nothing.

mod configuration;
mod shown;
mod tests_to_run;

pub use configuration::{
    Requirements, dependency_graph, installed_modules, provider_requirements, provider_schemas, validate,
    validate_with_queries,
};
pub use shown::{Shown, past_runs, read_shown, state_schemas};
pub use tests_to_run::{Tests, load_tests};
