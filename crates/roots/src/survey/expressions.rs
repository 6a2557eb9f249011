//! Every expression that a module's files hold, for questions that need no schema.

use std::collections::BTreeSet;

use terrane_config::{Module, Repetition};
use terrane_diagnostic::Sink;
use terrane_eval::{Subject, references};
use terrane_model::{Name, ResourceName};
use terrane_syntax::{Body, Expression, parse_file};
use terrane_value::PathStep;

/// A block at the top of a file. A JSON file is one block, since only a schema could take it apart.
pub struct Written {
    /// Whether a provider gets its arguments.
    pub is_for_provider: bool,
    pub repetition: Repetition,
    pub expressions: Vec<Expression>,
}

pub fn written_blocks(module: &Module) -> Vec<Written> {
    let mut blocks = Vec::new();
    for source in &module.sources {
        let file = parse_file(source, &Sink::ignoring());
        let Some(content) = file.native() else {
            blocks.push(written(&file, true));
            continue;
        };
        for block in &content.blocks {
            let is_for_provider =
                ["resource", "data", "ephemeral", "action", "provider"].contains(&&*block.type_name.value);
            blocks.push(written(&block.body, is_for_provider));
        }
    }
    blocks
}

fn written(body: &Body, is_for_provider: bool) -> Written {
    let argument = |name| body.native()?.expression(name).cloned();
    let repetition = argument("count").map(Repetition::Count).or(argument("for_each").map(Repetition::ForEach));
    let mut expressions = Vec::new();
    gather(body, &mut expressions);
    Written { is_for_provider, repetition: repetition.unwrap_or_default(), expressions }
}

fn gather(body: &Body, expressions: &mut Vec<Expression>) {
    let Some(content) = body.native() else {
        return expressions.extend(body.attributes(&Sink::ignoring()).into_iter().map(|attribute| attribute.value));
    };
    expressions.extend(content.attributes.iter().map(|attribute| attribute.value.clone()));
    for block in &content.blocks {
        gather(&block.body, expressions);
    }
}

/// The outputs that a module takes from one of its remote states. It is `None` if that may be any of them.
pub fn outputs_used(module: &Module, remote_state: &ResourceName) -> Option<BTreeSet<Name>> {
    let mut used = BTreeSet::new();
    for expression in written_blocks(module).into_iter().flat_map(|block| block.expressions) {
        for reference in references(&expression).named {
            if !matches!(&reference.subject, Subject::Resource { resource, .. } if resource == remote_state) {
                continue;
            }
            let [_outputs, name, ..] = reference.rest() else { return None };
            used.insert(PathStep::from(name).name()?.into());
        }
    }
    Some(used)
}

#[cfg(test)]
mod tests {
    use terrane_diagnostic::Source;

    use super::*;

    #[test]
    fn an_output_is_used_if_it_is_named_or_may_be() {
        for (file, text, expected) in [
            ("a.tf", r#"locals { a = [STATE.outputs.x.y, STATE[0].outputs["z"]] }"#, Some("x z")),
            ("a.tf", "resource \"t\" \"r\" {\n dynamic \"b\" { for_each = STATE.outputs.x }\n}", Some("x")),
            ("a.tf", "locals { a = data.terraform_remote_state.other.outputs }", Some("")),
            ("a.tf", "locals { a = STATE.outputs }", None),
            ("a.tf", "locals { a = STATE.outputs[var.name] }", None),
            ("a.tf", "locals { a = STATE[var.key].outputs.x }", None),
            ("a.tf.json", r#"{"locals": {"a": "${STATE.outputs.x}"}}"#, Some("x")),
        ] {
            let source = Source::new(file, text.replace("STATE", "data.terraform_remote_state.s"));
            let module = Module::from_sources(".".into(), vec![source], &Sink::ignoring());
            let used = outputs_used(&module, &"data.terraform_remote_state.s".parse().unwrap());
            assert_eq!(used.map(|names| Vec::from_iter(names).join(" ")).as_deref(), expected, "{text}");
        }
    }
}
