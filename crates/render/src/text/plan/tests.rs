//! The headings and summaries of a printed plan.

use terrane_model::{DeposedKey, Importing, PlanOptions, ProviderAddress, ProviderSource, Reason, ReplaceOrder};
use terrane_value::json;

use super::*;

const REPLACE: Action = Action::Replace(ReplaceOrder::DeleteFirst);

fn change(address: &str, action: Action, reason: Option<Reason>) -> ResourceChange {
    ResourceChange {
        address: address.parse().unwrap(),
        moved_from: None,
        deposed: None,
        provider: ProviderAddress::root_default(ProviderSource::implied("t")),
        action,
        reason,
        before: json::decode_implied(r#"{"id":"x","size":1}"#).unwrap(),
        after: json::decode_implied(r#"{"id":"x","size":2}"#).unwrap(),
        before_identity: None,
        after_identity: None,
        replace_paths: Vec::new(),
        private: Vec::new(),
        importing: None,
    }
}

#[test]
fn a_heading_gives_the_action_and_its_reason() {
    let moved = |action| ResourceChange { moved_from: "t.old".parse().ok(), ..change("t.a", action, None) };
    let importing = Some(Importing { requested: "i-1".into(), generated_config: None });
    for (given, expected) in [
        (change("t.a", REPLACE, Some(Reason::ReplaceByRequest)), "  # t.a will be replaced, as requested\n"),
        (
            change("t.a[\"k\"]", Action::Delete, Some(Reason::DeleteBecauseEachKey)),
            "  # t.a[\"k\"] will be destroyed\n  # (because key [\"k\"] is not in for_each map)\n",
        ),
        (
            ResourceChange { deposed: Some(DeposedKey(1)), ..change("t.a", Action::Delete, None) },
            "  # t.a (deposed object 00000001) will be destroyed\n  # (left over from a partially-failed replacement of \
             this instance)\n",
        ),
        (moved(Action::NoOp), "  # t.old has moved to t.a\n"),
        (moved(Action::Update), "  # t.a will be updated in-place\n  # (moved from t.old)\n"),
        (
            ResourceChange { importing, ..change("t.a", REPLACE, None) },
            "  # t.a must be replaced\n  # (imported from \"i-1\")\n  # Warning: this will destroy the imported resource\n",
        ),
    ] {
        let mut heading = String::new();
        write_heading(&mut heading, &given, Cause::Plan, Style::PLAIN);
        assert_eq!(heading, expected);
    }
}

#[test]
fn a_summary_puts_losses_first_and_gives_their_causes() {
    let changes = vec![
        change("t.a", Action::Create, None),
        change("t.b", Action::Update, None),
        change("t.c", Action::NoOp, None),
        ResourceChange {
            replace_paths: vec![Path::new().attribute("tags").index("key")],
            ..change("t.d", REPLACE, None)
        },
        change("module.m.t.e[2]", Action::Delete, Some(Reason::DeleteBecauseCountIndex)),
    ];
    let expected = "
Destroy in module.m:
  - module.m.t.e[2]  (because index [2] is out of range for count)

Replace:
-/+ t.d  (forced by tags)

Update:
  ~ t.b  (changes size)

Create:
  + t.a

Plan: 2 to add, 1 to change, 2 to destroy.
";
    assert_eq!(summary(&Plan { changes, ..Plan::default() }, Style::PLAIN), expected);
}

#[test]
fn a_refresh_only_plan_counts_its_drift() {
    let options = PlanOptions { mode: PlanMode::RefreshOnly, ..PlanOptions::default() };
    let moved = ResourceChange { moved_from: "t.old".parse().ok(), ..change("t.c", Action::NoOp, None) };
    let (before, after) = (Value::from("a"), Value::from("b"));
    let output = OutputChange { name: "o".into(), action: Action::Update, before, after, sensitive: false };
    for (drift, outputs, expected) in [
        (
            vec![change("t.a", Action::Update, None), change("t.b", Action::Delete, None)],
            vec![],
            "1 changed and 1 deleted outside of Terraform.",
        ),
        (vec![moved], vec![output], "0 changed and 0 deleted outside of Terraform, 1 to move, 1 output to update."),
    ] {
        let printed = summary(&Plan { options: options.clone(), drift, outputs, ..Plan::default() }, Style::PLAIN);
        assert!(printed.ends_with(&format!("\nRefresh only: {expected}\n")), "{printed}");
    }
}
