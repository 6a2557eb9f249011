//! Loads small folders. A line that ends in `# TEXT` must get a diagnostic that contains TEXT, and no other may.

mod inputs;
mod mistakes;
mod tree;

use std::path::Path;

use tempfile::TempDir;
use terrane_config::{Config, GivenValues, InputArgument, Inputs, LocalModules, Module, StaticValues};
use terrane_diagnostic::{Diagnostic, Sink};
use terrane_environment::Environment;

struct Loaded {
    config: Config,
    inputs: Inputs,
    diagnostics: Vec<Diagnostic>,
    folder: TempDir,
}

/// Files are introduced by `-- NAME --`; what comes before the first is `main.tf`.
fn files(text: &str) -> Vec<(&str, &str)> {
    let mut parts = text.split("\n-- ");
    let main = parts.next().map(|text| ("main.tf", text));
    main.into_iter().chain(parts.map(|part| part.split_once(" --\n").unwrap())).collect()
}

fn load_with(text: &str, variables: &[(&str, &str)], assignments: &[&str]) -> Loaded {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files(text) {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, format!("{text}\n")).unwrap();
    }
    let argument = |text: &&str| match text.strip_prefix('@') {
        Some(name) => InputArgument::File(folder.path().join(name)),
        None => InputArgument::Assignment(text.to_string()),
    };
    let arguments: Vec<_> = assignments.iter().map(argument).collect();
    let mut environment = Environment::isolated(folder.path());
    for (name, text) in variables {
        environment = environment.with_variable(name, text);
    }

    let ((config, inputs), diagnostics) = Sink::collect(|sink| {
        let root = Module::load(&environment, folder.path(), sink);
        let given = GivenValues::gather(&environment, &root, &arguments, sink);
        given.report_undeclared(&root, sink);
        let inputs = given.inputs_for(&root, sink);
        let values = StaticValues { inputs: &inputs, workspace: "default", environment: &environment };
        (Config::load(root, values, &mut LocalModules, sink), inputs)
    });
    Loaded { config, inputs, diagnostics, folder }
}

fn words(diagnostic: &Diagnostic) -> String {
    let hint = diagnostic.hint.as_deref().unwrap_or_default();
    format!("{:?}: {} {} {hint}", diagnostic.severity, diagnostic.summary, diagnostic.detail)
}

/// Loads the folder, and checks its diagnostics against its comments.
fn check(text: &str) -> Loaded {
    let loaded = load_with(text, &[], &[]);
    let mut unexplained: Vec<&Diagnostic> = loaded.diagnostics.iter().collect();
    for (name, file) in files(text) {
        for (line, expected) in file.lines().zip(1..).filter_map(|(text, line)| Some((line, text.split_once(" # ")?.1)))
        {
            let path = loaded.folder.path().join(name);
            let is_here = |diagnostic: &&Diagnostic| {
                diagnostic
                    .span
                    .as_ref()
                    .is_some_and(|span| Path::new(span.source().name()) == path && span.start().line == line)
            };
            let here: Vec<_> = unexplained.extract_if(.., |it| is_here(it)).map(words).collect();
            assert!(here.iter().any(|words| words.contains(expected)), "{name}:{line} lacks {expected:?}: {here:#?}");
        }
    }
    assert!(unexplained.is_empty(), "{unexplained:#?}");
    assert!(loaded.diagnostics.iter().all(|diagnostic| diagnostic.hint.is_some()), "{:#?}", loaded.diagnostics);
    loaded
}
