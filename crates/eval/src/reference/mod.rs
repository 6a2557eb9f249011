//! What a traversal names in Terraform's language.

mod collect;

use std::fmt;
use std::sync::Arc;

use terrane_diagnostic::{Diagnostic, Span, did_you_mean};
use terrane_model::{InstanceKey, Mode, ResourceName};
use terrane_syntax::{Step, Traversal};

use crate::Names;
pub use collect::{ProviderCall, References, Use, body_references, for_each_use, references, references_in_test};

#[derive(Clone, Debug)]
pub struct Reference {
    pub subject: Subject,
    /// Covers the subject, with its key and output name.
    pub span: Span,
    steps: Arc<[Step]>,
    subject_steps: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Subject {
    Variable(Arc<str>),
    Local(Arc<str>),
    /// A resource of any mode, or an action. `key` is the constant instance key, if one is written.
    Resource {
        resource: ResourceName,
        key: InstanceKey,
    },
    Module {
        name: Arc<str>,
        key: InstanceKey,
        output: Option<Arc<str>>,
    },
    CountIndex,
    EachKey,
    EachValue,
    SelfObject,
    /// In an action: the instance whose trigger invokes it.
    Caller,
    PathModule,
    PathRoot,
    PathCwd,
    /// `terraform.workspace` or `tofu.workspace`
    Workspace,
    /// `terraform.applying` or `tofu.applying`
    Applying,
    /// Only in test files, like the next two.
    Run(Arc<str>),
    Output(Arc<str>),
    Check(Arc<str>),
}

impl Reference {
    /// The constant steps after the subject: `.tags["a"]` of `aws_instance.web[0].tags["a"]`.
    pub fn rest(&self) -> &[Step] {
        &self.steps[self.subject_steps..]
    }

    /// The steps to apply to what the scope returns, which begin with the subject's key and output name.
    pub fn steps_from_whole(&self) -> &[Step] {
        let selectors = match &self.subject {
            Subject::Resource { key, .. } => usize::from(!key.is_none()),
            Subject::Module { key, output, .. } => usize::from(!key.is_none()) + usize::from(output.is_some()),
            _ => 0,
        };
        &self.steps[self.subject_steps - selectors..]
    }

    /// Reads a traversal as it is read in a module.
    pub fn parse(traversal: &Traversal) -> Result<Reference, Diagnostic> {
        Reference::parse_with(traversal, Names::Module)
    }

    pub fn parse_with(traversal: &Traversal, names: Names) -> Result<Reference, Diagnostic> {
        let mut reader = Reader { traversal, taken: 0 };
        let subject = reader.subject(matches!(names, Names::Test))?;
        let span = traversal.span_of(reader.taken);
        Ok(Reference { subject, span, steps: traversal.steps.clone(), subject_steps: reader.taken })
    }
}

struct Reader<'a> {
    traversal: &'a Traversal,
    taken: usize,
}

impl Reader<'_> {
    fn subject(&mut self, in_test: bool) -> Result<Subject, Diagnostic> {
        let root = &self.traversal.root;
        Ok(match &*root.value {
            "var" => Subject::Variable(self.name(".NAME")?),
            "local" => Subject::Local(self.name(".NAME")?),
            "run" if in_test => Subject::Run(self.name(".NAME")?),
            "output" if in_test => Subject::Output(self.name(".NAME")?),
            "check" if in_test => Subject::Check(self.name(".NAME")?),
            "self" => Subject::SelfObject,
            "caller" => Subject::Caller,
            "count" => self.one_of([("index", Subject::CountIndex)])?,
            "each" => self.one_of([("key", Subject::EachKey), ("value", Subject::EachValue)])?,
            "path" => {
                self.one_of([("module", Subject::PathModule), ("root", Subject::PathRoot), ("cwd", Subject::PathCwd)])?
            }
            "terraform" | "tofu" => {
                self.one_of([("workspace", Subject::Workspace), ("applying", Subject::Applying)])?
            }
            "module" => {
                let (name, key) = (self.name(".NAME")?, self.key()?);
                Subject::Module { name, key, output: self.attribute() }
            }
            "action" => self.prefixed_resource(Mode::Action)?,
            "data" => self.prefixed_resource(Mode::Data)?,
            "ephemeral" => self.prefixed_resource(Mode::Ephemeral)?,
            "list" => self.prefixed_resource(Mode::List)?,
            "resource" => self.prefixed_resource(Mode::Managed)?,
            "template" | "lazy" | "arg" => {
                return Err(Diagnostic::error("Reserved symbol name")
                    .at(&root.span)
                    .detail(format!("The name {:?} is reserved for a later version of the language.", root.value))
                    .hint(format!("If it is a resource type, write resource.{}.", self.traversal)));
            }
            _ => {
                let (type_name, name) = (root.value.clone(), self.attribute().ok_or_else(|| self.bare_name())?);
                Subject::Resource { resource: ResourceName { mode: Mode::Managed, type_name, name }, key: self.key()? }
            }
        })
    }

    fn prefixed_resource(&mut self, mode: Mode) -> Result<Subject, Diagnostic> {
        let (type_name, name) = (self.name(".TYPE.NAME")?, self.name(".TYPE.NAME")?);
        Ok(Subject::Resource { resource: ResourceName { mode, type_name, name }, key: self.key()? })
    }

    fn attribute(&mut self) -> Option<Arc<str>> {
        let name = self.traversal.steps.get(self.taken)?.attribute()?;
        self.taken += 1;
        Some(name.clone())
    }

    fn name(&mut self, form: &str) -> Result<Arc<str>, Diagnostic> {
        self.attribute().ok_or_else(|| {
            let root = &self.traversal.root.value;
            Diagnostic::error("Invalid reference")
                .at(&self.traversal.span())
                .detail(format!("{root:?} is not a value: it cannot be used alone or with brackets."))
                .hint(format!("Write {root}{form}."))
        })
    }

    fn one_of<const N: usize>(&mut self, choices: [(&str, Subject); N]) -> Result<Subject, Diagnostic> {
        let (name, known) = (self.attribute(), choices.each_ref().map(|(name, _)| *name));
        let chosen = choices.into_iter().find(|(choice, _)| Some(*choice) == name.as_deref());
        chosen.map(|(_, subject)| subject).ok_or_else(|| {
            let root = &self.traversal.root.value;
            let all = format!("Write {}.", known.map(|choice| format!("{root}.{choice}")).join(" or "));
            let mistake = match &name {
                Some(name) => Diagnostic::error(format!("Invalid {root:?} attribute"))
                    .detail(format!("{root:?} has no attribute named {name:?}.")),
                None => Diagnostic::error("Invalid reference")
                    .detail(format!("{root:?} is not a value: it cannot be used alone or with brackets.")),
            };
            let hint = name.and_then(|name| did_you_mean(&name, known)).unwrap_or(all);
            mistake.at(&self.traversal.span_of(self.taken)).hint(hint)
        })
    }

    fn key(&mut self) -> Result<InstanceKey, Diagnostic> {
        let Some(Step::Index(value, span)) = self.traversal.steps.get(self.taken) else { return Ok(InstanceKey::None) };
        self.taken += 1;
        InstanceKey::from_value(value).ok_or_else(|| {
            Diagnostic::error("Invalid index key")
                .at(span)
                .detail("An instance is chosen by a whole number or a string.")
                .hint("Use a number for `count` and a string for `for_each`.")
        })
    }

    fn bare_name(&self) -> Diagnostic {
        let name = &self.traversal.root.value;
        Diagnostic::error("Invalid reference")
            .at(&self.traversal.span())
            .detail(format!("{name:?} is read as a resource type, which must be followed by a resource name."))
            .hint(did_you_mean(name, ["true", "false", "null"]).unwrap_or_else(|| {
                format!("Write \"{name}\" for a string, var.{name} for a variable, or {name}.NAME for a resource.")
            }))
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Subject::Variable(name) => write!(f, "var.{name}"),
            Subject::Local(name) => write!(f, "local.{name}"),
            Subject::Resource { resource, key } => write!(f, "{resource}{key}"),
            Subject::Module { name, key, output } => {
                write!(f, "module.{name}{key}")?;
                output.iter().try_for_each(|output| write!(f, ".{output}"))
            }
            Subject::CountIndex => f.write_str("count.index"),
            Subject::EachKey => f.write_str("each.key"),
            Subject::EachValue => f.write_str("each.value"),
            Subject::SelfObject => f.write_str("self"),
            Subject::Caller => f.write_str("caller"),
            Subject::PathModule => f.write_str("path.module"),
            Subject::PathRoot => f.write_str("path.root"),
            Subject::PathCwd => f.write_str("path.cwd"),
            Subject::Workspace => f.write_str("terraform.workspace"),
            Subject::Applying => f.write_str("terraform.applying"),
            Subject::Run(name) => write!(f, "run.{name}"),
            Subject::Output(name) => write!(f, "output.{name}"),
            Subject::Check(name) => write!(f, "check.{name}"),
        }
    }
}
