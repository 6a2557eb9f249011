//! A plan's errors, warnings and notes, each said once with all the places where it holds.

use std::collections::HashMap;

use serde::Serialize;
use terrane_model::{Level, Message};

use super::in_root;

#[derive(Serialize)]
pub struct Remark {
    pub level: Level,
    pub title: String,
    /// The root and the object of its first place. It may be empty.
    pub about: String,
    /// Each is a few whole lines.
    pub places: Vec<String>,
    pub prose: String,
}

pub fn of<'m>(messages: impl Iterator<Item = &'m Message>) -> Vec<Remark> {
    let (mut remarks, mut positions) = (Vec::new(), HashMap::new());
    for Message { level, title, root, address, place, prose } in messages {
        let position = *positions.entry((level, title, prose)).or_insert(remarks.len());
        if position == remarks.len() {
            let about = in_root(root.as_deref(), address.as_deref().unwrap_or_default());
            remarks.push(Remark { level: *level, title: title.clone(), about, places: vec![], prose: prose.clone() });
        }
        match root {
            Some(root) => remarks[position].places.push(format!("  in root {root}\n{place}")),
            None if place.is_empty() => {}
            None => remarks[position].places.push(place.clone()),
        }
    }
    remarks.sort_by_key(|remark| remark.level);
    remarks
}
