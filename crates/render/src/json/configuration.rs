//! The `configuration` member of a plan.

use std::collections::BTreeMap;

use terrane_config::{Config, Module, ModuleCall, ModuleNode, Output, ProviderConfig, Repetition, Resource, Variable};
use terrane_diagnostic::Sink;
use terrane_eval::Reference;
use terrane_model::schema::Schemas;
use terrane_model::{Mode, ModulePath, Name, ProviderSource};

use super::expressions::{attributes, expression, write_body};
use super::state::mode_name;
use super::writer::{Json, Members, array, map, object, string};

pub fn configuration(config: &Config, schemas: &Schemas) -> impl Json {
    object(move |it| {
        let mut writer = Writer { config, schemas, providers: BTreeMap::new() };
        for node in config.nodes() {
            writer.gather_providers(node);
        }
        let own = writer.providers.iter().filter(|(_, provider)| provider.inherited_from.is_none());
        it.add_filled("provider_config", map(own.map(|(key, provider)| (key, writer.provider(provider)))));
        it.add("root_module", object(|it| writer.write_module(it, &ModulePath::root())));
    })
}

struct Writer<'a> {
    config: &'a Config,
    schemas: &'a Schemas,
    providers: BTreeMap<String, Provider<'a>>,
}

/// A provider configuration as one module knows it.
struct Provider<'a> {
    name: Name,
    source: ProviderSource,
    module: &'a ModulePath,
    constraints: String,
    block: Option<&'a ProviderConfig>,
    /// The key of the configuration that it stands for.
    inherited_from: Option<String>,
}

fn provider_key(module: &ModulePath, name: &dyn std::fmt::Display) -> String {
    if module.is_root() { name.to_string() } else { format!("{module}:{name}") }
}

impl<'a> Writer<'a> {
    /// Like Terraform, this finds an inherited provider only by its name in the calling module.
    fn gather_providers(&mut self, node: &'a ModuleNode) {
        let (path, module, requirements) = (&node.path, &node.module, node.module.provider_requirements());
        let entry = |name: &Name, source: &ProviderSource| {
            let constraints = requirements.get(source).map(ToString::to_string).unwrap_or_default();
            Provider {
                name: name.clone(),
                source: source.clone(),
                module: path,
                constraints,
                block: None,
                inherited_from: None,
            }
        };
        for block in module.providers.values() {
            let provider = Provider { block: Some(block), ..entry(&block.name.local_name, &block.source) };
            self.providers.insert(provider_key(path, &block.name), provider);
        }
        let caller = path.parent().map(|(caller, _)| caller);
        for passed in self.config.call(path).iter().flat_map(|call| &call.providers) {
            let (name, source) = (&passed.in_child.value, &passed.in_parent.source);
            let inherited_from =
                caller.as_ref().and_then(|caller| self.origin(provider_key(caller, &passed.in_parent.name), source));
            let own = self.providers.get(&provider_key(path, name)).and_then(|own| own.block);
            if own.is_none_or(|block| block.body.is_empty()) {
                self.providers
                    .insert(provider_key(path, name), Provider { inherited_from, ..entry(&name.local_name, source) });
            }
        }
        for (name, required) in &module.required_providers {
            for alias in &required.aliases {
                self.providers.entry(provider_key(path, alias)).or_insert_with(|| entry(name, &required.source));
            }
        }
        let declared = module.required_providers.iter().map(|(name, required)| entry(name, &required.source));
        let implied =
            requirements.keys().map(|source| Provider { constraints: String::new(), ..entry(&source.name, source) });
        for provider in declared.chain(implied) {
            let inherited_from =
                caller.as_ref().and_then(|caller| self.origin(provider_key(caller, &provider.name), &provider.source));
            self.providers.entry(provider_key(path, &provider.name)).or_insert(Provider { inherited_from, ..provider });
        }
    }

    fn origin(&self, key: String, source: &ProviderSource) -> Option<String> {
        let provider = self.providers.get(&key).filter(|provider| provider.source == *source)?;
        Some(provider.inherited_from.clone().unwrap_or(key))
    }

    fn provider(&self, provider: &Provider) -> impl Json {
        object(move |it| {
            it.add("name", &provider.name).add("full_name", string(&provider.source));
            it.add_some("alias", provider.block.and_then(|block| block.name.alias.as_ref()));
            it.add_filled("version_constraint", &provider.constraints)
                .add_filled("module_address", string(provider.module));
            if let (Some(block), Some(schema)) = (provider.block, self.schemas.get(&provider.source)) {
                it.add_filled("expressions", object(|it| write_body(it, &block.body, &schema.provider().block)));
            }
        })
    }

    fn write_module(&self, it: &mut Members, path: &ModulePath) {
        let Some(module) = self.config.module(path) else { return };
        it.add_filled("outputs", map(module.outputs.iter().map(|(name, it)| (name, output(it)))));
        let resources = [Mode::Managed, Mode::Data].into_iter().flat_map(|mode| of_mode(module, mode));
        it.add_filled("resources", array(resources.map(|it| self.resource(path, it))));
        it.add_filled(
            "module_calls",
            map(module.calls.iter().map(|(name, call)| (name, self.call(path.child(name), call)))),
        );
        it.add_filled("variables", map(module.variables.iter().map(|(name, it)| (name, variable(it)))));
        it.add_filled("actions", array(of_mode(module, Mode::Action).into_iter().map(|it| self.resource(path, it))));
    }

    fn resource(&self, path: &ModulePath, resource: &Resource) -> impl Json {
        object(move |it| {
            let (name, source) = (&resource.name, &resource.provider.source);
            let key = provider_key(path, &resource.provider.name);
            it.add("address", string(name)).add_some("mode", (name.mode != Mode::Action).then(|| mode_name(name.mode)));
            it.add("type", &name.type_name).add("name", &name.name);
            it.add("provider_config_key", &self.origin(key.clone(), source).unwrap_or(key));
            let provisioners = resource.provisioners.iter().map(|provisioner| {
                let arguments = provisioner.body.attributes(&Sink::ignoring());
                object(move |it| {
                    _ = it.add("type", &provisioner.kind.value).add_filled("expressions", attributes(&arguments))
                })
            });
            it.add_filled("provisioners", array(provisioners));
            let schema = self.schemas.get(source).and_then(|schema| schema.resource(name.mode, &name.type_name));
            if name.mode != Mode::Action
                && let Some(schema) = schema
            {
                it.add_filled("expressions", object(|it| write_body(it, &resource.body, schema.widest())));
                it.add("schema_version", schema.version);
            }
            write_repetition(it, &resource.repetition);
            write_dependencies(it, &resource.depends_on);
        })
    }

    fn call(&self, path: ModulePath, call: &ModuleCall) -> impl Json {
        object(move |it| {
            let Some(node) = self.config.node(&path) else { return };
            it.add_some("source", node.source.as_ref().map(|source| &source.value));
            it.add_filled("expressions", attributes(call.arguments.values()));
            write_repetition(it, &call.repetition);
            it.add("module", object(|it| self.write_module(it, &path)));
            it.add_some("version_constraint", node.wanted_version.as_ref().map(|(written, _)| written));
            write_dependencies(it, &call.depends_on);
        })
    }
}

fn of_mode(module: &Module, mode: Mode) -> Vec<&Resource> {
    let mut resources: Vec<&Resource> =
        module.resources.values().filter(|resource| resource.name.mode == mode).collect();
    resources.sort_by_cached_key(|resource| resource.name.to_string());
    resources
}

fn write_repetition(it: &mut Members, repetition: &Repetition) {
    match repetition {
        Repetition::Count(count) => _ = it.add_filled("count_expression", expression(count)),
        Repetition::ForEach(each) => _ = it.add_filled("for_each_expression", expression(each)),
        Repetition::Single | Repetition::Enabled(_) => {}
    }
}

fn write_dependencies(it: &mut Members, depends_on: &[Reference]) {
    it.add_filled("depends_on", array(depends_on.iter().map(|reference| string(&reference.subject))));
}

fn output(output: &Output) -> impl Json {
    object(|it| {
        it.add_filled("sensitive", output.sensitive).add("expression", expression(&output.value));
        write_dependencies(it, &output.depends_on);
        it.add_filled("description", output.description.as_deref().unwrap_or_default());
    })
}

fn variable(variable: &Variable) -> impl Json {
    object(|it| {
        it.add_some("default", variable.default.as_ref());
        it.add_filled("description", variable.description.as_deref().unwrap_or_default());
        it.add_filled("sensitive", variable.sensitive);
    })
}
