//! `terrane graph`

use clap::{Args, ValueEnum};
use terrane_diagnostic::{Diagnostic, Reported};
use terrane_operation::dependency_graph;
use terrane_render::text;

use crate::app::App;
use crate::exit::Exit;
use crate::flags::VariableFlags;
use crate::ui::Format;

/// Print the dependencies between resources, for Graphviz or Mermaid
#[derive(Args)]
#[command(after_help = "terrane graph | dot -Tsvg > graph.svg")]
pub struct Graph {
    /// The language to print: dot, the default, or mermaid
    #[arg(long, value_name = "NAME", default_value = "dot")]
    format: Language,
    #[command(flatten)]
    variables: VariableFlags,
    #[arg(long = "type", hide = true)]
    kind: Option<String>,
    #[arg(long, hide = true)]
    plan: Option<String>,
    /// Terraform's graph of resources takes no notice of this, or of the next, either.
    #[arg(long = "draw-cycles", hide = true)]
    _draw_cycles: bool,
    #[arg(long = "module-depth", hide = true)]
    _module_depth: Option<i64>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Language {
    Dot,
    Mermaid,
}

impl Graph {
    pub fn run(self, app: &App) -> Result<Exit, Reported> {
        app.ui.set_format(Format::Data);
        if self.kind.is_some() {
            return Err(app.fail(unsupported("-type")));
        }
        if self.plan.is_some() {
            return Err(app.fail(unsupported("-plan")));
        }
        let graph = dependency_graph(&app.invocation(&self.variables), app.quiet_controls())?;
        app.checkpoint()?;
        app.ui.print(&match self.format {
            Language::Dot => text::graph(&graph),
            Language::Mermaid => text::mermaid(&graph),
        });
        Ok(Exit::Success)
    }
}

fn unsupported(flag: &str) -> Diagnostic {
    Diagnostic::error(format!("Terrane does not support graph {flag}"))
        .detail("It draws the steps inside Terraform's engine, and Terrane's differ.")
        .hint("Leave it out for the graph of resources.")
}
