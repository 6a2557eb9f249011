//! `moved`, `removed` and `import`.

use std::collections::HashMap;

use terrane_diagnostic::{Diagnostic, OrReport, Span, Spanned};
use terrane_eval::evaluate_constant;
use terrane_model::{AddressError, AddressStep, InstanceKey, Mode, ModulePath, ResourceName, Target};
use terrane_syntax::{Block, BodySchema, Content, Expression, Step, Traversal};

use super::Decoder;
use crate::{Import, ImportId, ImportTarget, Moved, Piece, Removed, RemovedTarget, When};

const MOVED: BodySchema = BodySchema { required: &["from", "to"], ..BodySchema::EMPTY };

const REMOVED: BodySchema = BodySchema {
    required: &["from"],
    optional: &[],
    blocks: &[("lifecycle", &[]), ("connection", &[]), ("provisioner", &["type"])],
};

const REMOVED_LIFECYCLE: BodySchema = BodySchema { optional: &["destroy"], ..BodySchema::EMPTY };

const IMPORT: BodySchema =
    BodySchema { required: &["to"], optional: &["id", "identity", "for_each", "provider"], blocks: &[] };

/// Reads an expression that is the address of a module, a resource or an instance.
pub(super) fn target_of(expression: &Expression) -> Result<Spanned<Target>, Diagnostic> {
    let span = expression.span().clone();
    match address_steps(&expression.as_traversal()?).and_then(|steps| Target::from_steps(&steps)) {
        Ok(value) => Ok(Spanned { value, span }),
        Err(cause) => Err(Diagnostic::error("Invalid address")
            .at(&span)
            .detail(format!("This is not an address: {cause}."))
            .hint("Write it as in aws_instance.web, aws_instance.web[0] or module.network.")),
    }
}

fn address_steps(traversal: &Traversal) -> Result<Vec<AddressStep>, AddressError> {
    let steps = traversal.steps.iter().map(|step| match step {
        Step::Attribute(name, _) => Ok(AddressStep::Name(name.clone())),
        Step::Index(key, _) => InstanceKey::from_value(key)
            .map(AddressStep::Key)
            .ok_or_else(|| AddressError("a key is a whole number or a string".into())),
    });
    std::iter::once(Ok(AddressStep::Name(traversal.root.value.clone()))).chain(steps).collect()
}

impl Decoder<'_> {
    fn target(&mut self, content: &Content, name: &str) -> Option<Spanned<Target>> {
        target_of(content.expression(name)?).or_report(self.sink).ok()
    }

    pub(super) fn moved(&mut self, block: &Block) {
        let content = block.body.content(&MOVED, self.sink);
        let (Some(from), Some(to)) = (self.target(&content, "from"), self.target(&content, "to")) else { return };
        if matches!(from.value, Target::Module(_)) != matches!(to.value, Target::Module(_)) {
            return self.report(
                Diagnostic::error("Invalid \"moved\" addresses")
                    .at(&block.header())
                    .detail("One address is a module and the other is a resource.")
                    .hint("To move a resource into a module, name it there, as in module.network.aws_vpc.main."),
            );
        }
        self.module.moved.push(Moved { from, to, span: block.header() });
    }

    pub(super) fn removed(&mut self, block: &Block) {
        let content = block.body.content(&REMOVED, self.sink);
        let lifecycle = self.single(&content, "lifecycle").map(|it| it.body.content(&REMOVED_LIFECYCLE, self.sink));
        let destroy = lifecycle.and_then(|lifecycle| self.flag(&lifecycle, "destroy"));
        let (connection, provisioners) = self.provisioning(&content);
        let Some(from) = self.target(&content, "from").and_then(|it| removed_target(it).or_report(self.sink).ok())
        else {
            return;
        };
        let misplaced = |span: &Span, detail: &str, hint: &str| {
            Diagnostic::error("Invalid provisioning in a \"removed\" block").at(span).detail(detail).hint(hint)
        };
        if matches!(from.value, RemovedTarget::Module(_)) {
            let spans = provisioners.iter().map(|it| &it.span).chain(connection.iter().map(|it| &it.span));
            let (detail, hint) = ("Provisioners run for resources, not modules.", "Name a resource in \"from\".");
            self.sink.report_all(spans.map(|span| misplaced(span, detail, hint)));
        } else {
            let early = provisioners.iter().filter(|provisioner| provisioner.when == When::Create);
            let (detail, hint) = ("A removed resource is never created again.", "Add when = destroy.");
            self.sink.report_all(early.map(|provisioner| misplaced(&provisioner.span, detail, hint)));
        }
        self.module.removed.push(Removed { from, destroy, connection, provisioners, span: block.header() });
    }

    pub(super) fn import(&mut self, block: &Block) {
        let content = block.body.content(&IMPORT, self.sink);
        let id = match (content.expression("id"), content.expression("identity")) {
            (Some(id), None) => Ok(ImportId::Id(id.clone())),
            (None, Some(identity)) => Ok(ImportId::Identity(identity.clone())),
            _ => Err(Diagnostic::error("Invalid import block")
                .at(&block.header())
                .detail("The object to import is named either by \"id\" or by \"identity\".")
                .hint("Set exactly one of them.")),
        };
        let id = id.or_report(self.sink).ok();
        let to = content.expression("to").and_then(|to| import_target(to).or_report(self.sink).ok());
        let provider = content.expression("provider").and_then(|it| self.provider_reference(it));
        let (Some(id), Some(to)) = (id, to) else { return };
        let provider = provider.unwrap_or_else(|| self.implied_provider(&to.resource.type_name));
        let for_each = content.expression("for_each").cloned();
        self.module.imports.push(Import { to, id, for_each, provider, span: block.header() });
    }

    pub(super) fn check_imports(&mut self) {
        let mut seen = HashMap::new();
        for Import { to, provider, .. } in &self.module.imports {
            let declared = self.module.resources.get(&to.resource).map(|resource| &resource.provider);
            let conflicts = declared.is_some_and(|theirs| theirs.span.is_none() || theirs.name != provider.name);
            if (conflicts || !to.modules.is_empty())
                && let Some(span) = &provider.span
            {
                self.sink.report(
                    Diagnostic::error("Invalid import provider argument")
                        .at(span)
                        .detail(
                            "An import chooses a provider only for a resource whose block is still to be generated.",
                        )
                        .hint("Set the provider in the resource's block or its module's call, and remove it here."),
                );
            }
            let block = to.block_from(&ModulePath::root());
            if let Some(keys) = constant_keys(to)
                && let Some(first) = seen.insert((block.clone(), keys), &to.span)
            {
                self.sink.report(
                    Diagnostic::error(format!("Duplicate import configuration for \"{block}\""))
                        .at(&to.span)
                        .detail(format!("That instance is already imported on {first}."))
                        .hint("Remove one of the two blocks."),
                );
            }
        }
    }
}

fn constant_keys(target: &ImportTarget) -> Option<Vec<InstanceKey>> {
    let keys = target.modules.iter().map(|(_, key)| key).chain([&target.key]);
    keys.map(|key| match key {
        Some(key) => InstanceKey::from_value(&evaluate_constant(key).ok()?),
        None => Some(InstanceKey::None),
    })
    .collect()
}

fn removed_target(Spanned { value: target, span }: Spanned<Target>) -> Result<Spanned<RemovedTarget>, Diagnostic> {
    let unkeyed = target.module().steps().iter().all(|step| step.key.is_none());
    let value = match target {
        Target::Module(module) if unkeyed => RemovedTarget::Module(module.path()),
        Target::Resource(address) if address.resource.mode != Mode::Managed => {
            return Err(Diagnostic::error("Invalid \"removed\" address")
                .at(&span)
                .detail(format!("{address} is not a managed resource, so there is nothing to destroy or to keep."))
                .hint("Delete its block; no removed block is needed."));
        }
        Target::Resource(address) if unkeyed => RemovedTarget::Resource(address.block()),
        _ => {
            return Err(Diagnostic::error("Instance keys not allowed")
                .at(&span)
                .detail("A removed block stands for a whole block that is gone, with all its instances.")
                .hint("Leave out the keys. To forget one instance, use `terrane state rm`."));
        }
    };
    Ok(Spanned { value, span })
}

fn import_target(to: &Expression) -> Result<ImportTarget, Diagnostic> {
    let pieces = Piece::all_of(to).unwrap_or_default();
    let (mut modules, mut rest) = (Vec::new(), &pieces[..]);
    while let [Piece::Name(word), Piece::Name(name), after @ ..] = rest
        && &**word == "module"
    {
        let key;
        (key, rest) = Piece::optional_key(after);
        modules.push((name.clone(), key));
    }
    if let [Piece::Name(word), Piece::Name(_), Piece::Name(_), ..] = rest
        && &**word == "resource"
    {
        rest = &rest[1..];
    }
    if let [Piece::Name(type_name), Piece::Name(name), after @ ..] = rest
        && let (key, []) = Piece::optional_key(after)
    {
        let resource = ResourceName { mode: Mode::Managed, type_name: type_name.clone(), name: name.clone() };
        return Ok(ImportTarget { modules, resource, key, span: to.span().clone() });
    }
    Err(Diagnostic::error("Invalid import address")
        .at(to.span())
        .detail("An object is imported to an instance of a managed resource. Only its keys can be computed.")
        .hint("Write it without quotes, as in aws_instance.web or module.app.aws_instance.web[each.key]."))
}
