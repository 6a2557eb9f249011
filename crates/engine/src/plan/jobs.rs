//! The objects of one block that a plan has to look at, and what it finds out about each.

use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;
use terrane_model::state::{Object, Resource};
use terrane_model::{
    Action, DeposedKey, InstanceAddress, ModuleInstance, ProviderAddress, Reason, ResourceAddress, ResourceBlock,
    ResourceChange, Target,
};
use terrane_value::Value;

use super::decide::undeclared_reason;
use super::planner::Planner;
use crate::found::Diagnostics;
use crate::graph::{Block, NodeId};
use crate::walk::{Each, Frame, check_total};

pub struct BlockJobs<'a> {
    /// In address order, current before deposed.
    pub jobs: Vec<Job<'a>>,
    /// The instances that the configuration declares, whether or not the run takes them in.
    pub declared: Vec<InstanceAddress>,
    pub dependencies: Arc<[ResourceBlock]>,
    /// For a data source, the resources whose changes put off its read.
    pub wait_set: Vec<NodeId>,
    pending: OnceLock<FxHashMap<ModuleInstance, Pending>>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pending {
    CreateOrDelete,
    UpdateOrReplace,
}

pub struct Job<'a> {
    pub address: InstanceAddress,
    pub deposed: Option<DeposedKey>,
    pub role: Role<'a>,
    /// The id or identity to import.
    pub import: Option<Value>,
    pub finding: OnceLock<Finding>,
}

pub enum Role<'a> {
    Declared(&'a Frame, Each),
    /// Only an `import` block names it, and its configuration is to be generated.
    Generated,
    /// Only the state has it. A deposed object needs no reason to go.
    Undeclared(Option<Reason>),
}

#[derive(Default)]
pub struct Finding {
    /// What the prior state is to hold, if that has been found out.
    pub stored: Option<(ProviderAddress, Option<Arc<Object>>)>,
    pub change: Option<Box<ResourceChange>>,
    /// For a data source, what the state had for it, if that is not what it has now.
    pub drift: Option<Box<ResourceChange>>,
    /// What references see.
    pub value: Option<Value>,
    pub unrefreshed: bool,
}

impl Job<'_> {
    pub fn change(&self) -> Option<&ResourceChange> {
        self.finding.get()?.change.as_deref()
    }
}

impl<'a> BlockJobs<'a> {
    pub fn current(&self, address: &InstanceAddress) -> Option<&Job<'a>> {
        self.jobs
            .binary_search_by(|job| (&job.address, job.deposed).cmp(&(address, None)))
            .ok()
            .map(|at| &self.jobs[at])
    }

    pub fn in_module(&self, module: &ModuleInstance) -> impl Iterator<Item = &Job<'a>> {
        let first = self.jobs.partition_point(|job| job.address.module < *module);
        self.jobs[first..].iter().take_while(move |job| job.address.module == *module)
    }

    /// The module instances in which something changes. Ask only once the block has been planned.
    pub fn pending(&self) -> &FxHashMap<ModuleInstance, Pending> {
        self.pending.get_or_init(|| {
            let mut found = FxHashMap::default();
            for change in self.jobs.iter().filter_map(Job::change).filter(|change| change.action != Action::NoOp) {
                let modifies = matches!(change.action, Action::Update | Action::Replace(_));
                let kind = if modifies { Pending::UpdateOrReplace } else { Pending::CreateOrDelete };
                let entry = found.entry(change.address.module.clone()).or_insert(kind);
                *entry = kind.max(*entry);
            }
            found
        })
    }
}

impl<'a> Planner<'a> {
    pub(super) fn expand(&self, node: NodeId, block: &Block) -> Result<BlockJobs<'a>, Diagnostics> {
        let job = |address, deposed, role| Job { address, deposed, role, import: None, finding: OnceLock::new() };
        let mut jobs = Vec::new();
        for (config, frame) in
            block.config.iter().flat_map(|config| self.walk.frames_of(node).iter().map(move |frame| (config, frame)))
        {
            let resource = ResourceAddress { module: frame.address.clone(), resource: config.name.clone() };
            let whole = || Target::Resource(resource.clone());
            let instances = self.walk.scope(frame).instances_of(&config.repetition, whole)?.into_iter().flatten();
            jobs.extend(instances.map(|(key, each)| job(resource.instance(key), None, Role::Declared(frame, each))));
            check_total(jobs.len(), &config.span)?;
        }
        let declared: Vec<_> = jobs.iter().map(|job| job.address.clone()).collect();
        for (address, requested) in self.imports(block, &declared)? {
            match declared.binary_search(&address) {
                Ok(at) => jobs[at].import = Some(requested),
                Err(_) => jobs.push(Job { import: Some(requested), ..job(address, None, Role::Generated) }),
            }
        }
        for (address, deposed) in stored_objects(self.stored(node)) {
            if deposed.is_some() || declared.binary_search(&address).is_err() {
                let reason = deposed.is_none().then(|| self.why_undeclared(block, &address));
                jobs.push(job(address, deposed, Role::Undeclared(reason)));
            }
        }
        jobs.retain(|job| self.selection.has_instance(block, &job.address));
        jobs.sort_by(|a, b| (&a.address, a.deposed).cmp(&(&b.address, b.deposed)));
        let graph = self.walk.graph;
        let wait_set =
            if block.address.resource.mode == terrane_model::Mode::Data { graph.wait_set(node) } else { Vec::new() };
        Ok(BlockJobs {
            jobs,
            declared,
            dependencies: graph.stored_dependencies(node),
            wait_set,
            pending: OnceLock::new(),
        })
    }

    fn why_undeclared(&self, block: &Block, address: &InstanceAddress) -> Reason {
        match block.config {
            None if self.moves.earlier_address(address).is_some() => Reason::DeleteBecauseNoMoveTarget,
            None => Reason::DeleteBecauseNoResourceConfig,
            Some(_) if self.walk.frame_at(&address.module).is_none() => Reason::DeleteBecauseNoModule,
            Some(config) => undeclared_reason(&config.repetition, &address.key),
        }
    }
}

fn stored_objects<'s>(
    resources: &'s [(&'s ResourceAddress, &'s Resource)],
) -> impl Iterator<Item = (InstanceAddress, Option<DeposedKey>)> {
    resources.iter().flat_map(|(address, resource)| {
        let objects =
            resource.instances.iter().flat_map(|(key, it)| it.objects().map(move |(deposed, _)| (key, deposed)));
        objects.map(|(key, deposed)| (address.instance(key.clone()), deposed))
    })
}
