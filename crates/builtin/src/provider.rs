//! The `Provider` trait over a table of types.

use std::collections::BTreeMap;
use std::sync::Arc;

use terrane_diagnostic::{Diagnostic, Errors};
use terrane_model::schema::{Block, Capabilities, FunctionSchema, ProviderSchema, Schema};
use terrane_model::state::Attributes;
use terrane_model::{Mode, Name};
use terrane_provider::{
    Answer, ApplyRequest, FunctionFailure, MoveRequest, PlanRequest, Planned, Problem, Provider, ProviderFactory,
    Remote, ResourceType, Written,
};
use terrane_value::Value;

use crate::types::{Data, Described, Function, Managed, about, member};

/// It holds no state, so every configuration and every run shares one.
#[derive(Default)]
pub struct BuiltIn {
    managed: Table<dyn Managed>,
    data: Table<dyn Data>,
    functions: Vec<Function>,
}

type Table<T> = BTreeMap<&'static str, (Arc<Schema>, Box<T>)>;

impl BuiltIn {
    pub fn with_resource(mut self, name: &'static str, ty: impl Managed + 'static) -> BuiltIn {
        self.managed.insert(name, (Arc::new(ty.schema()), Box::new(ty)));
        self
    }

    pub fn with_data(mut self, name: &'static str, ty: impl Data + 'static) -> BuiltIn {
        self.data.insert(name, (Arc::new(ty.schema()), Box::new(ty)));
        self
    }

    pub fn with_functions(self, functions: impl Into<Vec<Function>>) -> BuiltIn {
        BuiltIn { functions: functions.into(), ..self }
    }
}

fn find<'a, T: ?Sized>(table: &'a Table<T>, ty: ResourceType<'_>) -> Result<&'a T, Diagnostic> {
    let missing = || Diagnostic::error(format!("The built-in provider has no {} {:?}", ty.mode.noun(), ty.name));
    table.get(ty.name).map(|(_, ty)| &**ty).ok_or_else(missing)
}

pub struct Factory(pub Arc<BuiltIn>);

impl ProviderFactory for Factory {
    fn schema(&self) -> Result<Arc<dyn ProviderSchema>, Errors> {
        Ok(self.0.clone())
    }

    fn start(&self) -> Result<Arc<dyn Provider>, Errors> {
        Ok(self.0.clone())
    }
}

impl ProviderSchema for BuiltIn {
    fn provider(&self) -> Arc<Schema> {
        Arc::default()
    }

    fn provider_meta(&self) -> Option<Arc<Schema>> {
        None
    }

    fn resource(&self, mode: Mode, type_name: &str) -> Option<Arc<Schema>> {
        match mode {
            Mode::Managed => self.managed.get(type_name).map(|(schema, _)| schema.clone()),
            Mode::Data => self.data.get(type_name).map(|(schema, _)| schema.clone()),
            Mode::Ephemeral | Mode::Action => None,
        }
    }

    fn type_names(&self, mode: Mode) -> Vec<Name> {
        match mode {
            Mode::Managed => self.managed.keys().map(|name| Name::from(*name)).collect(),
            Mode::Data => self.data.keys().map(|name| Name::from(*name)).collect(),
            Mode::Ephemeral | Mode::Action => Vec::new(),
        }
    }

    fn function(&self, name: &str) -> Option<Arc<FunctionSchema>> {
        self.functions.iter().find(|function| function.name == name).map(|function| Arc::new(function.schema()))
    }

    fn function_names(&self) -> Vec<Name> {
        self.functions.iter().map(|function| function.name.into()).collect()
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities { moves_resources: true, ..Capabilities::default() }
    }
}

impl Provider for BuiltIn {
    fn validate_provider(&self, _config: &Value) -> Answer<()> {
        Answer::ok(())
    }

    fn configure(&self, _config: &Value) -> Answer<()> {
        Answer::ok(())
    }

    fn validate(&self, ty: ResourceType<'_>, config: &Value) -> Answer<()> {
        let described = match ty.mode {
            Mode::Data => find(&self.data, ty).map(|found| found as &dyn Described),
            _ => find(&self.managed, ty).map(|found| found as &dyn Described),
        };
        let mut problems = described.map_or_else(|missing| vec![missing.into()], |it| it.validate(config));
        check_against_schema(ty, config, &mut problems);
        Answer { result: Some(()), problems }
    }

    fn upgrade(&self, ty: ResourceType<'_>, _version: u64, stored: &Attributes) -> Answer<Value> {
        decode(&ty.schema.block, stored).into()
    }

    fn read(&self, ty: ResourceType<'_>, current: &Remote) -> Answer<Remote> {
        let exists = find(&self.managed, ty).and_then(|found| found.exists(&current.value));
        let gone = || Value::null(ty.schema.block.ty().clone());
        exists.map(|exists| Remote::new(if exists { current.value.clone() } else { gone() })).into()
    }

    fn plan(&self, ty: ResourceType<'_>, request: PlanRequest<'_>) -> Answer<Planned> {
        let planned = find(&self.managed, ty).map(|found| match request.proposed {
            deleted if deleted.is_null() => (deleted.clone(), Vec::new()),
            proposed => found.plan(&request.prior.value, proposed, request.config),
        });
        planned
            .map(|(value, requires_replace)| Planned { object: Remote::new(value), requires_replace, legacy: false })
            .into()
    }

    fn apply(&self, ty: ResourceType<'_>, request: ApplyRequest<'_>) -> Answer<Written> {
        let written = find(&self.managed, ty).and_then(|found| match &request.planned.value {
            deleted if deleted.is_null() => Ok((deleted.clone(), found.delete(request.prior))),
            planned => Ok((found.write(planned)?, Vec::new())),
        });
        // A failure still has an answer, since nothing is left in doubt: the object is as it was.
        let (value, problems) = written.unwrap_or_else(|failure| (request.prior.clone(), vec![failure.into()]));
        Answer { result: Some(Written { object: Remote::new(value), legacy: false }), problems }
    }

    fn read_data(&self, ty: ResourceType<'_>, config: &Value) -> Answer<Value> {
        find(&self.data, ty).map_err(Problem::from).and_then(|found| found.read(config)).into()
    }

    fn import(&self, ty: ResourceType<'_>, requested: &Value) -> Answer<Vec<Remote>> {
        let imported = find(&self.managed, ty).and_then(|found| {
            found.import(requested.get("id").unwrap_or(requested)).ok_or_else(|| {
                Diagnostic::error(format!("{} cannot be imported", ty.name)).hint("Let an apply create it instead.")
            })
        });
        imported.map(|value| vec![Remote::new(value)]).into()
    }

    fn move_resource(&self, ty: ResourceType<'_>, from: MoveRequest<'_>) -> Answer<Remote> {
        let moved = find(&self.managed, ty).and_then(|found| {
            found.take_over(&from).unwrap_or_else(|| {
                Err(Diagnostic::error("Unable to move resource state")
                    .detail(format!("A {} cannot take over the object of a {}.", ty.name, from.type_name))
                    .hint("Remove the moved block, so that the old object is destroyed and a new one created."))
            })
        });
        moved.map(Remote::new).into()
    }

    fn call_function(
        &self,
        name: &str,
        _schema: &FunctionSchema,
        arguments: &[Value],
    ) -> Result<Value, FunctionFailure> {
        match (self.functions.iter().find(|function| function.name == name), arguments) {
            (Some(function), [argument]) => function.call(argument),
            _ => {
                Err(FunctionFailure { message: format!("there is no function {name:?} of that form"), argument: None })
            }
        }
    }
}

fn check_against_schema(ty: ResourceType<'_>, config: &Value, problems: &mut Vec<Problem>) {
    if let Some(message) = &ty.schema.block.description.deprecation {
        problems.push(Diagnostic::warning(format!("{} is deprecated", ty.name)).hint(message).into());
    }
    for (name, attribute) in &ty.schema.block.attributes {
        let value = member(config, name);
        let diagnostic = match &attribute.description.deprecation {
            _ if value.is_null() && attribute.required => Diagnostic::error("Missing required argument")
                .detail(format!("{name:?} is null."))
                .hint("Give it a value."),
            _ if value.is_null() => continue,
            _ if attribute.computed && !attribute.optional => Diagnostic::error(format!("{name:?} is read-only"))
                .detail("The provider decides its value.")
                .hint("Remove this argument."),
            Some(message) if !value.is_unknown() => {
                Diagnostic::warning(format!("{name:?} is deprecated")).hint(message)
            }
            _ => continue,
        };
        problems.push(about(name, diagnostic));
    }
}

pub fn decode(schema: &Block, stored: &Attributes) -> Result<Value, Diagnostic> {
    stored.decode(schema.ty()).map_err(|cause| {
        Diagnostic::error("Cannot read the stored object")
            .detail(format!("Its attributes in the state are damaged: {cause}."))
            .hint("Restore the state from a backup, or forget the object with `terrane state rm`.")
    })
}
