//! Has Valgrind's Callgrind count instructions, and reads its counts.

use std::collections::BTreeMap;
use std::path::Path;

use libtest_mimic::Failed;

/// The instructions that each function has executed itself.
pub type Steps = BTreeMap<String, u64>;

pub fn options(counts: &Path) -> Vec<String> {
    vec![
        "--quiet".into(),
        "--tool=callgrind".into(),
        // A function has one name, in full, however deeply it calls itself.
        "--compress-strings=no".into(),
        "--separate-recs=1".into(),
        "--compress-pos=no".into(),
        format!("--callgrind-out-file={}", counts.display()),
    ]
}

/// After `fn=NAME`, each line has a line number and a count. The one after `calls=` counts the callee's work.
pub fn read(counts: &Path) -> Result<Steps, Failed> {
    let text = std::fs::read_to_string(counts)?;
    let mut lines = text.lines();
    let mut steps = Steps::new();
    let mut function = "";
    while let Some(line) = lines.next() {
        if let Some(name) = line.strip_prefix("fn=") {
            function = name;
        } else if line.starts_with("calls=") {
            lines.next();
        } else if let Some((place, count)) = line.split_once(' ')
            && place.parse::<u64>().is_ok()
        {
            *steps.entry(function.to_owned()).or_default() += count.parse::<u64>()?;
        }
    }
    if !steps.keys().any(|function| function.starts_with("terrane")) {
        return Err("No function of ours was counted. The binary needs its symbols.".into());
    }
    Ok(steps)
}
