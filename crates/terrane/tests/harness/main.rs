//! Plays each file under `tests/scenarios` with the real binary, and compares what happens with the transcript at the
//! end of the file. `CONTRIBUTING.md` describes the format.

#![expect(clippy::disallowed_methods, reason = "the harness is no run: it reads its own process, and raises no limit")]

mod lab;
mod mask;
mod play;
mod scenario;
mod transcript;

use std::path::Path;

use libtest_mimic::{Arguments, Failed, Trial};
use scenario::Scenario;

fn main() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/scenarios");
    let files = walkdir::WalkDir::new(&root).sort_by_file_name().into_iter().map(|entry| entry.unwrap().into_path());
    let trials = files.filter(|path| path.extension().is_some_and(|extension| extension == "txt")).map(|path| {
        let name = path.strip_prefix(&root).unwrap().with_extension("").display().to_string();
        let scenario = Scenario::read(&path);
        let needs_lab = scenario.as_ref().is_ok_and(|it| !it.needs.is_empty());
        Trial::test(name, move || check(&scenario?, &path)).with_ignored_flag(needs_lab)
    });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit();
}

fn check(scenario: &Scenario, path: &Path) -> Result<(), Failed> {
    let transcript = play::play(scenario)?;
    if transcript == scenario.transcript {
        return Ok(());
    }
    if std::env::var_os("ACCEPT").is_some() {
        return Ok(std::fs::write(path, scenario.with_transcript(&transcript))?);
    }
    let difference = similar::TextDiff::from_lines(&scenario.transcript, &transcript);
    let difference = difference.unified_diff().header("expected", "got").to_string();
    Err(format!("{difference}\nIf that is right, run the same command with ACCEPT=1.").into())
}
