//! Which element of one sequence is shown against which of another.

use std::collections::{HashMap, HashSet, VecDeque};
use std::hash::Hash;

use terrane_value::Value;

use crate::json::writer::Json;

/// Positions before and after.
pub type Link = (Option<usize>, Option<usize>);

/// Past this, the table that breaks ties as Terraform does costs too much.
const TABLE_CELLS: usize = 16 << 20;

pub fn values(before: &[Value], after: &[Value], editable: impl Fn(&Value) -> bool) -> Vec<Link> {
    if before.is_empty() || after.is_empty() {
        return unrelated(before.len(), after.len());
    }
    let [old, new] = [before, after].map(|values| values.iter().map(Json::to_text).collect::<Vec<_>>());
    sequence(&old, &new, |from, to| editable(&before[from]) && editable(&after[to]))
}

/// Equal elements are linked. What is left of the old ones comes before what is left of the new.
pub fn set(before: &[Value], after: &[Value]) -> Vec<Link> {
    if before.is_empty() || after.is_empty() {
        return unrelated(before.len(), after.len());
    }
    let mut unclaimed: HashMap<String, VecDeque<usize>> = HashMap::new();
    for (to, value) in after.iter().enumerate().filter(|(_, value)| !value.is_unknown()) {
        unclaimed.entry(value.to_text()).or_default().push_back(to);
    }
    let claim = |(from, value): (usize, &Value)| {
        (Some(from), unclaimed.get_mut(&value.to_text()).and_then(VecDeque::pop_front))
    };
    let mut links: Vec<Link> = before.iter().enumerate().map(claim).collect();
    let mut claimed = vec![false; after.len()];
    for to in links.iter().filter_map(|link| link.1) {
        claimed[to] = true;
    }
    links.extend((0..after.len()).filter(|to| !claimed[*to]).map(|to| (None, Some(to))));
    links
}

fn unrelated(before: usize, after: usize) -> Vec<Link> {
    (0..before).map(|from| (Some(from), None)).chain((0..after).map(|to| (None, Some(to)))).collect()
}

/// Sequences of one length are read side by side, unless every old item is still there. Any others are aligned on
/// what they have in common.
pub fn sequence<T: Eq + Hash>(before: &[T], after: &[T], editable: impl Fn(usize, usize) -> bool) -> Vec<Link> {
    let mut numbers = HashMap::new();
    let [old, new] = [before, after].map(|items| {
        let number = |item| {
            let next = numbers.len();
            *numbers.entry(item).or_insert(next)
        };
        items.iter().map(number).collect::<Vec<usize>>()
    });
    if old.len() == new.len() && !are_all_kept(&old, &new) {
        return (0..old.len()).map(|at| (Some(at), Some(at))).collect();
    }
    let (mut links, mut from, mut to) = (Vec::new(), 0, 0);
    for anchor in common(&old, &new).into_iter().map(Some).chain([None]) {
        let is_loose = |items: &[usize], at: usize| items.get(at).is_some_and(|item| Some(*item) != anchor);
        while is_loose(&old, from) {
            let edited = is_loose(&new, to) && editable(from, to);
            links.push((Some(from), edited.then_some(to)));
            (from, to) = (from + 1, to + usize::from(edited));
        }
        while is_loose(&new, to) {
            links.push((None, Some(to)));
            to += 1;
        }
        links.extend(anchor.map(|_| (Some(from), Some(to))));
        (from, to) = (from + 1, to + 1);
    }
    links
}

fn are_all_kept(old: &[usize], new: &[usize]) -> bool {
    let new: HashSet<&usize> = new.iter().collect();
    old.iter().all(|item| new.contains(item))
}

/// A longest common subsequence.
fn common(old: &[usize], new: &[usize]) -> Vec<usize> {
    let head = old.iter().zip(new).take_while(|(a, b)| a == b).count();
    let tail = old[head..].iter().rev().zip(new[head..].iter().rev()).take_while(|(a, b)| a == b).count();
    let (from, to) = (&old[head..old.len() - tail], &new[head..new.len() - tail]);
    let middle = if from.len().saturating_mul(to.len()) <= TABLE_CELLS {
        common_by_table(from, to)
    } else {
        common_quickly(from, to)
    };
    [&old[..head], &middle, &old[old.len() - tail..]].concat()
}

fn common_by_table(old: &[usize], new: &[usize]) -> Vec<usize> {
    let width = old.len() + 1;
    // The shorter side has at most 4,096 items.
    let mut lengths = vec![0u16; width * (new.len() + 1)];
    for (row, b) in new.iter().enumerate() {
        for (column, a) in old.iter().enumerate() {
            let cell = (row + 1) * width + column + 1;
            lengths[cell] =
                if a == b { lengths[cell - width - 1] + 1 } else { lengths[cell - 1].max(lengths[cell - width]) };
        }
    }
    let (mut found, mut column, mut row) = (Vec::new(), old.len(), new.len());
    while column > 0 && row > 0 {
        let cell = row * width + column;
        if old[column - 1] == new[row - 1] {
            found.push(old[column - 1]);
            (column, row) = (column - 1, row - 1);
        } else if lengths[cell - 1] > lengths[cell - width] {
            column -= 1;
        } else {
            row -= 1;
        }
    }
    found.reverse();
    found
}

fn common_quickly(old: &[usize], new: &[usize]) -> Vec<usize> {
    let operations = similar::capture_diff_slices(similar::Algorithm::Myers, old, new);
    let kept = operations.iter().filter(|operation| operation.tag() == similar::DiffTag::Equal);
    kept.flat_map(|operation| &old[operation.old_range()]).copied().collect()
}
