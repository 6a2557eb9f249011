//! One pass over a configuration: the parts that every node works with, and the instances that its rules allow.

use terrane_config::{Inputs, Repetition};
use terrane_diagnostic::{Errors, OrReport, Reported, Sink};
use terrane_eval::Memo;
use terrane_model::Target;
use terrane_value::Value;

use crate::conditions::Conditions;
use crate::context::Context;
use crate::evaluation::{
    BlockScope, Evaluator, Files, Frame, FunctionTable, Gaps, Instances, Repeated, Values, lone_instance, repeat,
};
use crate::foresight::Foresight;
use crate::graph::{Block, Graph, NodeId};
use crate::halt::{Halt, Postponement, Postponements};
use crate::pacing::{Lanes, Purpose};
use crate::providers::{Actions, Leases, Sessions};
use crate::rules::{InstanceRule, Rules};
use crate::schedule::LaneId;

/// What the walks of one command have in common.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub context: &'a Context<'a>,
    pub graph: &'a Graph<'a>,
    pub inputs: &'a Inputs,
    pub sessions: &'a Sessions<'a>,
    pub plan_timestamp: Option<&'a str>,
    pub files: &'a Files,
    pub sink: &'a Sink,
}

pub struct Walk<'a> {
    pub context: &'a Context<'a>,
    pub graph: &'a Graph<'a>,
    pub rules: &'a Rules,
    pub sink: &'a Sink,
    pub inputs: &'a Inputs,
    files: &'a Files,
    pub evaluator: Evaluator<'a>,
    pub conditions: Conditions<'a>,
    pub sessions: &'a Sessions<'a>,
    pub lanes: Lanes<'a>,
    pub leases: Leases,
    pub actions: Actions,
    pub postponements: Postponements,
    pub foresight: Foresight,
}

impl<'a> Walk<'a> {
    pub fn new(setting: Setting<'a>, rules: &'a Rules) -> Walk<'a> {
        let Setting { context, graph, inputs, sessions, plan_timestamp, files, sink } = setting;
        let functions = FunctionTable::new(context, rules, plan_timestamp, files);
        let memos = graph.modules.map(|_| Memo::default());
        Walk {
            context,
            graph,
            rules,
            sink,
            inputs,
            files,
            evaluator: Evaluator {
                context,
                graph,
                rules,
                warnings: sink,
                values: Values::new(graph),
                gaps: Gaps::new(graph),
                functions,
                memos,
            },
            conditions: Conditions::new(graph, rules, sink),
            sessions,
            lanes: Lanes::new(context.parallelism, context.accounts, context.observer, context.profile.is_some()),
            leases: Leases::default(),
            actions: Actions::default(),
            postponements: Postponements::default(),
            foresight: Foresight::default(),
        }
    }

    pub fn values(&self) -> &Values<'a> {
        &self.evaluator.values
    }

    pub fn gaps(&self) -> &Gaps {
        &self.evaluator.gaps
    }

    /// Where the jobs of a block wait for their turn, if not for a slot.
    pub fn lane(&self, block: &Block, purpose: Purpose) -> Option<LaneId> {
        self.lanes.for_job(&block.provider, &block.address.resource.type_name, purpose)
    }

    /// Notes that a node's instances are not all there, or not known, if the rules take an interest.
    pub fn note_gap(&self, node: NodeId) {
        if self.rules.tolerates_gaps {
            self.gaps().open_at(node);
        }
    }

    /// For each node as it starts, in a walk that may have gaps.
    pub fn inherit_gaps(&self, node: NodeId) {
        if self.rules.tolerates_gaps {
            self.gaps().inherit(self.graph, node);
        }
    }

    pub fn scope(&'a self, frame: &'a Frame) -> BlockScope<'a> {
        BlockScope::in_frame(&self.evaluator, frame)
    }

    /// The scope for the value of a variable, a local or an output.
    pub fn scope_of_named(&'a self, node: NodeId, frame: &'a Frame) -> BlockScope<'a> {
        self.scope(frame).for_node(node).reading_as(self.files.reader_of(node))
    }

    /// Nothing runs in a module instance whose outputs a test gives, though it is validated.
    pub fn overridden_outputs(&self, frame: &Frame) -> Option<&Value> {
        if self.rules.has_real_instances() { self.context.policy.overridden_outputs(&frame.address) } else { None }
    }

    /// The instances of a block in one frame. They are absent if they are unknown, and the rules allow that.
    pub fn instances(&self, frame: &Frame, repetition: &Repetition) -> Result<Option<Instances>, Errors> {
        self.settle(self.repeat(frame, repetition)?)
    }

    /// The same, for a caller that has nothing to do for instances that are unknown.
    pub fn known_instances(&self, frame: &Frame, repetition: &Repetition) -> Result<Instances, Reported> {
        Ok(self.instances(frame, repetition).or_report(self.sink)?.unwrap_or_default())
    }

    /// The same for a resource or a call, which a plan may postpone.
    pub fn instances_or_postpone(
        &self,
        frame: &Frame,
        repetition: &Repetition,
        target: impl FnOnce() -> Target,
    ) -> Result<Option<Instances>, Halt> {
        match self.repeat(frame, repetition).or_report(self.sink)? {
            Repeated::Unknown(error) if self.rules.instances == InstanceRule::MayBePostponed => {
                Err(Halt::Postponed(self.postponements.add(Postponement { target: target(), error })))
            }
            repeated => Ok(self.settle(repeated).or_report(self.sink)?),
        }
    }

    fn repeat(&self, frame: &Frame, repetition: &Repetition) -> Result<Repeated, Errors> {
        if self.overridden_outputs(frame).is_some() {
            return Ok(Repeated::Known(Vec::new()));
        }
        let scope = self.scope(frame);
        Ok(match scope.despite_gaps(|scope| repeat(repetition, scope))? {
            Repeated::Unknown(error) => Repeated::Unknown(scope.claim(error)),
            known => known,
        })
    }

    fn settle(&self, repeated: Repeated) -> Result<Option<Instances>, Errors> {
        match (self.rules.instances, repeated) {
            (InstanceRule::OneStandsForAll, _) => Ok(Some(lone_instance())),
            (_, Repeated::Known(instances)) => Ok(Some(instances)),
            (InstanceRule::MayStayUnknown, Repeated::Unknown(error)) => {
                if self.rules.tolerates_gaps {
                    self.gaps().excuse(error.span.as_ref());
                }
                Ok(None)
            }
            (InstanceRule::MayBePostponed | InstanceRule::MustBeKnown, Repeated::Unknown(error)) => Err(error.into()),
        }
    }
}
