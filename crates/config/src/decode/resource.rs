//! `resource`, `data`, `ephemeral`, `action` and `list`.

use terrane_diagnostic::Diagnostic;
use terrane_model::{Mode, Name, ResourceName};
use terrane_syntax::{Block, Body, BodySchema, Content};

use super::query::list_settings;
use super::{Decoder, Table};
use crate::{Repetition, Resource};

const MANAGED: BodySchema = BodySchema {
    required: &[],
    optional: &["count", "for_each", "provider", "depends_on"],
    blocks: &[("lifecycle", &[]), ("connection", &[]), ("provisioner", &["type"]), ("locals", &[]), ("_", &[])],
};

const UNMANAGED: BodySchema = BodySchema { blocks: &[("lifecycle", &[]), ("locals", &[]), ("_", &[])], ..MANAGED };

const ACTION: BodySchema =
    BodySchema { required: &[], optional: &["count", "for_each", "provider"], blocks: &[("config", &[])] };

const LIST: BodySchema =
    BodySchema { required: &["provider"], optional: &["count", "for_each", "include_resource", "limit"], ..ACTION };

pub(super) fn resource_name(block: &Block, mode: Mode) -> ResourceName {
    ResourceName { mode, type_name: block.labels[0].value.clone(), name: block.labels[1].value.clone() }
}

impl Decoder<'_> {
    pub(super) fn resource(&mut self, block: &Block, mode: Mode, check: Option<&Name>) {
        let (name, noun) = (resource_name(block, mode), mode.noun());
        self.check_name(&name.type_name, &block.labels[0].span, "type");
        self.check_name(&name.name, &block.labels[1].span, noun);
        let fresh = Resource {
            name: name.clone(),
            body: block.body.clone(),
            repetition: Repetition::Single,
            provider: self.implied_provider(&name.type_name),
            depends_on: Vec::new(),
            lifecycle: None,
            connection: None,
            provisioners: Vec::new(),
            list: None,
            check: check.cloned(),
            span: block.header(),
            type_span: block.labels[0].span.clone(),
        };
        let table = Table { entries: |it| &mut it.resources, span: |it: &Resource| &it.span, noun };
        self.declare(table, name, fresh, |this, resource| this.fill_resource(block, resource));
    }

    fn fill_resource(&mut self, block: &Block, resource: &mut Resource) {
        let (content, body) = match resource.name.mode {
            Mode::Managed => self.split(block, &MANAGED),
            Mode::Data | Mode::Ephemeral => self.split(block, &UNMANAGED),
            Mode::Action => self.split_around_config(block, &ACTION),
            Mode::List => self.split_around_config(block, &LIST),
        };
        if resource.name.mode == Mode::List {
            resource.list = Some(Box::new(list_settings(&content)));
        }
        self.set_body(&mut resource.body, body);
        self.refuse_reserved(&content, &["locals"], resource.name.mode.keyword());
        if resource.check.is_some() {
            self.refuse_in_check(&content);
        }
        if let Some(provider) = content.expression("provider").and_then(|it| self.provider_reference(it)) {
            resource.provider = provider;
        }
        self.set_depends_on(&content, &mut resource.depends_on);
        let enabled = self.single(&content, "lifecycle").and_then(|lifecycle| self.lifecycle(lifecycle, resource));
        self.set_repetition(&content, enabled.as_ref(), &mut resource.repetition);

        let (connection, provisioners) = self.provisioning(&content);
        resource.connection = connection.or(resource.connection.take());
        if !provisioners.is_empty() {
            resource.provisioners = provisioners;
        }
    }

    fn split_around_config(&mut self, block: &Block, schema: &BodySchema) -> (Content, Body) {
        let content = block.body.content(schema, self.sink);
        let config = self.single(&content, "config");
        let body = config.map_or_else(|| Body::empty(block.body.span().clone()), |config| config.body.clone());
        (content, body)
    }

    fn refuse_in_check(&mut self, content: &Content) {
        let repetition = ["count", "for_each"].into_iter().filter_map(|name| Some(&content.attribute(name)?.name));
        for name in repetition.chain(content.blocks_of("lifecycle").map(|block| &block.type_name)) {
            self.report(
                Diagnostic::error(format!("Invalid {:?} in a check's data source", name.value))
                    .at(&name.span)
                    .detail("A data source inside a check is read once, whenever the check runs.")
                    .hint("Remove it, or move the data source out of the check."),
            );
        }
    }
}
