//! Makes the nodes.

use std::sync::OnceLock;

use petgraph::algo::toposort;
use petgraph::graph::DiGraph;
use rustc_hash::FxHashMap;
use terrane_config::{Import, ModuleNode, Removed, RemovedTarget, ResolvedProvider, Resource};
use terrane_diagnostic::{Diagnostic, did_you_mean};
use terrane_eval::decode_constant_body;
use terrane_model::schema::ProviderSchema;
use terrane_model::{Mode, ProviderAddress, ResourceBlock, ResourceName, State};
use terrane_value::Value;

use super::{Block, Graph, Kind, ModuleId, ModuleIndex, Node, NodeId, Provider, ROOT, cycle_error};
use crate::Context;
use crate::found::Diagnostics;

impl<'a> Graph<'a> {
    /// Gives a graph only if there is no error. `state` has had its moves.
    pub fn build(context: &'a Context<'a>, state: &State, diagnostics: &mut Diagnostics) -> Option<Graph<'a>> {
        Graph::build_despite_references(context, state, diagnostics).filter(|_| !diagnostics.has_errors())
    }

    /// A wrong reference only costs the graph an edge, so it can still be searched for further mistakes.
    pub fn build_despite_references(
        context: &'a Context<'a>,
        state: &State,
        diagnostics: &mut Diagnostics,
    ) -> Option<Graph<'a>> {
        let graph = Graph {
            nodes: DiGraph::new(),
            modules: Vec::new(),
            order: Vec::new(),
            providers: FxHashMap::default(),
            unconfigured: FxHashMap::default(),
            keys: FxHashMap::default(),
            still_declared: Diagnostics::new(),
            dependencies: OnceLock::new(),
        };
        let mut builder = Builder { context, graph, diagnostics };
        context.config.nodes().for_each(|module| builder.add_module(module));
        (0..builder.graph.modules.len()).for_each(|module| builder.add_blocks(module));
        builder.add_unconfigured(state);
        builder.add_imports();
        builder.attach_removals();
        let has_every_node = !builder.diagnostics.has_errors();
        builder.link();
        let mut graph = builder.graph;
        match toposort(&graph.nodes, None) {
            Ok(order) => graph.order = order,
            Err(_) => {
                diagnostics.push(cycle_error(&graph.nodes, |node| Some(graph.name(node).to_string()), Option::as_ref));
                return None;
            }
        }
        has_every_node.then_some(graph)
    }
}

pub(super) struct Builder<'a, 'd> {
    pub context: &'a Context<'a>,
    pub graph: Graph<'a>,
    pub diagnostics: &'d mut Diagnostics,
}

impl<'a> Builder<'a, '_> {
    /// Adds a node that lies between its module's start and end.
    fn add(&mut self, module: ModuleId, kind: Kind<'a>) -> NodeId {
        let index = &mut self.graph.modules[module];
        // A provider runs only for the blocks that use it, and a check holds nothing back.
        let stands_apart = match &kind {
            Kind::Block(block) => block.config.is_some_and(|config| config.check.is_some()),
            kind => matches!(kind, Kind::Provider(_) | Kind::Check(_)),
        };
        let node = self.graph.nodes.add_node(Node { module, slot: index.slots, kind });
        index.slots += 1;
        self.graph.nodes.add_edge(index.start, node, None);
        if module != ROOT && !stands_apart {
            self.graph.nodes.add_edge(node, index.end, None);
        }
        node
    }

    fn add_module(&mut self, node: &'a ModuleNode) {
        let (id, config) = (self.graph.modules.len(), &*node.module);
        let [start, end] = [Kind::ModuleStart, Kind::ModuleEnd]
            .map(|kind| self.graph.nodes.add_node(Node { module: id, slot: 0, kind }));
        self.graph.nodes.add_edge(start, end, None);
        let parent = node.path.parent().and_then(|(parent, _)| self.graph.module_id(&parent));
        let caller = parent.zip(self.context.config.call(&node.path));
        if let Some((parent, call)) = caller {
            let parent = &mut self.graph.modules[parent];
            parent.children.insert(&call.name, id);
            self.graph.nodes.add_edge(parent.start, start, None);
            self.graph.nodes.add_edge(end, parent.end, None);
        }
        self.graph.modules.push(ModuleIndex {
            path: &node.path,
            config,
            caller,
            start,
            end,
            slots: 0,
            variables: FxHashMap::default(),
            locals: FxHashMap::default(),
            outputs: FxHashMap::default(),
            resources: FxHashMap::default(),
            children: FxHashMap::default(),
            waits_for: Vec::new(),
        });
        self.graph.modules[id].variables =
            config.variables.iter().map(|(name, it)| (&**name, self.add(id, Kind::Variable(it)))).collect();
        self.graph.modules[id].locals =
            config.locals.iter().map(|(name, it)| (&**name, self.add(id, Kind::Local(it)))).collect();
        self.graph.modules[id].outputs =
            config.outputs.iter().map(|(name, it)| (&**name, self.add(id, Kind::Output(it)))).collect();
        for check in config.checks.values() {
            self.add(id, Kind::Check(check));
        }
    }

    fn add_blocks(&mut self, module: ModuleId) {
        for resource in self.graph.modules[module].config.resources.values() {
            let block = self.configured(module, resource);
            let Some(block) = self.diagnostics.ok(block) else { continue };
            let provider = self.graph.provider_node(&block);
            let node = self.add(module, Kind::Block(Box::new(block)));
            self.graph.nodes.add_edge(provider, node, resource.provider.span.clone());
            self.graph.modules[module].resources.insert(&resource.name, node);
            if !resource.lifecycle().action_triggers.is_empty() {
                let triggers = self.add(module, Kind::Triggers(node));
                self.graph.nodes.add_edge(node, triggers, None);
            }
        }
    }

    fn configured(&mut self, module: ModuleId, resource: &'a Resource) -> Result<Block<'a>, Diagnostics> {
        let path = self.graph.modules[module].path;
        let provider =
            self.context.config.resolve_provider(path, &resource.provider).map_err(|it| it.or_at(&resource.span))?;
        let address = ResourceBlock { module: path.clone(), resource: resource.name.clone() };
        let located = |errors: Diagnostics| {
            errors.into_iter().map(|error| error.or_at(&resource.type_span)).collect::<Diagnostics>()
        };
        Ok(Block { config: Some(resource), ..self.block(address, provider).map_err(located)? })
    }

    fn block(&mut self, address: ResourceBlock, provider: ResolvedProvider) -> Result<Block<'a>, Diagnostics> {
        let schemas = self.context.providers.schema(&provider.address.source)?;
        let ResourceName { mode, type_name, .. } = &address.resource;
        let schema =
            schemas.resource(*mode, type_name).ok_or_else(|| unknown_type(&address, &provider.address, &*schemas))?;
        self.add_provider(&provider.address, &*schemas).ok_or_else(|| provider_gone(&address, &provider.address))?;
        Ok(Block {
            meta: self.meta(&address, &provider.address, &*schemas)?,
            address,
            config: None,
            schema,
            capabilities: schemas.capabilities(),
            provider: provider.address,
            provider_key: provider.key,
            imports: Vec::new(),
            removed: None,
            waits_for: Vec::new(),
            siblings: Vec::new(),
        })
    }

    fn meta(
        &self,
        block: &ResourceBlock,
        provider: &ProviderAddress,
        schemas: &dyn ProviderSchema,
    ) -> Result<Option<Value>, Diagnostics> {
        let module = self.context.config.module(&block.module);
        let meta = module.and_then(|module| module.provider_meta.values().find(|meta| meta.source == provider.source));
        let Some(meta) = meta else { return Ok(None) };
        let schema = schemas.provider_meta().ok_or_else(|| {
            Diagnostic::error(format!("Provider {} takes no provider_meta", provider.source.short()))
                .at(&meta.span)
                .hint("Remove this block.")
        })?;
        Ok(Some(decode_constant_body(&meta.body, &schema.block)?))
    }

    /// Only the root's default configurations exist without a block.
    fn add_provider(&mut self, address: &ProviderAddress, schemas: &dyn ProviderSchema) -> Option<()> {
        if !self.graph.providers.contains_key(address) {
            let config = self.context.config.provider_config(address);
            let is_implied = address.module.is_root() && address.alias.is_none();
            let module = self.graph.module_id(&address.module).filter(|_| config.is_some() || is_implied)?;
            let provider = Provider { address: address.clone(), config, schema: schemas.provider() };
            let node = self.add(module, Kind::Provider(Box::new(provider)));
            self.graph.providers.insert(address.clone(), node);
        }
        Some(())
    }

    /// Data sources that are gone need no provider, and so no node.
    fn add_unconfigured(&mut self, state: &State) {
        for (address, resource) in state.resources.iter().filter(|(address, _)| address.resource.mode == Mode::Managed)
        {
            let block = address.block();
            if self.context.config.resource(&block).is_none() {
                self.unconfigured(block, ResolvedProvider { address: resource.provider.clone(), key: None });
            }
        }
    }

    fn unconfigured(&mut self, address: ResourceBlock, provider: ResolvedProvider) -> Option<NodeId> {
        let key = (address.clone(), provider.address.clone());
        if let Some(node) = self.graph.unconfigured.get(&key) {
            return Some(*node);
        }
        let block = self.block(address, provider);
        let block = self.diagnostics.ok(block)?;
        let provider = self.graph.provider_node(&block);
        let node = self.graph.nodes.add_node(Node { module: ROOT, slot: 0, kind: Kind::Block(Box::new(block)) });
        self.graph.nodes.add_edge(provider, node, None);
        self.graph.unconfigured.insert(key, node);
        Some(node)
    }

    fn add_imports(&mut self) {
        for import in &self.context.config.root().imports {
            if let Some(node) = self.import_target(import)
                && let Kind::Block(block) = &mut self.graph.nodes[node].kind
            {
                block.imports.push(import);
            }
        }
    }

    fn import_target(&mut self, import: &Import) -> Option<NodeId> {
        let (path, block) = (self.graph.modules[ROOT].path, import.to.block());
        if self.context.config.resource(&block).is_some() {
            return self.graph.configured_block(&block);
        }
        let provider = self.diagnostics.ok(self.context.config.resolve_provider(path, &import.provider))?;
        self.unconfigured(block, provider)
    }

    /// A block for the resource itself comes before one for a module around it, and an inner module's before an outer's.
    fn attach_removals(&mut self) {
        let (mut resources, mut modules) = (FxHashMap::default(), FxHashMap::default());
        for (module, removed) in self.graph.modules.iter().flat_map(|it| it.config.removed.iter().map(|r| (it.path, r)))
        {
            let declared = match &removed.from.value {
                RemovedTarget::Resource(block) => {
                    resources.insert(within(module, block), removed);
                    self.context.config.resource(&within(module, block)).map(|resource| &resource.span)
                }
                RemovedTarget::Module(path) => {
                    let path = module.names().iter().chain(path.names()).cloned().collect();
                    let call = self.context.config.call(&path);
                    modules.insert(path, removed);
                    call.map(|call| &call.span)
                }
            };
            self.graph.still_declared.extend(declared.map(|span| still_declared(removed, span)));
        }
        for ((address, _), node) in &self.graph.unconfigured {
            let mut around = std::iter::successors(Some(address.module.clone()), |path| Some(path.parent()?.0));
            if let Kind::Block(block) = &mut self.graph.nodes[*node].kind {
                block.removed = resources.get(address).or_else(|| around.find_map(|path| modules.get(&path))).copied();
            }
        }
    }
}

fn within(module: &terrane_model::ModulePath, block: &ResourceBlock) -> ResourceBlock {
    let module = module.names().iter().chain(block.module.names()).cloned().collect();
    ResourceBlock { module, resource: block.resource.clone() }
}

fn still_declared(removed: &Removed, declaration: &terrane_diagnostic::Span) -> Diagnostic {
    Diagnostic::error("A removed object is still declared")
        .at(declaration)
        .detail(format!("The `removed` block at {} says that this block is gone.", removed.span))
        .hint("Delete this block to remove the object, or the `removed` block to keep it.")
}

fn unknown_type(block: &ResourceBlock, provider: &ProviderAddress, schemas: &dyn ProviderSchema) -> Diagnostic {
    let ResourceName { mode, type_name, .. } = &block.resource;
    let other =
        [Mode::Managed, Mode::Data, Mode::Ephemeral].into_iter().find(|it| schemas.resource(*it, type_name).is_some());
    let hint = match other {
        Some(other) => Some(format!("It is a {} type: write `{} {type_name:?}`.", other.noun(), other.keyword())),
        None => did_you_mean(type_name, schemas.type_names(*mode)),
    };
    Diagnostic::error(format!("Invalid {} type", mode.noun()))
        .detail(format!(
            "Provider {} has no {} type {type_name:?}, which {block} needs.",
            provider.source.short(),
            mode.noun()
        ))
        .hint(hint.unwrap_or_else(|| "Check the name, and that this version of the provider has it.".into()))
}

fn provider_gone(block: &ResourceBlock, provider: &ProviderAddress) -> Diagnostic {
    Diagnostic::error("Provider configuration not present")
        .detail(format!(
            "{block} is in the state, and was made with {provider}, which is no longer in the configuration."
        ))
        .hint("Put that provider block back until an apply has destroyed its objects, then remove it.")
}
