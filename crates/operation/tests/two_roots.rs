//! Two roots run at once in one process, and neither sees the other's folder, variables or state.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value as Json, json};
use terrane_config::{InputArgument, Variable};
use terrane_diagnostic::{Diagnostic, Errors, Reported, Sink};
use terrane_engine::{Overall, Parallelism};
use terrane_environment::Environment;
use terrane_install::InstallOptions;
use terrane_model::{Message, Plan, PlanOptions};
use terrane_operation::{
    Access, BackendRequest, Controls, InitOperator, InitRequest, InitStep, Invocation, Locking, Milestone, Operator,
    Project, Rounds, Setup, apply, init,
};
use terrane_plugin::SchemaCatalog;
use terrane_provider::Cancellation;
use terrane_store::{BackendChange, LockTerms, Questions};

const NAMES: [&str; 2] = ["east", "west"];

/// Each provisioner waits for the other's mark, so neither apply can end before both are under way.
const MAIN: &str = r#"
variable "from_flag" {}
variable "from_file" {}
variable "from_environment" {}

resource "terraform_data" "meeting" {
  provisioner "local-exec" {
    command = <<-END
      echo "$OWNER" > provisioned.txt
      for attempt in $(seq 1200); do
        [ -e ../east/provisioned.txt ] && [ -e ../west/provisioned.txt ] && exit 0
        sleep 0.05
      done
      exit 1
    END
  }
}

resource "local_file" "copy" {
  filename   = "copy.txt"
  content    = file("original.txt")
  depends_on = [terraform_data.meeting]
}

output "variables" { value = [var.from_flag, var.from_file, var.from_environment] }
output "folders" { value = [path.cwd, abspath(path.root)] }
"#;

/// The program is a child of the plugin, so it tells the plugin's own folder and variables.
const PLUGIN: &str = r#"
data "external" "surroundings" {
  program    = ["sh", "-c", "printf '{\"owner\": \"%s\", \"folder\": \"%s\"}' \"$OWNER\" \"$(pwd -P)\""]
  depends_on = [terraform_data.meeting]
}

output "plugin" { value = data.external.surroundings.result }
"#;

#[test]
fn two_roots_with_built_in_providers_keep_apart() {
    let roots = Roots::new(MAIN, Vec::new());
    roots.apply_both();
    roots.check_both();
}

#[test]
#[ignore = "needs the plugins of scripts/lab"]
fn two_roots_with_plugins_keep_apart() {
    #[expect(clippy::disallowed_methods, reason = "a variable says where the lab is")]
    let lab = std::env::var_os("TERRANE_TEST_LAB").expect("run this under scripts/lab");
    let roots = Roots::new(&format!("{MAIN}{PLUGIN}"), vec![Path::new(&lab).join("env/plugins")]);
    roots.apply_both();
    roots.check_both();
    for name in NAMES {
        assert_eq!(roots.output(name, "plugin"), json!({"owner": name, "folder": roots.folder(name)}));
    }
}

struct Roots {
    top: tempfile::TempDir,
    /// With any of these, `local` is a real plugin too.
    plugin_dirs: Vec<PathBuf>,
    catalog: SchemaCatalog,
}

impl Roots {
    fn new(configuration: &str, plugin_dirs: Vec<PathBuf>) -> Roots {
        let roots = Roots { top: tempfile::tempdir().unwrap(), plugin_dirs, catalog: SchemaCatalog::default() };
        for name in NAMES {
            let folder = roots.folder(name);
            fs::create_dir(&folder).unwrap();
            fs::write(folder.join("main.tf"), configuration).unwrap();
            fs::write(folder.join("terraform.tfvars"), format!("from_file = \"{name} file\"")).unwrap();
            fs::write(folder.join("original.txt"), format!("{name} original")).unwrap();
        }
        roots
    }

    fn folder(&self, name: &str) -> PathBuf {
        terrane_os::fs::canonicalize(self.top.path()).unwrap().join(name)
    }

    fn read(&self, name: &str, file: &str) -> String {
        fs::read_to_string(self.folder(name).join(file)).unwrap()
    }

    fn output(&self, name: &str, output: &str) -> Json {
        let state: Json = serde_json::from_str(&self.read(name, "terraform.tfstate")).unwrap();
        state["outputs"][output]["value"].clone()
    }

    fn apply_both(&self) {
        std::thread::scope(|scope| {
            for name in NAMES {
                scope.spawn(move || {
                    let (result, found) = Sink::collect(|sink| self.init_and_apply(name, sink));
                    assert_eq!(result, Ok(()), "{name}: {found:#?}");
                });
            }
        });
    }

    fn check_both(&self) {
        for name in NAMES {
            let variables = ["flag", "file", "environment"].map(|source| format!("{name} {source}"));
            assert_eq!(self.output(name, "variables"), json!(variables));
            assert_eq!(self.output(name, "folders"), json!([self.folder(name), self.folder(name)]));
            assert_eq!(self.read(name, "provisioned.txt"), format!("{name}\n"));
            assert_eq!(self.read(name, "copy.txt"), format!("{name} original"));
        }
    }

    fn init_and_apply(&self, name: &str, sink: &Sink) -> Result<(), Reported> {
        let environment = &Environment::isolated(&self.folder(name))
            .with_home(self.top.path())
            .with_variable("PATH", "/usr/bin:/bin")
            .with_variable("OWNER", name)
            .with_variable("TF_VAR_from_environment", format!("{name} environment"));
        let variables = &[InputArgument::Assignment(format!("from_flag={name} flag"))];
        let invocation =
            Invocation { environment, catalog: &self.catalog, variables, ignores_remote_version: false, sink };
        init(&invocation, &self.init_request(), &Agreeable)?;

        let cancellation = &Cancellation::default();
        let locking = Locking { terms: LockTerms::default(), cancellation, announce_wait: Box::new(|| {}) };
        let parallelism = &Parallelism::of(Overall::Fixed(4));
        let setup = Setup {
            invocation,
            access: Access { locking: Some(locking), ..Access::default() },
            controls: Controls::new(parallelism, cancellation),
            operator: &Agreeable,
        };
        apply(&setup, &PlanOptions::default(), Rounds::One)?;
        Ok(())
    }

    fn init_request(&self) -> InitRequest<'static> {
        InitRequest {
            from_module: None,
            test_folder: Path::new("tests"),
            installs_modules: true,
            backend: Some(BackendRequest {
                ignores_remote_version: false,
                settings: &[],
                change: BackendChange::Refuse,
                lock: None,
            }),
            options: InstallOptions { plugin_dirs: self.plugin_dirs.clone(), ..InstallOptions::default() },
            report: &|_| {},
        }
    }
}

/// Approves every plan, and has no other answer.
struct Agreeable;

impl Operator for Agreeable {
    fn ask_variable(&self, _: &Variable) -> Option<String> {
        None
    }

    fn messages(&self) -> Vec<Message> {
        Vec::new()
    }

    fn show_plan(&self, _: &Project, _: &Plan) -> Result<(), Errors> {
        Ok(())
    }

    fn approve(&self, _: &Project, _: &Plan) -> Result<bool, Diagnostic> {
        Ok(true)
    }

    fn reach(&self, _: Milestone<'_>) {}
}

impl InitOperator for Agreeable {
    fn announce(&self, _: InitStep<'_>) {}

    fn stage_ended(&self) {}
}

impl Questions for Agreeable {
    fn confirm_copy(&self, _: &str) -> Result<bool, Diagnostic> {
        Ok(false)
    }

    fn ask(&self, _: &str, _: &str) -> Option<String> {
        None
    }

    fn keep_waiting(&self) -> bool {
        false
    }
}
