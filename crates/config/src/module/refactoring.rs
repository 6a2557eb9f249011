//! `moved`, `removed` and `import`. Their addresses are relative to the module that declares them.

use terrane_diagnostic::{Span, Spanned};
use terrane_model::{ModulePath, Name, ResourceBlock, ResourceName, Target};
use terrane_syntax::Expression;

use super::{Connection, ProviderReference, Provisioner};

/// Both ends are modules, or neither is.
#[derive(Clone, Debug)]
pub struct Moved {
    pub from: Spanned<Target>,
    pub to: Spanned<Target>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Removed {
    /// That it is no longer declared is for the engine to check, as only a plan minds.
    pub from: Spanned<RemovedTarget>,
    /// As written. The objects are forgotten if it is false.
    pub destroy: Option<bool>,
    pub connection: Option<Connection>,
    /// All run at destroy.
    pub provisioners: Vec<Provisioner>,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum RemovedTarget {
    Module(ModulePath),
    Resource(ResourceBlock),
}

#[derive(Clone, Debug)]
pub struct Import {
    pub to: ImportTarget,
    pub id: ImportId,
    pub for_each: Option<Expression>,
    /// Used only when the resource has no block of its own, whose provider comes first.
    pub provider: ProviderReference,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum ImportId {
    Id(Expression),
    Identity(Expression),
}

/// The address of a managed resource instance, whose keys are expressions. A constant key is a literal.
#[derive(Clone, Debug)]
pub struct ImportTarget {
    pub modules: Vec<(Name, Option<Expression>)>,
    pub resource: ResourceName,
    pub key: Option<Expression>,
    pub span: Span,
}

impl ImportTarget {
    /// The target of an import that stands in this module.
    pub fn block_from(&self, module: &ModulePath) -> ResourceBlock {
        let module = self.modules.iter().fold(module.clone(), |path, (name, _)| path.child(name));
        ResourceBlock { module, resource: self.resource.clone() }
    }

    pub fn keys(&self) -> impl Iterator<Item = &Expression> {
        self.modules.iter().filter_map(|(_, key)| key.as_ref()).chain(&self.key)
    }
}
