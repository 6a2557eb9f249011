//! The question before an apply.

use terrane_diagnostic::Diagnostic;
use terrane_model::PlanMode;

use crate::ui::Ui;

/// `place` is empty, or says where as in ` in 3 roots`.
pub fn ask_for_approval(ui: &Ui, auto_approve: bool, mode: PlanMode, place: &str) -> Result<bool, Diagnostic> {
    if auto_approve {
        ui.text(|| "\n".into());
        return Ok(true);
    }
    ui.show_held();
    ui.print("\n");
    let (question, explanation) = approval_question(mode, place);
    let Some(answer) = ui.ask(&question, explanation) else {
        return Err(Diagnostic::error("The plan was not approved")
            .detail("No answer came, so nothing was changed.")
            .hint("Where nobody can answer, add -auto-approve or apply a saved plan."));
    };
    Ok(answer == "yes")
}

/// Wrappers wait for these very words.
fn approval_question(mode: PlanMode, place: &str) -> (String, &'static str) {
    match mode {
        PlanMode::Normal => (
            format!("Do you want to perform these actions{place}?"),
            "Terraform will perform the actions described above.\nOnly 'yes' will be accepted to approve.",
        ),
        PlanMode::Destroy => (
            format!("Do you really want to destroy all resources{place}?"),
            "Terraform will destroy all your managed infrastructure, as shown above.\n\
             There is no undo. Only 'yes' will be accepted to confirm.",
        ),
        PlanMode::RefreshOnly => (
            format!("Would you like to update the Terraform state{place} to reflect these detected changes?"),
            "Terraform will write these changes to the state without modifying any real infrastructure.\n\
             There is no undo. Only 'yes' will be accepted to confirm.",
        ),
    }
}
