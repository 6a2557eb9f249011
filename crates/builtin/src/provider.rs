//! The `Provider` trait over a table of types.

use std::collections::BTreeMap;
use std::sync::Arc;

use terrane_diagnostic::{Diagnostic, Errors};
use terrane_environment::Environment;
use terrane_model::schema::{Attribute, Block, Capabilities, FunctionSchema, ProviderSchema, Schema};
use terrane_model::state::Attributes;
use terrane_model::{Mode, Name};
use terrane_provider::{
    Answer, ApplyRequest, FunctionFailure, MoveRequest, PlanRequest, Planned, Problem, Provider, ProviderFactory,
    Remote, ResourceType, Written,
};
use terrane_value::{Path, Value};

use crate::types::{BuiltInFunction, DataSource, Described, ManagedResource, about, member, updated};

/// The types and functions of one provider. It holds no state, so every configuration and every run shares one.
#[derive(Default)]
pub struct BuiltIn {
    managed: Table<dyn ManagedResource>,
    data: Table<dyn DataSource>,
    functions: Vec<BuiltInFunction>,
}

type Table<T> = BTreeMap<&'static str, TableEntry<T>>;

struct TableEntry<T: ?Sized> {
    schema: Arc<Schema>,
    behaviour: Box<T>,
}

impl BuiltIn {
    pub fn with_resource(mut self, name: &'static str, ty: impl ManagedResource + 'static) -> BuiltIn {
        self.managed.insert(name, TableEntry { schema: Arc::new(ty.schema()), behaviour: Box::new(ty) });
        self
    }

    pub fn with_data(mut self, name: &'static str, ty: impl DataSource + 'static) -> BuiltIn {
        self.data.insert(name, TableEntry { schema: Arc::new(ty.schema()), behaviour: Box::new(ty) });
        self
    }

    pub fn with_functions(self, functions: impl Into<Vec<BuiltInFunction>>) -> BuiltIn {
        BuiltIn { functions: functions.into(), ..self }
    }
}

fn find<'a, T: ?Sized>(table: &'a Table<T>, ty: ResourceType<'_>) -> Result<&'a T, Diagnostic> {
    match table.get(ty.name) {
        Some(entry) => Ok(&entry.behaviour),
        None => Err(Diagnostic::error(format!("The built-in provider has no {} {:?}", ty.mode.noun(), ty.name))),
    }
}

/// A built-in provider at work for one run, whose root its paths start from.
#[derive(Clone)]
pub struct InProcess {
    pub types: Arc<BuiltIn>,
    pub environment: Environment,
}

impl InProcess {
    fn managed(&self, ty: ResourceType<'_>) -> Result<&(dyn ManagedResource + 'static), Diagnostic> {
        find(&self.types.managed, ty)
    }

    fn refresh(&self, ty: ResourceType<'_>, current: &Value) -> Result<Remote, Diagnostic> {
        if self.managed(ty)?.exists(&self.environment, current)? {
            Ok(Remote::new(current.clone()))
        } else {
            Ok(Remote::new(Value::null(ty.schema.block.ty().clone())))
        }
    }

    /// Gives the object as it now is, and any warnings.
    fn change(&self, ty: ResourceType<'_>, request: &ApplyRequest<'_>) -> Result<(Value, Vec<Problem>), Diagnostic> {
        let managed = self.managed(ty)?;
        let planned = &request.planned.value;
        if planned.is_null() {
            return Ok((planned.clone(), managed.delete(&self.environment, request.prior)));
        }
        Ok((managed.write(&self.environment, planned, request.config)?, Vec::new()))
    }
}

impl ProviderFactory for InProcess {
    fn schema(&self) -> Result<Arc<dyn ProviderSchema>, Errors> {
        Ok(self.types.clone())
    }

    fn start(&self) -> Result<Arc<dyn Provider>, Errors> {
        Ok(Arc::new(self.clone()))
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
            Mode::Managed => Some(self.managed.get(type_name)?.schema.clone()),
            Mode::Data => Some(self.data.get(type_name)?.schema.clone()),
            Mode::Ephemeral | Mode::Action | Mode::List => None,
        }
    }

    fn type_names(&self, mode: Mode) -> Vec<Name> {
        match mode {
            Mode::Managed => self.managed.keys().map(|name| Name::from(*name)).collect(),
            Mode::Data => self.data.keys().map(|name| Name::from(*name)).collect(),
            Mode::Ephemeral | Mode::Action | Mode::List => Vec::new(),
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

impl Provider for InProcess {
    fn validate_provider(&self, _config: &Value) -> Answer<()> {
        Answer::ok(())
    }

    fn configure(&self, _config: &Value) -> Answer<()> {
        Answer::ok(())
    }

    fn validate(&self, ty: ResourceType<'_>, config: &Value) -> Answer<()> {
        let described = match ty.mode {
            Mode::Data => find(&self.types.data, ty).map(|found| found as &dyn Described),
            _ => find(&self.types.managed, ty).map(|found| found as &dyn Described),
        };
        let mut problems = match described {
            Ok(described) => described.validate(config),
            Err(missing) => vec![missing.into()],
        };
        check_against_schema(ty, config, &mut problems);
        Answer { result: Some(()), problems }
    }

    fn upgrade(&self, ty: ResourceType<'_>, _version: u64, stored: &Attributes) -> Answer<Value> {
        decode(&ty.schema.block, stored).into()
    }

    fn read(&self, ty: ResourceType<'_>, current: &Remote) -> Answer<Remote> {
        self.refresh(ty, &current.value).into()
    }

    fn plan(&self, ty: ResourceType<'_>, request: PlanRequest<'_>) -> Answer<Planned> {
        let (value, requires_replace) = match self.managed(ty) {
            Ok(_) if request.proposed.is_null() => (request.proposed.clone(), Vec::new()),
            Ok(managed) => managed.plan(&request.prior.value, request.proposed, request.config),
            Err(missing) => return Answer::failed(missing),
        };
        Answer::ok(Planned { object: Remote::new(value), requires_replace, legacy: false })
    }

    fn apply(&self, ty: ResourceType<'_>, request: ApplyRequest<'_>) -> Answer<Written> {
        let (value, problems) = match self.change(ty, &request) {
            Ok(changed) => changed,
            // A failure still has an answer, since nothing is left in doubt: the object is as it was.
            Err(failure) => (request.prior.clone(), vec![failure.into()]),
        };
        Answer { result: Some(Written { object: Remote::new(value), legacy: false }), problems }
    }

    fn read_data(&self, ty: ResourceType<'_>, config: &Value) -> Answer<Value> {
        match find(&self.types.data, ty) {
            Ok(data) => data.read(&self.environment, config).into(),
            Err(missing) => Answer::failed(missing),
        }
    }

    fn import(&self, ty: ResourceType<'_>, requested: &Value) -> Answer<Vec<Remote>> {
        let managed = match self.managed(ty) {
            Ok(managed) => managed,
            Err(missing) => return Answer::failed(missing),
        };
        match managed.import(requested.get("id").unwrap_or(requested)) {
            Some(value) => Answer::ok(vec![completed(ty, &value)]),
            None => Answer::failed(
                Diagnostic::error(format!("{} cannot be imported", ty.name)).hint("Let an apply create it instead."),
            ),
        }
    }

    fn move_resource(&self, ty: ResourceType<'_>, from: MoveRequest<'_>) -> Answer<Remote> {
        match self.managed(ty).and_then(|managed| managed.take_over(&from)) {
            Ok(Some(value)) => Answer::ok(completed(ty, &value)),
            Ok(None) => Answer::failed(
                Diagnostic::error("Unable to move resource state")
                    .detail(format!("A {} cannot take over the object of a {}.", ty.name, from.type_name))
                    .hint("Remove the moved block, so that the old object is destroyed and a new one created."),
            ),
            Err(error) => Answer::failed(error),
        }
    }

    fn call_function(
        &self,
        name: &str,
        _schema: &FunctionSchema,
        arguments: &[Value],
    ) -> Result<Value, FunctionFailure> {
        match (self.types.functions.iter().find(|function| function.name == name), arguments) {
            (Some(function), [argument]) => function.call(&self.environment, argument),
            _ => {
                Err(FunctionFailure { message: format!("there is no function {name:?} of that form"), argument: None })
            }
        }
    }
}

/// The object, with the extension of its type if its block has that.
fn completed(ty: ResourceType<'_>, object: &Value) -> Remote {
    let given: Vec<_> = object.entries().into_iter().flatten().map(|(name, value)| (&**name, value.clone())).collect();
    Remote::new(updated(&ty.schema.block.empty_value(), &given))
}

fn check_against_schema(ty: ResourceType<'_>, config: &Value, problems: &mut Vec<Problem>) {
    if let Some(message) = &ty.schema.block.description.deprecation {
        problems.push(Diagnostic::warning(format!("{} is deprecated", ty.name)).hint(message).into());
    }
    for (name, attribute) in &ty.schema.block.attributes {
        if let Some(diagnostic) = check_argument(name, attribute, member(config, name)) {
            problems.push(about(name, diagnostic));
        }
    }
    for (block_name, nested) in &ty.schema.block.blocks {
        for (name, attribute) in &nested.block.attributes {
            if let Some(diagnostic) = check_argument(name, attribute, member(member(config, block_name), name)) {
                let path = Path::new().attribute(block_name.clone()).attribute(name.clone());
                problems.push(Problem { diagnostic, path: Some(path) });
            }
        }
    }
}

fn check_argument(name: &str, attribute: &Attribute, value: &Value) -> Option<Diagnostic> {
    if value.is_null() && attribute.required {
        return Some(
            Diagnostic::error("Missing required argument")
                .detail(format!("{name:?} is null."))
                .hint("Give it a value."),
        );
    }
    if value.is_null() {
        return None;
    }
    if attribute.computed && !attribute.optional {
        return Some(
            Diagnostic::error(format!("{name:?} is read-only"))
                .detail("The provider decides its value.")
                .hint("Remove this argument."),
        );
    }
    match &attribute.description.deprecation {
        Some(message) if !value.is_unknown() => {
            Some(Diagnostic::warning(format!("{name:?} is deprecated")).hint(message))
        }
        _ => None,
    }
}

pub fn decode(schema: &Block, stored: &Attributes) -> Result<Value, Diagnostic> {
    stored.decode(schema.ty()).map_err(|cause| {
        Diagnostic::error("Cannot read the stored object")
            .detail(format!("Its attributes in the state are damaged: {cause}."))
            .hint("Restore the state from a backup, or forget the object with `terrane state rm`.")
    })
}
