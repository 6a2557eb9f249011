//! The releases of Terraform and OpenTofu that Terrane stands in for, and whether a module allows one of them.

use std::ops::RangeInclusive;

use terrane_diagnostic::{Diagnostic, Sink, Spanned};
use terrane_environment::Environment;

use crate::files::is_for_opentofu;
use crate::{Constraints, Module, Version};

const PIN: &str = "TERRANE_TERRAFORM_VERSION";

/// Releases 1.x, from the one that Terrane is compared with to every patch of the newest that it covers.
struct Releases {
    minors: RangeInclusive<u64>,
    first_patch: u64,
}

const TERRAFORM: Releases = Releases { minors: 15..=17, first_patch: 5 };
const OPENTOFU: Releases = Releases { minors: 11..=13, first_patch: 5 };
/// No series comes near it.
const LAST_PATCH: u64 = 99;

impl Releases {
    fn first(&self) -> Version {
        Version::new(1, *self.minors.start(), self.first_patch)
    }

    fn has_one_that_meets(&self, constraints: &Constraints) -> bool {
        let all =
            self.minors.clone().flat_map(|minor| (0..=LAST_PATCH).map(move |patch| Version::new(1, minor, patch)));
        all.filter(|release| *release >= self.first()).any(|release| constraints.allows(&release))
    }

    fn described(&self) -> String {
        format!("{} to 1.{}", self.first(), self.minors.end())
    }
}

/// The release of Terraform that `version` names.
pub fn reported_version(environment: &Environment) -> Result<Version, Diagnostic> {
    Ok(pinned_version(environment)?.unwrap_or_else(|| TERRAFORM.first()))
}

fn pinned_version(environment: &Environment) -> Result<Option<Version>, Diagnostic> {
    let Some(text) = environment.setting(PIN) else { return Ok(None) };
    match text.trim().parse() {
        Ok(version) => Ok(Some(version)),
        Err(cause) => Err(Diagnostic::error(format!("Invalid {PIN}"))
            .detail(cause.to_string())
            .hint("Set it to the one release of Terraform that your modules ask for, or unset it.")),
    }
}

pub(crate) fn check_releases(module: &Module, environment: &Environment, sink: &Sink) {
    for required in &module.required_versions {
        sink.report_all(check_terraform(required, environment).err());
    }
    for required in module.opentofu_versions.iter().filter(|it| !OPENTOFU.has_one_that_meets(&it.value)) {
        let (wanted, ours) = (&required.value, OPENTOFU.described());
        sink.report(
            Diagnostic::error("Unsupported OpenTofu version")
                .at(&required.span)
                .detail(format!("This module asks for {wanted}, and Terrane stands in for OpenTofu {ours}."))
                .hint("Widen the constraint if the module works with one of those."),
        );
    }
}

fn check_terraform(required: &Spanned<Constraints>, environment: &Environment) -> Result<(), Diagnostic> {
    let wanted = &required.value;
    // Before the `language` block, this was how a module asked for a release of OpenTofu.
    if is_for_opentofu(required.span.source().name()) && OPENTOFU.has_one_that_meets(wanted) {
        return Ok(());
    }
    let refusal = Diagnostic::error("Unsupported Terraform Core version").at(&required.span);
    match pinned_version(environment).map_err(|error| error.at(&required.span))? {
        Some(pinned) if wanted.allows(&pinned) => Ok(()),
        Some(pinned) => Err(refusal
            .detail(format!("This module asks for {wanted}, and {PIN} is {pinned}."))
            .hint(format!("Change or unset {PIN}, or widen the constraint."))),
        None if TERRAFORM.has_one_that_meets(wanted) => Ok(()),
        None => Err(refusal
            .detail(format!(
                "This module asks for {wanted}, and Terrane stands in for Terraform {}.",
                TERRAFORM.described()
            ))
            .hint(format!("If your team pins an older release, set {PIN} to it. Otherwise widen the constraint."))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_constraint_passes_if_any_covered_release_meets_it() {
        assert_eq!(TERRAFORM.first().to_string(), terrane_model::TERRAFORM_VERSION);
        for (written, is_met) in [
            ("1.15.5", true),
            ("1.15.4", false),
            ("~> 1.15.8", true),
            (">= 1.16, < 1.17", true),
            ("1.17.2", true),
            ("> 1.17.0, != 1.17.1", true),
            (">= 1.18", false),
            ("< 1.15.5", false),
            ("> 1.16.0, < 1.16.1", false),
        ] {
            assert_eq!(
                TERRAFORM.has_one_that_meets(&Constraints::parse_for_module(written).unwrap()),
                is_met,
                "{written}"
            );
        }
    }
}
