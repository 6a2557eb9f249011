//! Makes the edges: which expressions each kind of node has, and what each may see.

use terrane_config::{Condition, ImportId, ProviderKey, Provisioner, Resource, Variable, When};
use terrane_diagnostic::{Diagnostic, Guesses, Sink};
use terrane_eval::{Names, Reference, References, Subject, body_references, references};
use terrane_model::{InstanceKey, Mode};
use terrane_provider::Provisioners;
use terrane_syntax::Expression;

use super::block::{Block, Declaration, ModuleImport};
use super::node::{ModuleId, NodeId, NodeKind, ProviderNode, Wait};
use super::reference::{SelfReference, Site, resolve};
use super::structure::Graph;

/// References of one node that see the same names.
struct Uses {
    site: Site,
    references: References,
}

pub fn link(graph: &mut Graph, provisioners: &dyn Provisioners, sink: &Sink) {
    let guesses = Guesses::default();
    for node in graph.nodes.ids() {
        connect_data_of_check(graph, node);
        let mut named = Vec::new();
        for Uses { site, references } in uses_of(graph, node, provisioners) {
            sink.report_all(references.mistakes);
            for reference in &references.named {
                note_caller(graph, node, reference);
                match connect(graph, node, &site, reference, &guesses) {
                    Ok(Some(target)) if site.is_depends_on || names_managed(reference) => named.push(target),
                    Ok(_) => {}
                    Err(error) => sink.report(error.or_at(&reference.span)),
                }
            }
        }
        note_waits(graph, node, named);
    }
}

fn note_caller(graph: &mut Graph, node: NodeId, reference: &Reference) {
    if reference.subject == Subject::Caller
        && let NodeKind::Block(block) = graph.nodes[node].kind
    {
        graph.blocks[block].caller_uses.push(reference.clone());
    }
}

/// A check waits for its own data source, whether or not an assertion refers to that.
fn connect_data_of_check(graph: &mut Graph, node: NodeId) {
    if let NodeKind::Check(check) = graph.nodes[node].kind
        && let Some(name) = &check.data
        && let Some(data) = graph.block_named(graph.nodes[node].module, name)
    {
        let data = data.node;
        graph.nodes.connect(data, node);
    }
}

/// Makes `node` wait for what the reference names. Gives that, if it is another node.
fn connect(
    graph: &mut Graph,
    node: NodeId,
    site: &Site,
    reference: &Reference,
    guesses: &Guesses,
) -> Result<Option<NodeId>, Diagnostic> {
    let Some(target) = resolve(graph, node, site, reference, guesses)? else { return Ok(None) };
    let key = match &reference.subject {
        Subject::Resource { key, .. } => key.clone(),
        _ => InstanceKey::None,
    };
    if target != node {
        graph.nodes.connect_with(target, node, Wait { place: Some(reference.span.clone()), key });
        return Ok(Some(target));
    }
    if site.self_reference == SelfReference::Refused {
        return Err(refers_to_itself(reference));
    }
    if let NodeKind::Block(block) = graph.nodes[node].kind {
        graph.blocks[block].siblings.push(key);
    }
    Ok(None)
}

/// Keeps what the wait set of a data source is made from.
fn note_waits(graph: &mut Graph, node: NodeId, mut named: Vec<NodeId>) {
    match graph.nodes[node].kind {
        NodeKind::Block(block) => graph.blocks[block].waits_for = named,
        NodeKind::ModuleStart => {
            let module = &mut graph.modules[graph.nodes[node].module];
            if let Some(caller) = module.caller {
                // Only `depends_on`, whose references come first, holds back the data sources inside.
                named.truncate(caller.call.depends_on.len());
                module.waits_for = named;
            }
        }
        _ => {}
    }
}

fn uses_of(graph: &Graph, node: NodeId, provisioners: &dyn Provisioners) -> Vec<Uses> {
    let module = graph.nodes[node].module;
    let here = Site::plain(module);
    match &graph.nodes[node].kind {
        NodeKind::ModuleStart => call_uses(graph, module),
        NodeKind::ModuleEnd => Vec::new(),
        NodeKind::Variable(variable) => variable_uses(graph, module, variable),
        NodeKind::Local(local) => vec![Uses::of(here, [&local.value])],
        NodeKind::Output(output) => vec![
            Uses::of_depends_on(module, &output.depends_on),
            Uses::of(here, expressions_of(&output.preconditions).chain([&output.value])),
        ],
        NodeKind::Check(check) => vec![Uses::of(here, expressions_of(&check.assertions))],
        NodeKind::Provider(provider) => provider_uses(module, provider),
        NodeKind::Block(block) => block_uses(graph, &graph.blocks[*block], provisioners),
        NodeKind::Triggers(block) => trigger_uses(module, &graph.blocks[*block]),
    }
}

impl Uses {
    fn of<'e>(site: Site, expressions: impl IntoIterator<Item = &'e Expression>) -> Uses {
        let mut uses = Uses { site, references: References::default() };
        uses.add(expressions);
        uses
    }

    fn of_depends_on(module: ModuleId, listed: &[Reference]) -> Uses {
        Uses {
            site: Site { is_depends_on: true, ..Site::plain(module) },
            references: References { named: listed.to_vec(), ..References::default() },
        }
    }

    fn add<'e>(&mut self, expressions: impl IntoIterator<Item = &'e Expression>) {
        for expression in expressions {
            self.references.add(expression, Names::Module);
        }
    }
}

fn call_uses(graph: &Graph, module: ModuleId) -> Vec<Uses> {
    let Some(caller) = graph.modules[module].caller else { return Vec::new() };
    vec![
        Uses::of_depends_on(caller.module, &caller.call.depends_on),
        Uses::of(Site::plain(caller.module), caller.call.repetition.expression()),
    ]
}

fn variable_uses(graph: &Graph, module: ModuleId, variable: &Variable) -> Vec<Uses> {
    let mut uses = Vec::new();
    if let Some(caller) = graph.modules[module].caller
        && let Some(argument) = caller.call.arguments.get(&variable.name)
    {
        uses.push(Uses::of(Site::repeated(caller.module, &caller.call.repetition), [&argument.value]));
    }
    let site = Site { self_reference: SelfReference::ByName, ..Site::plain(module) };
    uses.push(Uses::of(site, expressions_of(&variable.validations)));
    uses
}

fn provider_uses(module: ModuleId, provider: &ProviderNode) -> Vec<Uses> {
    let Some(config) = provider.config else { return Vec::new() };
    let inside = Site { sees_each: config.for_each.is_some(), ..Site::plain(module) };
    vec![
        Uses::of(Site::plain(module), &config.for_each),
        Uses { site: inside, references: body_references(&config.body, &provider.schema.block) },
    ]
}

fn block_uses(graph: &Graph, block: &Block, provisioners: &dyn Provisioners) -> Vec<Uses> {
    let mut uses: Vec<_> = block.imports.iter().flat_map(import_uses).collect();
    let Declaration::Declared(config) = block.declaration else { return uses };
    let module = graph.nodes[block.node].module;
    let inside = Site { sees_caller: block.mode() == Mode::Action, ..Site::repeated(module, &config.repetition) };

    let mut body = Uses { site: inside, references: body_references(&config.body, &block.schema.block) };
    body.add(expressions_of(block.preconditions()));
    body.add(config.lifecycle().replace_triggered_by.iter().map(|trigger| &trigger.expression));

    let with_self = Site { self_reference: SelfReference::ByNameOrSelf, ..inside };
    let mut afterwards = Uses::of(with_self, expressions_of(block.postconditions()));
    for provisioner in &config.provisioners {
        add_provisioner(&mut afterwards.references, config, provisioner, provisioners);
    }

    uses.push(Uses::of_depends_on(module, &config.depends_on));
    uses.push(Uses::of(Site::plain(module), config.repetition.expression()));
    // As in Terraform, these see neither `count` nor `each`.
    uses.push(Uses::of(Site::plain(module), config.list().include_resource.iter().chain(&config.list().limit)));
    uses.push(Uses::of(Site { is_prevent_destroy: true, ..Site::plain(module) }, block.computed_protection()));
    uses.push(body);
    uses.push(afterwards);
    if let Some(key) = &block.provider_key {
        uses.extend(provider_key_uses(graph, config, key));
    }
    uses
}

/// An unknown provisioner is reported by validation. One for destroy can see nothing that has a node.
fn add_provisioner(found: &mut References, resource: &Resource, provisioner: &Provisioner, known: &dyn Provisioners) {
    if let Ok(runner) = known.get(&provisioner.kind.value) {
        found.add_body(&provisioner.body, runner.schema(), Names::Module);
    }
    if provisioner.when == When::Create
        && let Some(shared) = &resource.connection
    {
        found.add_body(&shared.body, known.connection_schema(), Names::Module);
    }
    if let Some(own) = &provisioner.connection {
        found.add_body(&own.body, known.connection_schema(), Names::Module);
    }
}

/// The key sees the `count` or `each` of what it is written in: the block itself, or a call above it.
fn provider_key_uses(graph: &Graph, config: &Resource, key: &ProviderKey) -> Option<Uses> {
    let module = graph.module_id(&key.module)?;
    let call = key.call.as_ref().and_then(|call| graph.modules[module].config.calls.get(call));
    let repetition = match call {
        Some(call) => &call.repetition,
        None => &config.repetition,
    };
    Some(Uses { site: Site::repeated(module, repetition), references: references(&key.expression) })
}

fn import_uses(&ModuleImport { module, import }: &ModuleImport) -> [Uses; 2] {
    let (ImportId::Id(id) | ImportId::Identity(id)) = &import.id;
    let outside = Site::plain(module);
    let inside = Site { sees_each: import.for_each.is_some(), ..outside };
    [Uses::of(outside, &import.for_each), Uses::of(inside, import.to.keys().chain([id]))]
}

fn trigger_uses(module: ModuleId, block: &Block) -> Vec<Uses> {
    let Declaration::Declared(config) = block.declaration else { return Vec::new() };
    let site = Site { sees_actions: true, ..Site::repeated(module, &config.repetition) };
    let mut uses = Uses { site, references: References::default() };
    for trigger in block.triggers() {
        uses.add(&trigger.condition);
        uses.add(trigger.actions.iter().map(|action| &action.expression));
    }
    vec![uses]
}

fn expressions_of(conditions: &[Condition]) -> impl Iterator<Item = &Expression> {
    conditions.iter().flat_map(|condition| [&condition.condition, &condition.error_message])
}

fn names_managed(reference: &Reference) -> bool {
    matches!(&reference.subject, Subject::Resource { resource, .. } if resource.mode == Mode::Managed)
}

fn refers_to_itself(reference: &Reference) -> Diagnostic {
    Diagnostic::error("Self-referential block")
        .detail(format!(
            "{} cannot be used in its own definition, even by another of its instances.",
            reference.subject
        ))
        .hint("Split it in two, or move the shared value into a local.")
}
