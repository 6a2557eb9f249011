//! `terrane completion`

use clap::{Args, ValueEnum};
use terrane_diagnostic::Reported;

use crate::app::App;
use crate::exit::Exit;

/// Print the lines that turn on completion in a shell
#[derive(Args)]
#[command(after_help = "terrane completion bash >> ~/.bashrc
                        terrane completion fish > ~/.config/fish/completions/terrane.fish")]
pub struct Completion {
    /// bash, zsh or fish
    shell: Shell,
}

#[derive(Clone, Copy, ValueEnum)]
enum Shell {
    Bash,
    Zsh,
    Fish,
}

impl Completion {
    pub fn run(self, app: &App) -> Result<Exit, Reported> {
        let bash = "complete -o default -C terrane terrane";
        match self.shell {
            Shell::Bash => app.ui.line(bash),
            Shell::Zsh => app.ui.line(format_args!("autoload -U +X bashcompinit && bashcompinit\n{bash}")),
            Shell::Fish => app.ui.line("complete -c terrane -a '(env COMP_LINE=(commandline -cp) terrane)'"),
        }
        Ok(Exit::Success)
    }
}
