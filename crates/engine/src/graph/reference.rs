//! One reference: the node that it names, and whether it may stand where it does.

use std::fmt::Display;

use rustc_hash::FxHashMap;
use terrane_config::{Module, Repetition, Resource};
use terrane_diagnostic::{Diagnostic, Guesses, closest};
use terrane_eval::{Reference, Subject};
use terrane_model::{InstanceKey, Mode, Name, ResourceName};

use super::node::{ModuleId, ModuleIndex, NodeId, NodeKind};
use super::structure::Graph;
use super::traversal::check_attributes;

/// Where an expression stands, which decides what it can see apart from its module's names.
#[derive(Clone, Copy)]
pub struct Site {
    pub module: ModuleId,
    pub sees_count: bool,
    pub sees_each: bool,
    pub sees_actions: bool,
    pub sees_caller: bool,
    pub self_reference: SelfReference,
    pub is_depends_on: bool,
    pub is_prevent_destroy: bool,
}

/// How an expression may refer to the thing that it is part of.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SelfReference {
    Refused,
    ByName,
    ByNameOrSelf,
}

impl Site {
    pub fn plain(module: ModuleId) -> Site {
        Site {
            module,
            sees_count: false,
            sees_each: false,
            sees_actions: false,
            sees_caller: false,
            self_reference: SelfReference::Refused,
            is_depends_on: false,
            is_prevent_destroy: false,
        }
    }

    pub fn repeated(module: ModuleId, repetition: &Repetition) -> Site {
        Site {
            sees_count: matches!(repetition, Repetition::Count(_)),
            sees_each: matches!(repetition, Repetition::ForEach(_)),
            ..Site::plain(module)
        }
    }
}

/// The node that a reference of `user` names. Some things have none, such as `path.module`.
pub fn resolve(
    graph: &Graph,
    user: NodeId,
    site: &Site,
    reference: &Reference,
    guesses: &Guesses,
) -> Result<Option<NodeId>, Diagnostic> {
    if site.is_depends_on && !reference.rest().is_empty() {
        return Err(Diagnostic::error("Invalid depends_on reference")
            .detail("`depends_on` takes whole objects, not their attributes.")
            .hint(format!("Write {}.", reference.subject)));
    }
    let index = &graph.modules[site.module];
    match &reference.subject {
        Subject::Variable(name) => Ok(Some(look_up(&index.variables, "input variable", "var.", name, guesses)?)),
        Subject::Local(name) => Ok(Some(look_up(&index.locals, "local value", "local.", name, guesses)?)),
        Subject::Module { name, key, output } => {
            let child = &graph.modules[look_up(&index.children, "module", "module.", name, guesses)?];
            Ok(Some(node_in_call(child, child.named_output(key, output.as_ref()))))
        }
        Subject::Resource { resource, .. } if resource.mode == Mode::Action && !site.sees_actions => {
            Err(misplaced(reference, "in the `actions` of an `action_trigger`"))
        }
        Subject::Resource { resource, key } => {
            let config = index
                .config
                .resources
                .get(resource)
                .ok_or_else(|| undeclared_resource(resource, index.config, guesses))?;
            check_key(config, key, reference)?;
            resolve_resource(graph, user, site.module, config, reference)
        }
        Subject::CountIndex | Subject::EachKey | Subject::EachValue if site.is_prevent_destroy => {
            Err(Diagnostic::error("Invalid reference in prevent_destroy")
                .detail(format!("An instance that is no longer declared has no {}.", reference.subject))
                .hint("Use a value that holds for the whole block, such as a variable."))
        }
        Subject::CountIndex if !site.sees_count => Err(misplaced(reference, "in a block that sets `count`")),
        Subject::EachKey | Subject::EachValue if !site.sees_each => {
            Err(misplaced(reference, "in a block that sets `for_each`"))
        }
        Subject::Caller if !site.sees_caller => Err(misplaced(reference, "in the `config` of an action")),
        Subject::SelfObject => match graph.block_at(user) {
            Some(block) if site.self_reference == SelfReference::ByNameOrSelf => {
                check_attributes(block, reference)?;
                Ok(None)
            }
            _ => Err(misplaced(reference, "in a provisioner, a connection or a postcondition")),
        },
        _ => Ok(None),
    }
}

fn look_up<T: Copy>(
    known: &FxHashMap<&str, T>,
    noun: &str,
    prefix: &str,
    name: &str,
    guesses: &Guesses,
) -> Result<T, Diagnostic> {
    known.get(name).copied().ok_or_else(|| undeclared(noun, prefix, name, guesses.make(|| closest(name, known.keys()))))
}

/// A reference that names no output waits for the whole module.
fn node_in_call(child: &ModuleIndex, output: Option<&Name>) -> NodeId {
    match output {
        // An output that does not exist is an error only when it is evaluated, since `try` may catch that.
        Some(output) => child.outputs.get(&**output).copied().unwrap_or(child.start),
        None => child.end,
    }
}

fn resolve_resource(
    graph: &Graph,
    user: NodeId,
    module: ModuleId,
    config: &Resource,
    reference: &Reference,
) -> Result<Option<NodeId>, Diagnostic> {
    let block = graph.block_named(module, &config.name);
    if let Some(check) = &config.check {
        let is_used_by_its_check = matches!(&graph.nodes[user].kind, NodeKind::Check(own) if own.name == *check);
        let is_used_by_itself = block.is_some_and(|block| block.node == user);
        if !is_used_by_its_check && !is_used_by_itself {
            return Err(Diagnostic::error("Reference to a data source inside a check")
                .detail(format!("{} belongs to check.{check}, and can be used only there.", config.name))
                .hint("Move the data block out of the check."));
        }
    }
    // A declared block that the graph lacks has been reported already.
    let Some(block) = block else { return Ok(None) };
    check_attributes(block, reference)?;
    Ok(Some(block.node))
}

fn check_key(config: &Resource, key: &InstanceKey, reference: &Reference) -> Result<(), Diagnostic> {
    let name = &config.name;
    let (argument, example) = match (&config.repetition, key.is_none()) {
        (Repetition::Count(_), true) => ("count", "0"),
        (Repetition::ForEach(_), true) => ("for_each", "\"KEY\""),
        (Repetition::Single | Repetition::Enabled(_), false) => {
            return Err(Diagnostic::error("Unexpected resource instance key")
                .detail(format!("{name} has neither `count` nor `for_each`, so it has no instances to choose from."))
                .hint("Remove the brackets."));
        }
        _ => return Ok(()),
    };
    let Some(step) = reference.rest().first() else { return Ok(()) };
    Err(Diagnostic::error("Missing resource instance key")
        .detail(format!("{name} has `{argument}`, so its attributes belong to its instances."))
        .hint(format!("Choose one, as in {name}[{example}]{step}, or use a `for` expression for all of them.")))
}

fn undeclared(noun: &str, prefix: &str, name: &str, similar: Option<impl Display>) -> Diagnostic {
    let hint = match similar {
        Some(similar) => format!("Did you mean {prefix}{similar}?"),
        None => format!("Declare the {noun} in this module: names in other modules cannot be seen from here."),
    };
    Diagnostic::error(format!("Reference to undeclared {noun}"))
        .detail(format!("This module has no {prefix}{name}."))
        .hint(hint)
}

fn undeclared_resource(name: &ResourceName, module: &Module, guesses: &Guesses) -> Diagnostic {
    let written = name.to_string();
    let guess = || {
        let is_in_another_mode = |other: &&ResourceName| other.type_name == name.type_name && other.name == name.name;
        match module.resources.keys().find(is_in_another_mode) {
            Some(other) => Some(other.to_string()),
            None => closest(&written, module.resources.keys().map(ToString::to_string)),
        }
    };
    let similar = guesses.make(guess);
    let error = undeclared(name.mode.noun(), "", &written, similar.as_ref());
    if name.mode == Mode::List && similar.is_none() {
        return error.hint("Lists are declared in the root module's query files, and only a query can refer to them.");
    }
    error
}

fn misplaced(reference: &Reference, place: &str) -> Diagnostic {
    Diagnostic::error(format!("{} is not available here", reference.subject))
        .detail(format!("It has a value only {place}."))
        .hint("Refer to a variable, a local or a resource instead.")
}
