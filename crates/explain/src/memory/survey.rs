//! The items of a configuration that matter to its objects and outputs, each with its digest if it may have one.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};
use terrane_config::{Config, IgnoreChanges, ModuleNode, ProviderConfig, Repetition, Resource, Variable, local_folder};
use terrane_diagnostic::Sink;
use terrane_engine::Context;
use terrane_eval::{SettingRole, content_of, settings_at};
use terrane_model::{InstanceKey, Mode, ModulePath, Name, Plan, ProviderAddress, ResourceBlock, schema};
use terrane_syntax::{Body, Content, Expression};
use terrane_value::PathStep;

use super::digest::{Digest, Words};
use super::item::{Item, Owner};
use super::reach::{Place, Reads};

/// The arguments of providers that go into their objects, with the attributes that they go to. They are in the state,
/// so unlike the rest of a provider block they are no secret.
pub const PASSED_TO_RESOURCES: [(&str, &[&str]); 5] = [
    ("default_tags", &["tags_all"]),
    ("default_labels", &["effective_labels", "terraform_labels"]),
    ("region", &["region"]),
    ("project", &["project"]),
    ("zone", &["zone"]),
];

#[derive(Default)]
pub struct Survey {
    entries: FxHashMap<Item, Entry>,
    /// What is secret, or feeds what is.
    secrets: FxHashSet<Item>,
}

struct Entry {
    digest: u64,
    /// Text that only refers to others gives nothing away.
    has_literal: bool,
    reads: Reads,
    secrecy: Secrecy,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Secrecy {
    None,
    /// It is sensitive, but goes into the state as it is, so what it reads is no more secret for that.
    OwnText,
    /// So is all that it reads.
    Whole,
}

impl Survey {
    /// Of the blocks that are not `occupied`, only what would give them instances matters.
    pub fn new(context: &Context, plan: &Plan, salt: &str, occupied: &FxHashSet<ResourceBlock>) -> Survey {
        let survey = Survey::default();
        let mut surveyor = Surveyor { context, config: context.config, plan, salt, survey, wanted: Vec::new() };
        for node in context.config.nodes() {
            surveyor.add_module(node, occupied);
        }
        while let Some(item) = surveyor.wanted.pop() {
            if !surveyor.survey.entries.contains_key(&item) {
                surveyor.add_named(item);
            }
        }
        surveyor.finish()
    }

    /// It has none if it does not matter, or must not be digested.
    pub fn digest(&self, item: &Item) -> Option<u64> {
        let entry = self.entries.get(item)?;
        let is_secret = entry.secrecy != Secrecy::None || self.secrets.contains(item);
        if is_secret && entry.has_literal { None } else { Some(entry.digest) }
    }

    pub fn items(&self) -> impl Iterator<Item = &Item> {
        self.entries.keys()
    }

    pub fn feeds_a_secret(&self, item: &Item) -> bool {
        self.secrets.contains(item)
    }

    /// A plan does not say who read a file. So if a secret may have, no file has a digest.
    pub fn may_digest_files(&self) -> bool {
        let is_secret = |item, entry: &Entry| entry.secrecy != Secrecy::None || self.secrets.contains(item);
        !self.entries.iter().any(|(item, entry)| entry.reads.reads_files && is_secret(item, entry))
    }

    /// These items, and all that they read.
    pub fn with_all_read<'s>(&'s self, items: impl IntoIterator<Item = &'s Item>) -> FxHashSet<&'s Item> {
        let mut reached = FxHashSet::default();
        let mut pending: Vec<&Item> = items.into_iter().collect();
        while let Some(item) = pending.pop() {
            if reached.insert(item)
                && let Some(entry) = self.entries.get(item)
            {
                pending.extend(&entry.reads.items);
            }
        }
        reached
    }
}

/// The outermost module around `module`, or itself, that comes from elsewhere than a local folder.
pub fn package_of(config: &Config, module: &ModulePath) -> Option<ModulePath> {
    let is_fetched = |path: &ModulePath| {
        let source = config.node(path).and_then(|node| node.source.as_ref());
        source.is_some_and(|source| local_folder("".as_ref(), &source.value).is_none())
    };
    std::iter::successors(Some(module.clone()), |path| Some(path.parent()?.0)).filter(is_fetched).last()
}

struct Surveyor<'a> {
    context: &'a Context<'a>,
    config: &'a Config,
    plan: &'a Plan,
    salt: &'a str,
    survey: Survey,
    /// What is read, and may have no entry yet.
    wanted: Vec<Item>,
}

impl Surveyor<'_> {
    fn add(&mut self, item: Item, reads: Reads, secrecy: Secrecy, write: impl FnOnce(&mut Digest)) {
        let mut digest = Digest::of(self.salt, &item);
        write(&mut digest);
        self.wanted.extend(reads.items.iter().cloned());
        let secrecy = if reads.calls_sensitive { secrecy.max(Secrecy::OwnText) } else { secrecy };
        let has_literal = digest.has_literal;
        self.survey.entries.insert(item, Entry { digest: digest.finish(), has_literal, reads, secrecy });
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
        if package_of(self.config, path).as_ref() == Some(path) {
            self.add_package(path);
        }
        for call in module.calls.values() {
            self.add_repetition(Item::Expansion(path.child(&call.name)), path, &call.repetition);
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

    /// Whoever could guess all this text has its secrets already.
    fn add_package(&mut self, path: &ModulePath) {
        let inside = self.config.nodes().filter(|node| path.contains(&node.path));
        let sources: Vec<_> = inside.flat_map(|node| &node.module.sources).collect();
        self.add(Item::Package(path.clone()), Reads::default(), Secrecy::None, |digest| {
            // Git gives other line ends on Windows.
            sources.iter().flat_map(|source| source.text().lines()).for_each(|line| digest.word(line));
        });
    }

    fn add_resource(&mut self, block: ResourceBlock, resource: &Resource) {
        let Ok(schemas) = self.context.providers.schema(&resource.provider.source) else { return };
        let Some(schema) = schemas.resource(resource.name.mode, &resource.name.type_name) else { return };
        let repetition = Some(Item::Repetition(block.clone()));
        let place = Place { config: self.config, module: &block.module, repetition };
        let secrecy = if resource.name.mode == Mode::Ephemeral { Secrecy::Whole } else { Secrecy::None };
        self.add_body(Owner::Resource(block.clone()), &place, (&resource.body, &schema.block), |_| secrecy);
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

    fn finish(self) -> Survey {
        let survey = self.survey;
        let mut sources = Vec::new();
        for (item, entry) in &survey.entries {
            sources.extend(&entry.reads.made_sensitive);
            if entry.secrecy == Secrecy::Whole {
                sources.push(item);
            }
        }
        let secrets = survey.with_all_read(sources).into_iter().cloned().collect();
        Survey { secrets, ..survey }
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
