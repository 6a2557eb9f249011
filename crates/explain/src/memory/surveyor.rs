//! Goes through a configuration, and makes an entry for each item that matters.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};
use terrane_config::{Config, IgnoreChanges, ModuleNode, ProviderConfig, Repetition, Resource, Variable};
use terrane_diagnostic::Sink;
use terrane_engine::Context;
use terrane_eval::{SettingRole, content_of, settings_at};
use terrane_model::{
    InstanceKey, Mode, ModulePath, Name, Plan, ProviderAddress, ResourceAddress, ResourceBlock, schema,
};
use terrane_syntax::{Body, Content, Expression};
use terrane_value::PathStep;

use super::digest::{Digest, Digester};
use super::item::{Item, Owner};
use super::reach::{Place, Reads};
use super::survey::{Entry, Secrecy, Survey, package_of};
use super::words::Words;

/// The arguments of providers that go into their objects, with the attributes that they go to. They are in the state,
/// so unlike the rest of a provider block they are no secret.
pub const PASSED_TO_RESOURCES: [(&str, &[&str]); 5] = [
    ("default_tags", &["tags_all"]),
    ("default_labels", &["effective_labels", "terraform_labels"]),
    ("region", &["region"]),
    ("project", &["project"]),
    ("zone", &["zone"]),
];

/// Of a block that has no objects before the plan or after it, only what would give it some matters.
pub fn survey(context: &Context, plan: &Plan, digester: &Digester) -> Survey {
    let stored = plan.prior_state.resources.keys().map(ResourceAddress::block);
    let occupied = stored.chain(plan.changes.iter().map(|change| change.address.block())).collect();
    let (config, entries) = (context.config, FxHashMap::default());
    let mut surveyor = Surveyor { context, config, plan, digester, entries, wanted: Vec::new() };
    for node in config.nodes() {
        surveyor.add_module(node, &occupied);
    }
    while let Some(item) = surveyor.wanted.pop() {
        if !surveyor.entries.contains_key(&item) {
            surveyor.add_named(item);
        }
    }
    Survey::of(surveyor.entries)
}

struct Surveyor<'a> {
    context: &'a Context<'a>,
    config: &'a Config,
    plan: &'a Plan,
    digester: &'a Digester<'a>,
    entries: FxHashMap<Item, Entry>,
    /// What is read, and may have no entry yet.
    wanted: Vec<Item>,
}

impl Surveyor<'_> {
    fn add(&mut self, item: Item, reads: Reads, secrecy: Secrecy, write: impl FnOnce(&mut Digest)) {
        let mut digest = self.digester.begin(&item);
        write(&mut digest);
        self.wanted.extend(reads.items.iter().cloned());
        let secrecy = if reads.calls_sensitive { secrecy.max(Secrecy::OwnText) } else { secrecy };
        let has_literal = digest.has_literal;
        self.entries.insert(item, Entry { digest: digest.finish(), has_literal, reads, secrecy });
    }

    fn add_expression(&mut self, item: Item, place: &Place, expression: &Expression, secrecy: Secrecy) {
        let mut reads = Reads::default();
        reads.add(place, expression, &[]);
        self.add(item, reads, secrecy, |digest| digest.expression(expression));
    }

    fn add_repetition(&mut self, item: Item, module: &ModulePath, repetition: &Repetition) {
        if let Some(expression) = repetition.expression() {
            let place = Place { config: self.config, module, repetition: None };
            self.add_expression(item, &place, expression, Secrecy::None);
        }
    }

    fn add_module(&mut self, node: &ModuleNode, occupied: &FxHashSet<ResourceBlock>) {
        let (path, module) = (&node.path, &node.module);
        self.add(Item::BlockNames(path.clone()), Reads::default(), Secrecy::None, |digest| {
            module.resources.keys().for_each(|name| digest.word(name));
            module.calls.keys().for_each(|name| digest.word(name));
        });
        self.add_source(path);
        for call in module.calls.values() {
            self.add_repetition(Item::Expansion(path.child(&call.name)), path, &call.repetition);
            self.add(Item::ArgumentNames(path.child(&call.name)), Reads::default(), Secrecy::None, |digest| {
                call.arguments.keys().collect::<BTreeSet<_>>().into_iter().for_each(|name| digest.word(name));
            });
        }
        for resource in module.resources.values() {
            let block = ResourceBlock { module: path.clone(), resource: resource.name.clone() };
            self.add_repetition(Item::Repetition(block.clone()), path, &resource.repetition);
            if occupied.contains(&block) || !matches!(resource.name.mode, Mode::Managed | Mode::Data) {
                self.add_resource(block, resource);
            }
        }
        for provider in module.providers.values() {
            self.add_provider(path, provider);
        }
        // A secret variable or an ephemeral output makes a secret of what it reads, even if no object needs it.
        let secrets = module.variables.values().filter(|variable| variable.is_secret() && !path.is_root());
        self.wanted.extend(secrets.map(|variable| Item::Declaration(path.clone(), variable.name.clone())));
        let outputs = module.outputs.values().filter(|output| path.is_root() || output.ephemeral);
        self.wanted.extend(outputs.map(|output| Item::Output(path.clone(), output.name.clone())));
    }

    fn add_source(&mut self, path: &ModulePath) {
        let (config, digester) = (self.config, self.digester);
        let package = package_of(config, path);
        if path.is_root() || package.as_ref().is_some_and(|package| package != path) {
            return;
        }
        self.add(Item::Source(path.clone()), Reads::default(), Secrecy::None, |digest| {
            if package.is_none() {
                return digester.add_folder(digest, path);
            }
            // Whoever could guess all this text has its secrets already. Git gives it other line ends on Windows.
            let sources = config.nodes().filter(|node| path.contains(&node.path)).flat_map(|node| &node.module.sources);
            sources.flat_map(|source| source.text().lines()).for_each(|line| digest.word(line));
        });
    }

    fn add_resource(&mut self, block: ResourceBlock, resource: &Resource) {
        let Ok(schemas) = self.context.providers.schema(&resource.provider.source) else { return };
        let Some(schema) = schemas.resource(resource.name.mode, &resource.name.type_name) else { return };
        let repetition = Some(Item::Repetition(block.clone()));
        let place = Place { config: self.config, module: &block.module, repetition };
        let secrecy = if resource.name.mode == Mode::Ephemeral { Secrecy::Whole } else { Secrecy::None };
        self.add_body(Owner::Resource(block.clone()), &place, (&resource.body, schema.widest()), |_| secrecy);
        self.add_connections(&block, &place, resource);
        let ignored = match &resource.lifecycle().ignore_changes {
            IgnoreChanges::All => vec!["all".to_owned()],
            IgnoreChanges::Paths(paths) => paths.iter().map(|path| path.value.to_string()).collect(),
        };
        if !ignored.is_empty() {
            let write = |digest: &mut Digest| ignored.iter().for_each(|path| digest.word(path));
            self.add(Item::IgnoredChanges(block.clone()), Reads::default(), Secrecy::None, write);
        }
    }

    /// No object has a setting of this name, so the entry serves only to make secrets of what it reads.
    fn add_connections(&mut self, block: &ResourceBlock, place: &Place, resource: &Resource) {
        let mut reads = Reads::default();
        let of_provisioners = resource.provisioners.iter().flat_map(|provisioner| &provisioner.connection);
        for connection in resource.connection.iter().chain(of_provisioners) {
            for attribute in connection.body.attributes(&Sink::ignoring()) {
                reads.add(place, &attribute.value, &[]);
            }
        }
        if !reads.items.is_empty() {
            let item = Item::Setting(Owner::Resource(block.clone()), "connection".into());
            // The plan keeps no digest of what a connection reads itself.
            self.add(item, Reads { reads_files: false, ..reads }, Secrecy::Whole, |digest| digest.literal(""));
        }
    }

    fn add_provider(&mut self, module: &ModulePath, provider: &ProviderConfig) {
        let Ok(schemas) = self.context.providers.schema(&provider.source) else { return };
        let (source, alias) = (provider.source.clone(), provider.name.alias.clone());
        let owner = Owner::Provider(ProviderAddress { module: module.clone(), source, alias, key: InstanceKey::None });
        // The `for_each` of a provider counts as one more of its settings.
        let repetition = Item::Setting(owner.clone(), "for_each".into());
        let place = Place { config: self.config, module, repetition: Some(repetition.clone()) };
        if let Some(for_each) = &provider.for_each {
            self.add_expression(repetition, &place, for_each, Secrecy::None);
        }
        self.add_body(owner, &place, (&provider.body, &schemas.provider().block), |name| {
            if PASSED_TO_RESOURCES.iter().any(|(passed, _)| *passed == name) { Secrecy::None } else { Secrecy::Whole }
        });
    }

    fn add_body(
        &mut self,
        owner: Owner,
        place: &Place,
        (body, schema): (&Body, &schema::Block),
        secrecy_of: impl Fn(&str) -> Secrecy,
    ) {
        let content = content_of(body, schema);
        let attributes = content.attributes.iter().map(|attribute| attribute.name.value.clone());
        let names: BTreeSet<Name> =
            attributes.chain(content.blocks.iter().map(|block| block.generated_type().into())).collect();
        for name in &names {
            let (reads, secrecy) = reads_of_setting(place, &content, schema, name);
            // The plan keeps no digest of what a provider block reads itself.
            let reads_files = reads.reads_files && matches!(owner, Owner::Resource(_));
            self.add_setting(&owner, name, &content, Reads { reads_files, ..reads }, secrecy.max(secrecy_of(name)));
        }
        let write = |digest: &mut Digest| names.iter().for_each(|name| digest.word(name));
        self.add(Item::SettingNames(owner), Reads::default(), Secrecy::None, write);
    }

    fn add_setting(&mut self, owner: &Owner, name: &Name, content: &Content, reads: Reads, secrecy: Secrecy) {
        let blocks: Vec<_> = content.blocks.iter().filter(|block| block.generated_type() == &**name).collect();
        if blocks.len() > 1 && secrecy == Secrecy::None && !reads.calls_sensitive {
            for (position, block) in blocks.iter().enumerate() {
                let item = Item::NestedBlock(owner.clone(), name.clone(), position);
                self.add(item, Reads::default(), secrecy, |digest| digest.block(block));
            }
        }
        self.add(Item::Setting(owner.clone(), name.clone()), reads, secrecy, |digest| {
            content.expression(name).into_iter().for_each(|expression| digest.expression(expression));
            blocks.iter().for_each(|block| digest.block(block));
        });
    }

    /// Adds what an expression can name. One that is not declared gets no entry.
    fn add_named(&mut self, item: Item) -> Option<()> {
        let config = self.config;
        let written_in = item.written_in().unwrap_or_default();
        let module = config.module(&written_in)?;
        let mut place = Place { config, module: &written_in, repetition: None };
        match &item {
            Item::Input(name) => self.add_input(module.variables.get(name)?),
            Item::Workspace => {
                let workspace = self.context.workspace;
                self.add(item, Reads::default(), Secrecy::None, |digest| digest.word(workspace));
            }
            Item::Declaration(path, name) => self.add_declaration(path, module.variables.get(name)?),
            Item::Local(_, name) => {
                self.add_expression(item.clone(), &place, &module.locals.get(name)?.value, Secrecy::None);
            }
            Item::Output(_, name) => {
                let output = module.outputs.get(name)?;
                let secrecy = match (output.ephemeral, output.sensitive) {
                    (true, _) => Secrecy::Whole,
                    (_, true) => Secrecy::OwnText,
                    _ => Secrecy::None,
                };
                self.add_expression(item.clone(), &place, &output.value, secrecy);
            }
            Item::Argument(callee, name) => {
                place.repetition = Some(Item::Expansion(callee.clone()));
                let argument = config.call(callee)?.arguments.get(name)?;
                self.add_expression(item.clone(), &place, &argument.value, Secrecy::None);
            }
            _ => {}
        }
        Some(())
    }

    fn add_input(&mut self, variable: &Variable) {
        let given = self.plan.variables.get(&variable.name);
        let Some(value) = given.and_then(|given| variable.constraint.apply(given).ok()) else { return };
        let value = if value.is_null() && !variable.nullable { variable.default.as_ref() } else { Some(&value) };
        self.add(Item::Input(variable.name.clone()), Reads::default(), secrecy_of_variable(variable), |digest| {
            // Even that a secret is null or false is part of it.
            digest.literal("");
            value.into_iter().for_each(|value| digest.value(value));
        });
    }

    fn add_declaration(&mut self, module: &ModulePath, variable: &Variable) {
        let reads = Reads { items: vec![Item::Argument(module.clone(), variable.name.clone())], ..Reads::default() };
        let item = Item::Declaration(module.clone(), variable.name.clone());
        self.add(item, reads, secrecy_of_variable(variable), |digest| {
            digest.word(variable.nullable);
            variable.default.iter().for_each(|default| digest.value(default));
            variable.constraint.as_written().into_iter().for_each(|written| digest.expression(written));
        });
    }
}

fn secrecy_of_variable(variable: &Variable) -> Secrecy {
    if variable.is_secret() { Secrecy::Whole } else { Secrecy::None }
}

fn reads_of_setting(place: &Place, content: &Content, schema: &schema::Block, name: &Name) -> (Reads, Secrecy) {
    let (mut reads, mut secrecy) = (Reads::default(), Secrecy::None);
    for setting in settings_at(content, schema, &[PathStep::attribute(name.clone())]) {
        let iterators: Vec<_> = setting.loops.iter().map(|outer| outer.iterator.clone()).collect();
        reads.add(place, &setting.expression, &iterators);
        secrecy = secrecy.max(match setting.role {
            SettingRole::WriteOnlyArgument => Secrecy::Whole,
            SettingRole::SensitiveArgument => Secrecy::OwnText,
            SettingRole::Argument | SettingRole::ForEach => Secrecy::None,
        });
    }
    (reads, secrecy)
}
