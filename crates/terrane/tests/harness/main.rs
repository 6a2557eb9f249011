//! Plays each file under `tests/scenarios` with the real binary, and compares what happens with the transcript at the
//! end of the file. `CONTRIBUTING.md` describes the format.

#![expect(clippy::disallowed_methods, reason = "the harness is no run: it reads its own process, and raises no limit")]

mod emulation;
mod lab;
mod mask;
mod play;
mod scenario;
mod transcript;

use std::path::Path;

use emulation::{EMULATED, Emulated};
use libtest_mimic::{Arguments, Failed, Trial};
use scenario::Scenario;

fn main() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/scenarios");
    let files = walkdir::WalkDir::new(&root).sort_by_file_name().into_iter().map(|entry| entry.unwrap().into_path());
    let mut trials = Vec::new();
    for path in files.filter(|path| path.extension().is_some_and(|extension| extension == "txt")) {
        let name = path.strip_prefix(&root).unwrap().with_extension("").display().to_string();
        let scenario = Scenario::read(&path);
        if let Ok(scenario) = &scenario {
            if scenario.only_on.is_some() && scenario.only_on != *EMULATED {
                continue;
            }
            if let Some((_, reason)) = scenario.not_on.iter().find(|(system, _)| Some(*system) == *EMULATED) {
                eprintln!("left out: {name}: {reason}");
                continue;
            }
        }
        let needs_lab = scenario.as_ref().is_ok_and(|it| !it.needs.is_empty());
        trials.push(Trial::test(name, move || check(&scenario?, &path)).with_ignored_flag(needs_lab));
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

fn check(scenario: &Scenario, path: &Path) -> Result<(), Failed> {
    let transcript = play::play(scenario)?;
    // A transcript is that of the system on which it was written.
    let is_at_home = scenario.only_on == *EMULATED;
    let comparable = |text: &str| match *EMULATED {
        Some(Emulated::Windows) if !is_at_home => emulation::without_windows_wording(text),
        _ => text.to_owned(),
    };
    let (expected, got) = (comparable(&scenario.transcript), comparable(&transcript));
    if got == expected {
        return Ok(());
    }
    if is_at_home && std::env::var_os("ACCEPT").is_some() {
        return Ok(std::fs::write(path, scenario.with_transcript(&transcript))?);
    }
    let difference = similar::TextDiff::from_lines(&expected, &got);
    let difference = difference.unified_diff().header("expected", "got").to_string();
    Err(format!("{difference}\nIf that is right, run the same command with ACCEPT=1.").into())
}
