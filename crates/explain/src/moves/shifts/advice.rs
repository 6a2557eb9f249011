//! Writes the commands that undo a shift. `moved` blocks cannot do it while the old index still exists.

use terrane_config::Config;
use terrane_diagnostic::{Diagnostic, shell_word};

use super::alignment::Shift;
use super::counted_block::CountedBlock;
use crate::wording::listed;

/// A longer run of moves is written as a loop.
const MOST_COMMANDS: usize = 8;

struct IndexMove {
    from: u64,
    to: u64,
}

pub fn advice(config: &Config, block: &CountedBlock, shift: &Shift) -> Diagnostic {
    let departed = shift.departed().into_iter().map(|index| match shift.labels.get(&index) {
        Some(label) => format!("{block}[{index}] ({label})"),
        None => format!("{block}[{index}]"),
    });
    let advice = Diagnostic::advice(format!("An item left the middle of {block}, and the rest have shifted"))
        .detail(format!(
            "With `count`, each later instance takes the next one's arguments, so this plan changes objects that \
             could stay as they are. What really left is:\n{}",
            listed(departed)
        ))
        .hint(format!(
            "To destroy only that, run these commands, and plan again:\n  {}\n\
             With `for_each`, instances have names, and nothing shifts.",
            commands(block, &moves(shift)).join("\n  ")
        ));
    match block.count(config) {
        Some(count) => advice.at(count.span()),
        None => advice,
    }
}

/// The moves that undo a shift, in an order in which each finds its destination free.
fn moves(shift: &Shift) -> Vec<IndexMove> {
    let mut moves = Vec::new();
    // What has left goes beyond the end, where a plan destroys it, unless it is there already.
    let in_the_way = shift.departed().into_iter().filter(|index| *index < shift.sources.len() as u64);
    for (from, to) in in_the_way.zip(shift.stored_count..) {
        moves.push(IndexMove { from, to });
    }
    for (&from, to) in shift.sources.iter().zip(0..) {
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
