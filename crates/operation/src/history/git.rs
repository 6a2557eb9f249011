//! Asks git which commit a folder is at.

use std::time::Duration;

use terrane_environment::Environment;
use terrane_model::history::Revision;
use terrane_os::child;

/// The run holds the lock meanwhile, and a very large tree can take git many seconds.
const PATIENCE: Duration = Duration::from_secs(2);

/// It is absent without git, outside a repository, and before the first commit.
pub fn revision(environment: &Environment) -> Option<Revision> {
    if environment.repository_top().is_none() && environment.setting("GIT_DIR").is_none() {
        return None;
    }
    let ask = |arguments: &[&str]| {
        let mut git = child::command(environment, "git");
        // It must neither write the index nor start a daemon.
        git.args(["--no-optional-locks", "-c", "core.fsmonitor=false"]).args(arguments);
        child::quiet_answer(git, PATIENCE)
    };
    let commit = ask(&["rev-parse", "--verify", "HEAD"])?.trim().to_owned();
    let dirty = ask(&["status", "--porcelain", "--untracked-files=no"]).map(|changes| !changes.is_empty());
    Some(Revision { commit, dirty })
}
