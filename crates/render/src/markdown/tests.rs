//! What a comment holds, and what it gives up to fit.

use terrane_model::OutputChange;
use terrane_value::{Marks, Type, Value};

use super::comment::MOST_BYTES;
use super::*;

#[test]
fn users_text_stays_inside_its_fence_and_secrets_stay_out() {
    let after = Value::tuple([Value::from("a\n```\n</details>"), Value::from("hunter2").with_marks(Marks::SENSITIVE)]);
    let before = Value::null(Type::Dynamic);
    let outputs = vec![OutputChange { name: "o".into(), action: Action::Create, before, after, sensitive: false }];
    let page = plan(&Plan { outputs, ..Plan::default() }, &Schemas::new(), Some(&Review::default())).unwrap();
    assert!(page.starts_with("### Plan: 0 to add, 0 to change, 0 to destroy.\n"), "{page}");
    assert!(page.contains("\n````text\n") && page.ends_with("\n````\n\n</details>\n"), "{page}");
    assert!(!page.contains("hunter2"), "{page}");
}

#[test]
fn a_comment_always_fits_and_drops_what_matters_least() {
    use Topic::*;
    let line = &format!("{}\n", "x".repeat(99));
    let (ticks, wide) = (&"`".repeat(30_000), &"語\n".repeat(30_000));
    let everything = [Errors, Losses, Warnings, Roots, OtherChanges, Notes, FurtherPlaces, DiffsOfLosses, Diffs];
    for (given, expected) in [
        (vec![(Losses, 10, line), (Diffs, 640, line)], None),
        (vec![(Losses, 10, line), (Diffs, 1000, line)], Some("367 of 1000 other diffs.")),
        (
            vec![(Losses, 600, line), (OtherChanges, 60, line), (Diffs, 1, line)],
            Some("17 of 60 other changes, 1 of 1 other diff."),
        ),
        (vec![(Losses, 9000, line), (Warnings, 3, line)], Some(": 8360 of 9000 destroyed or replaced objects.")),
        (vec![(Losses, 3, line), (Errors, 9000, line), (Warnings, 1, line)], Some(": 8361 of 9000 errors.")),
        (vec![(Diffs, 2, wide)], Some("the ends of the longest parts.")),
        (everything.map(|topic| (topic, 2, ticks)).into(), Some("2 of 2 other diffs.")),
        (everything.map(|topic| (topic, 2000, line)).into(), Some("2000 of 2000 other diffs.")),
    ] {
        let mut comment = Comment::new("### Plan\n".into());
        for (topic, count, piece) in given {
            (0..count).for_each(|_| comment.add(topic, piece.clone()));
        }
        let text = comment.fitted();
        let dropped = text.lines().find(|line| line.starts_with("**Left out"));
        assert!(text.len() <= MOST_BYTES, "{}", text.len());
        assert_eq!(dropped.is_some(), expected.is_some(), "{dropped:?}");
        assert!(dropped.unwrap_or_default().contains(expected.unwrap_or_default()), "{dropped:?}");
    }
}
