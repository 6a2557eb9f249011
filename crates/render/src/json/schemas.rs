//! `providers schema -json`

use terrane_model::Mode;
use terrane_model::schema::{
    Attribute, Block, Description, FunctionSchema, IdentitySchema, NestedBlock, Nesting, Parameter, ProviderSchema,
    Schema, Schemas,
};

use super::writer::{Json, Members, array, map, object};

pub(super) const FORMAT_VERSION: &str = "1.0";

pub fn provider_schemas(schemas: &Schemas) -> String {
    object(|it| _ = it.add("format_version", FORMAT_VERSION).add_filled("provider_schemas", by_provider(schemas)))
        .to_line()
}

pub(super) fn by_provider(schemas: &Schemas) -> impl Json {
    map(schemas.iter().map(|(source, schema)| (source.to_string(), object(|it| write_provider(it, &**schema)))))
}

fn write_provider(it: &mut Members, provider: &dyn ProviderSchema) {
    let types = |mode| {
        provider
            .type_names(mode)
            .into_iter()
            .filter_map(move |name| Some((name.clone(), provider.resource(mode, &name)?)))
    };
    it.add("provider", object(|it| write_schema(it, &provider.provider())));
    for (key, mode) in [
        ("resource_schemas", Mode::Managed),
        ("data_source_schemas", Mode::Data),
        ("ephemeral_resource_schemas", Mode::Ephemeral),
        ("list_resource_schemas", Mode::List),
    ] {
        it.add_filled(key, map(types(mode).map(|(name, schema)| (name, object(move |it| write_schema(it, &schema))))));
    }
    let functions =
        provider.function_names().into_iter().filter_map(|name| Some((name.clone(), provider.function(&name)?)));
    it.add_filled(
        "functions",
        map(functions.map(|(name, function)| (name, object(move |it| write_function(it, &function))))),
    );
    let identities = types(Mode::Managed).filter_map(|(name, schema)| Some((name, schema.identity.clone()?)));
    it.add_filled(
        "resource_identity_schemas",
        map(identities.map(|(name, schema)| (name, object(move |it| write_identity(it, &schema))))),
    );
    let actions =
        types(Mode::Action).map(|(name, schema)| (name, object(move |it| _ = it.add("block", block(&schema.block)))));
    it.add_filled("action_schemas", map(actions));
}

fn write_schema(it: &mut Members, schema: &Schema) {
    it.add("version", schema.version).add("block", block(&schema.block));
}

fn block(block: &Block) -> impl Json {
    object(|it| write_block(it, block))
}

fn write_block(it: &mut Members, block: &Block) {
    write_attributes(it, block);
    it.add_filled(
        "block_types",
        map(block.blocks.iter().map(|(name, nested)| (name, object(|it| write_nested(it, nested))))),
    );
    write_description(it, &block.description);
}

fn write_nested(it: &mut Members, nested: &NestedBlock) {
    it.add("nesting_mode", nesting(nested.nesting)).add("block", block(&nested.block));
    it.add_filled("min_items", nested.min_items).add_filled("max_items", nested.max_items);
    it.add_filled("computed", nested.computed);
}

fn write_attributes(it: &mut Members, block: &Block) {
    let attributes =
        block.attributes.iter().map(|(name, attribute)| (name, object(|it| write_attribute(it, attribute))));
    it.add_filled("attributes", map(attributes));
}

fn write_attribute(it: &mut Members, attribute: &Attribute) {
    match &attribute.nested {
        None => it.add("type", &attribute.ty),
        Some(nested) => it.add(
            "nested_type",
            object(|it| {
                write_attributes(it, &nested.object);
                it.add("nesting_mode", nesting(nested.nesting));
            }),
        ),
    };
    write_description(it, &attribute.description);
    it.add_filled("required", attribute.required).add_filled("optional", attribute.optional);
    it.add_filled("computed", attribute.computed).add_filled("sensitive", attribute.sensitive);
    it.add_filled("write_only", attribute.write_only);
}

fn write_description(it: &mut Members, description: &Description) {
    it.add_filled("description", &description.text);
    it.add("description_kind", if description.markdown { "markdown" } else { "plain" });
    it.add_filled("deprecated", description.deprecation.is_some());
    it.add_filled("deprecation_message", description.deprecation.as_deref().unwrap_or_default());
}

fn nesting(nesting: Nesting) -> &'static str {
    match nesting {
        Nesting::Single => "single",
        Nesting::Group => "group",
        Nesting::List => "list",
        Nesting::Set => "set",
        Nesting::Map => "map",
    }
}

fn write_identity(it: &mut Members, identity: &IdentitySchema) {
    let attributes = identity.block.attributes.iter().map(|(name, attribute)| {
        let described = object(|it| {
            it.add("type", &attribute.ty).add_filled("description", &attribute.description.text);
            it.add_filled("required_for_import", attribute.required)
                .add_filled("optional_for_import", attribute.optional);
        });
        (name, described)
    });
    it.add("version", identity.version).add_filled("attributes", map(attributes));
}

fn write_function(it: &mut Members, function: &FunctionSchema) {
    it.add_filled("description", &function.description.text).add_filled("summary", &function.summary);
    it.add_filled("deprecation_message", function.description.deprecation.as_deref().unwrap_or_default());
    it.add("return_type", &function.returns).add_filled("parameters", array(function.parameters.iter().map(parameter)));
    it.add_some("variadic_parameter", function.variadic.as_ref().map(parameter));
}

fn parameter(parameter: &Parameter) -> impl Json {
    object(|it| {
        it.add("name", &parameter.name).add_filled("description", &parameter.description.text);
        it.add_filled("is_nullable", parameter.allows_null).add("type", &parameter.ty);
    })
}
