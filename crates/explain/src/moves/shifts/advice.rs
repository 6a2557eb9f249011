//! Writes the commands that undo a shift. `moved` blocks cannot do it while the old index still exists.

use terrane_config::Config;
use terrane_diagnostic::{Diagnostic, counted, shell_word};

use super::alignment::{Effect, Pattern, Shift};
use super::counted_block::CountedBlock;
use crate::wording::listed;

/// A longer run of moves is written as a loop.
const MOST_COMMANDS: usize = 8;

struct IndexMove {
    from: u64,
    to: u64,
}

/// The blocks have one pattern. The first with an object to save gives the advice its title and its place.
pub fn advice(config: &Config, group: &[(&CountedBlock, &Shift)]) -> Option<Diagnostic> {
    let (first, shift) = group.iter().min_by_key(|(_, shift)| shift.effect.saves.is_empty())?;
    let subject = match group.len() - 1 {
        0 => first.to_string(),
        others => format!("{first} and of {}", counted(others, "other block")),
    };
    let indexes = shift.pattern.departed();
    let departed = group.iter().flat_map(|(block, shift)| {
        indexes.iter().map(move |index| match shift.labels.get(index) {
            Some(label) => format!("{block}[{index}] ({label})"),
            None => format!("{block}[{index}]"),
        })
    });
    let moves = moves(&shift.pattern);
    let commands: Vec<_> = group.iter().flat_map(|(block, _)| commands(block, &moves)).collect();
    let effects: Vec<_> = group.iter().map(|(_, shift)| &shift.effect).collect();
    let advice = Diagnostic::advice(format!("An item left the middle of {subject}, and the rest have shifted"))
        .detail(format!(
            "With `count`, each later instance takes the next one's arguments, so this plan changes objects that \
             could stay. What really left is:\n{}",
            listed(departed)
        ))
        .hint(format!(
            "To destroy only that, run these commands, and plan again:\n  {}\n{}\
             With `for_each`, instances have names, and nothing shifts.",
            commands.join("\n  "),
            reservations(&effects)
        ));
    Some(match first.count(config) {
        Some(count) => advice.at(count.span()),
        None => advice,
    })
}

/// What the next plan would still do, in whole lines.
fn reservations(effects: &[&Effect]) -> String {
    let mut text = String::new();
    if effects.iter().any(|effect| effect.updates) {
        text += "Some of the moved objects will then be updated in place.\n";
    }
    if effects.iter().any(|effect| !effect.still_replaces.is_empty()) {
        let replaced = listed(effects.iter().flat_map(|effect| &effect.still_replaces));
        text += &format!("These will be replaced all the same:\n{replaced}\n");
    }
    if effects.iter().any(|effect| !effect.disturbs.is_empty()) {
        let disturbed = listed(effects.iter().flat_map(|effect| &effect.disturbs));
        text += &format!("These refer to an index whose object moves, and would then be replaced:\n{disturbed}\n");
    }
    text
}

/// The moves that undo a shift, in an order in which each finds its destination free.
fn moves(pattern: &Pattern) -> Vec<IndexMove> {
    let mut moves = Vec::new();
    // What has left goes beyond the end, where a plan destroys it, unless it is there already.
    let in_the_way = pattern.departed().into_iter().filter(|index| *index < pattern.sources.len() as u64);
    for (from, to) in in_the_way.zip(pattern.stored_count..) {
        moves.push(IndexMove { from, to });
    }
    for (&from, to) in pattern.sources.iter().zip(0..) {
        if from != to {
            moves.push(IndexMove { from, to });
        }
    }
    moves
}

fn commands(block: &CountedBlock, moves: &[IndexMove]) -> Vec<String> {
    let mut commands = Vec::new();
    // A run moves consecutive indexes by one distance.
    for run in moves.chunk_by(|one, next| one.from + 1 == next.from && one.to + 1 == next.to) {
        match run {
            [first, .., last] if run.len() > MOST_COMMANDS => commands.push(shell_loop(block, first, last)),
            _ => commands.extend(run.iter().map(|index_move| command(block, index_move))),
        }
    }
    commands
}

fn command(block: &CountedBlock, index_move: &IndexMove) -> String {
    let from = shell_word(format_args!("{block}[{}]", index_move.from));
    let to = shell_word(format_args!("{block}[{}]", index_move.to));
    format!("terrane state mv {from} {to}")
}

fn shell_loop(block: &CountedBlock, first: &IndexMove, last: &IndexMove) -> String {
    let name = shell_word(block);
    let distance = first.to as i64 - first.from as i64;
    let command = format!("terrane state mv {name}\"[$i]\" {name}\"[$((i{distance:+}))]\"");
    format!("for i in $(seq {} {}); do {command} || break; done", first.from, last.from)
}
