//! Builds the graph: makes the nodes, has them linked, and puts them in order.

use rustc_hash::FxHashMap;
use terrane_config::{Import, ModuleNode, ResolvedProvider, Resource};
use terrane_diagnostic::{Diagnostic, Errors, OrReport, Reported, Sink, did_you_mean};
use terrane_eval::decode_constant_body;
use terrane_model::schema::ProviderSchema;
use terrane_model::{Mode, ProviderAddress, ResourceBlock, ResourceName, State};
use terrane_value::Value;

use super::block::{Block, Declaration, ModuleImport};
use super::extension::extend_schemas;
use super::link::link;
use super::list::listed_schema;
use super::node::{BlockId, Caller, ModuleId, ModuleIndex, Node, NodeId, NodeKind, ProviderNode, SlotId, Wait};
use super::removed::attach_removed_blocks;
use super::structure::Graph;
use crate::context::Context;
use crate::digraph::HasLoop;
use crate::id::IdVec;

/// Gives a graph only if `sink` has had no error. `state` has had its moves.
pub fn build_graph<'a>(context: &'a Context<'a>, state: &State, sink: &Sink) -> Result<Graph<'a>, Reported> {
    let graph = build_graph_despite_references(context, state, sink)?;
    sink.stop_if_errors()?;
    Ok(graph)
}

/// A wrong reference only costs the graph an edge, so it can still be searched for further mistakes.
pub fn build_graph_despite_references<'a>(
    context: &'a Context<'a>,
    state: &State,
    sink: &Sink,
) -> Result<Graph<'a>, Reported> {
    let builder = Builder { context, sink, graph: Graph::default(), providers: FxHashMap::default() };
    let mut graph = builder.add_nodes(state);
    attach_removed_blocks(&mut graph, context.config);
    extend_schemas(&mut graph, state);
    // A graph that lacks a node is of no use, but its wrong references and its loops are still worth reporting.
    let has_every_node = sink.stop_if_errors();
    link(&mut graph, context.provisioners, sink);
    match graph.nodes.order() {
        Ok(order) => graph.order = order,
        Err(HasLoop) => {
            let error = graph.nodes.cycle_error(|node| Some(graph.name(node).to_string()), |wait| wait.place.as_ref());
            return Err(sink.fail(error));
        }
    }
    has_every_node?;
    Ok(graph)
}

struct Builder<'a, 's> {
    context: &'a Context<'a>,
    sink: &'s Sink,
    graph: Graph<'a>,
    providers: FxHashMap<ProviderAddress, NodeId>,
}

impl<'a> Builder<'a, '_> {
    /// A block with a mistake is reported and left out.
    fn add_nodes(mut self, state: &State) -> Graph<'a> {
        let config = self.context.config;
        for module in config.nodes() {
            self.add_module(module);
        }
        for module in self.graph.modules.ids() {
            for resource in self.graph.modules[module].config.resources.values() {
                _ = self.add_declared(module, resource);
            }
        }
        for (address, resource) in &state.resources {
            // Data sources that are gone need no provider, and so no node.
            if address.resource.mode == Mode::Managed && config.resource(&address.block()).is_none() {
                _ = self
                    .add_orphan(address.block(), ResolvedProvider { address: resource.provider.clone(), key: None });
            }
        }
        for module in self.graph.modules.ids() {
            for import in &self.graph.modules[module].config.imports {
                _ = self.add_import(module, import);
            }
        }
        self.graph
    }

    /// Adds a node that has a slot in its module, and waits for the module's start.
    fn add_inside(&mut self, module: ModuleId, kind: NodeKind<'a>) -> NodeId {
        // A provider runs only for the blocks that use it, and a check holds nothing back.
        let stands_apart = match kind {
            NodeKind::Block(block) => self.graph.blocks[block].enclosing_check().is_some(),
            NodeKind::Provider(_) | NodeKind::Check(_) => true,
            _ => false,
        };
        let index = &mut self.graph.modules[module];
        let slot = index.slots.push(self.graph.nodes.next_id());
        let node = self.graph.nodes.add(Node { module, slot, kind });
        self.graph.nodes.connect(index.start, node);
        if module != ModuleId::ROOT && !stands_apart {
            self.graph.nodes.connect(node, index.end);
        }
        node
    }

    fn add_module(&mut self, module: &'a ModuleNode) {
        let id = self.add_module_index(module);
        let config = &*module.module;
        for (name, variable) in &config.variables {
            let node = self.add_inside(id, NodeKind::Variable(variable));
            self.graph.modules[id].variables.insert(name, node);
        }
        for (name, local) in &config.locals {
            let node = self.add_inside(id, NodeKind::Local(local));
            self.graph.modules[id].locals.insert(name, node);
        }
        for (name, output) in &config.outputs {
            let node = self.add_inside(id, NodeKind::Output(output));
            self.graph.modules[id].outputs.insert(name, node);
        }
        for check in config.checks.values() {
            self.add_inside(id, NodeKind::Check(check));
        }
    }

    /// Adds a module's start and end, between those of its caller.
    fn add_module_index(&mut self, module: &'a ModuleNode) -> ModuleId {
        let id = self.graph.modules.next_id();
        let start = self.graph.nodes.add(Node { module: id, slot: SlotId::UNUSED, kind: NodeKind::ModuleStart });
        let end = self.graph.nodes.add(Node { module: id, slot: SlotId::UNUSED, kind: NodeKind::ModuleEnd });
        self.graph.nodes.connect(start, end);
        let caller = self.caller_of(module);
        if let Some(caller) = caller {
            let parent = &mut self.graph.modules[caller.module];
            parent.children.insert(&caller.call.name, id);
            self.graph.nodes.connect(parent.start, start);
            self.graph.nodes.connect(end, parent.end);
        }
        self.graph.modules.push(ModuleIndex {
            path: &module.path,
            config: &module.module,
            caller,
            start,
            end,
            slots: IdVec::default(),
            variables: FxHashMap::default(),
            locals: FxHashMap::default(),
            outputs: FxHashMap::default(),
            resources: FxHashMap::default(),
            children: FxHashMap::default(),
            waits_for: Vec::new(),
        })
    }

    fn caller_of(&self, module: &ModuleNode) -> Option<Caller<'a>> {
        let (parent, _) = module.path.parent()?;
        Some(Caller { module: self.graph.module_id(&parent)?, call: self.context.config.call(&module.path)? })
    }

    fn add_declared(&mut self, module: ModuleId, resource: &'a Resource) -> Result<(), Reported> {
        let path = self.graph.modules[module].path;
        let provider = self.context.config.resolve_provider(path, &resource.provider);
        let provider = provider.map_err(|error| self.sink.fail(error.or_at(&resource.span)))?;
        let address = ResourceBlock { module: path.clone(), resource: resource.name.clone() };
        let block = self
            .add_block(address, Declaration::Declared(resource), provider)
            .map_err(|errors| self.sink.fail(errors.map(|error| error.or_at(&resource.type_span))))?;
        let node = self.add_inside(module, NodeKind::Block(block));
        let wait = Wait { place: resource.provider.span.clone(), ..Wait::default() };
        self.graph.nodes.connect_with(self.graph.blocks[block].provider_node, node, wait);
        self.graph.modules[module].resources.insert(&resource.name, block);
        if !resource.lifecycle().action_triggers.is_empty() {
            let triggers = self.add_inside(module, NodeKind::Triggers(block));
            self.graph.nodes.connect(node, triggers);
        }
        Ok(())
    }

    /// Gives the block that is there already, if there is one.
    fn add_orphan(&mut self, address: ResourceBlock, provider: ResolvedProvider) -> Result<BlockId, Reported> {
        let key = (address.clone(), provider.address.clone());
        if let Some(block) = self.graph.orphans.get(&key) {
            return Ok(*block);
        }
        let block = self.add_block(address, Declaration::Orphan { removed: None }, provider).or_report(self.sink)?;
        let node = Node { module: ModuleId::ROOT, slot: SlotId::UNUSED, kind: NodeKind::Block(block) };
        let node = self.graph.nodes.add(node);
        self.graph.nodes.connect(self.graph.blocks[block].provider_node, node);
        self.graph.orphans.insert(key, block);
        Ok(block)
    }

    fn add_import(&mut self, module: ModuleId, import: &'a Import) -> Result<(), Reported> {
        let config = self.context.config;
        let address = import.to.block_from(self.graph.modules[module].path);
        let block = if config.resource(&address).is_some() {
            // A declared block that the graph lacks has been reported already.
            let Some(block) = self.graph.declared_block(&address) else { return Ok(()) };
            block.id
        } else if !address.module.is_root() {
            // Configuration is generated only for the root module. Validation refuses this import.
            return Ok(());
        } else {
            let provider = config.resolve_provider(self.graph.root().path, &import.provider).or_report(self.sink)?;
            self.add_orphan(address, provider)?
        };
        self.graph.blocks[block].imports.push(ModuleImport { module, import });
        Ok(())
    }

    /// Adds a block and its provider. The block's own node must be the next that the caller adds.
    fn add_block(
        &mut self,
        address: ResourceBlock,
        declaration: Declaration<'a>,
        provider: ResolvedProvider,
    ) -> Result<BlockId, Errors> {
        let schemas = self.context.providers.schema(&provider.address.source)?;
        let Some(schema) = schemas.resource(address.resource.mode, &address.resource.type_name) else {
            return Err(unknown_type(&address, &provider.address, &*schemas).into());
        };
        let listed_schema = listed_schema(&address.resource, &*schemas)?;
        let provider_node = self.add_provider(&address, &provider.address, &*schemas)?;
        let provider_meta = self.provider_meta(&address, &provider.address, &*schemas)?;
        Ok(self.graph.blocks.push(Block {
            id: self.graph.blocks.next_id(),
            node: self.graph.nodes.next_id(),
            address,
            declaration,
            schema,
            listed_schema,
            capabilities: schemas.capabilities(),
            provider: provider.address,
            provider_node,
            provider_key: provider.key,
            provider_meta,
            imports: Vec::new(),
            caller_uses: Vec::new(),
            waits_for: Vec::new(),
            siblings: Vec::new(),
        }))
    }

    fn provider_meta(
        &self,
        block: &ResourceBlock,
        provider: &ProviderAddress,
        schemas: &dyn ProviderSchema,
    ) -> Result<Option<Value>, Errors> {
        let Some(module) = self.context.config.module(&block.module) else { return Ok(None) };
        let Some(meta) = module.provider_meta.values().find(|meta| meta.source == provider.source) else {
            return Ok(None);
        };
        let Some(schema) = schemas.provider_meta() else {
            let error = Diagnostic::error(format!("Provider {} takes no provider_meta", provider.source.short()));
            return Err(error.at(&meta.span).hint("Remove this block.").into());
        };
        Ok(Some(decode_constant_body(&meta.body, &schema.block)?))
    }

    /// Gives the node that is there already, if there is one.
    fn add_provider(
        &mut self,
        user: &ResourceBlock,
        address: &ProviderAddress,
        schemas: &dyn ProviderSchema,
    ) -> Result<NodeId, Diagnostic> {
        if let Some(node) = self.providers.get(address) {
            return Ok(*node);
        }
        let config = self.context.config.provider_config(address);
        // Only the root's default configurations exist without a block.
        let is_implied = address.module.is_root() && address.alias.is_none();
        let module = match self.graph.module_id(&address.module) {
            Some(module) if config.is_some() || is_implied => module,
            _ => return Err(provider_gone(user, address)),
        };
        let provider = ProviderNode { address: address.clone(), config, schema: schemas.provider() };
        let node = self.add_inside(module, NodeKind::Provider(Box::new(provider)));
        self.providers.insert(address.clone(), node);
        Ok(node)
    }
}

fn unknown_type(block: &ResourceBlock, provider: &ProviderAddress, schemas: &dyn ProviderSchema) -> Diagnostic {
    let ResourceName { mode, type_name, .. } = &block.resource;
    let modes = [Mode::Managed, Mode::Data, Mode::Ephemeral];
    let hint = match modes.into_iter().find(|other| schemas.resource(*other, type_name).is_some()) {
        Some(_) if *mode == Mode::List => {
            "Not every type can be listed. `terrane providers schema -json` has those that can.".into()
        }
        Some(other) => format!("It is a {} type: write `{} {type_name:?}`.", other.noun(), other.keyword()),
        None => did_you_mean(type_name, schemas.type_names(*mode))
            .unwrap_or_else(|| "Check the name, and that this version of the provider has it.".into()),
    };
    let noun = mode.noun();
    Diagnostic::error(format!("Invalid {noun} type"))
        .detail(format!("Provider {} has no {noun} type {type_name:?}, which {block} needs.", provider.source.short()))
        .hint(hint)
}

fn provider_gone(block: &ResourceBlock, provider: &ProviderAddress) -> Diagnostic {
    Diagnostic::error("Provider configuration not present")
        .detail(format!(
            "{block} is in the state, and was made with {provider}, which is no longer in the configuration."
        ))
        .hint("Put that provider block back until an apply has destroyed its objects, then remove it.")
}
