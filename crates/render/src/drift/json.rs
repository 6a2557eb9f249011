//! `drift -json`

use serde::Serialize;
use serde_json::value::RawValue;
use terrane_explain::drift::{Difference, Drift, Drifted, NextApply, Noise};
use terrane_model::Fate;
use terrane_value::Value;

use super::Survey;
use super::lines::place;
use crate::json::writer::Json;

#[derive(Serialize)]
struct Document<'a> {
    format_version: &'a str,
    drifted: bool,
    complete: bool,
    checked: usize,
    noise: Noise,
    #[serde(flatten)]
    contents: Contents<'a>,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Contents<'a> {
    Objects(Vec<Object>),
    Roots(Vec<Root<'a>>),
}

#[derive(Serialize)]
struct Root<'a> {
    name: &'a str,
    status: &'a str,
    checked: usize,
    noise: Noise,
    objects: Vec<Object>,
}

#[derive(Serialize)]
struct Object {
    address: String,
    found: &'static str,
    next_apply: NextApply,
    differences: Vec<Described>,
}

#[derive(Serialize)]
struct Described {
    path: String,
    kind: &'static str,
    sensitive: bool,
    before: Option<Box<RawValue>>,
    after: Option<Box<RawValue>>,
    next_apply: NextApply,
    planned: Option<Box<RawValue>>,
}

pub fn json(survey: &Survey) -> String {
    let document = Document {
        format_version: "1.0",
        drifted: survey.has_drift(),
        complete: survey.is_complete(),
        checked: survey.checked().iter().map(|drift| drift.checked).sum(),
        noise: survey.noise(),
        contents: match survey {
            Survey::One(drift) => Contents::Objects(drift.objects.iter().map(object).collect()),
            Survey::Many(roots) => Contents::Roots(roots.iter().map(|(name, fate)| root(name, fate)).collect()),
        },
    };
    serde_json::to_string(&document).expect("drift has only plain members") + "\n"
}

fn root<'a>(name: &'a str, fate: &Fate<Drift>) -> Root<'a> {
    let status = match fate {
        Fate::Done(Drift { is_partial: true, .. }) | Fate::Failed | Fate::NotStarted => "failed",
        Fate::Done(drift) if drift.objects.is_empty() => "unchanged",
        Fate::Done(_) => "drifted",
        Fate::Waiting(_) => "waiting",
        Fate::HeldBack(_) => "held_back",
    };
    let nothing = Drift::default();
    let Drift { objects, noise, checked, .. } = fate.done().unwrap_or(&nothing);
    Root { name, status, checked: *checked, noise: *noise, objects: objects.iter().map(object).collect() }
}

fn object(object: &Drifted) -> Object {
    Object {
        address: object.address.to_string(),
        found: if object.is_deleted { "deleted" } else { "changed" },
        next_apply: object.next_apply,
        differences: object.differences.iter().map(described).collect(),
    }
}

fn described(difference: &Difference) -> Described {
    let Difference { path, before, after, next_apply, planned } = difference;
    let shown =
        |value: &Option<Value>| RawValue::from_string(value.as_ref().filter(|it| !it.has_marks())?.to_text()).ok();
    Described {
        path: place(path),
        kind: match (before, after) {
            (None, _) => "added",
            (_, None) => "removed",
            _ => "changed",
        },
        sensitive: before.iter().chain(after).any(Value::has_marks),
        before: shown(before),
        after: shown(after),
        next_apply: *next_apply,
        planned: shown(planned),
    }
}
