//! Evaluates a configuration with no provider and no state. Whatever needs either is unknown, and no error.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use terrane_config::{Inputs, Module, ModuleCall, Repetition, Variable, cleaned, local_folder};
use terrane_diagnostic::Diagnostic;
use terrane_engine::{Each, Repeated, repeat};
use terrane_eval::{Functions, Reference, Scope, Subject, evaluate, references};
use terrane_functions::{Context, Library, Witness};
use terrane_install::InstalledModules;
use terrane_model::{InstanceKey, ModuleInstance, Name};
use terrane_syntax::{Expression, MAX_NESTING};
use terrane_value::{Marks, Type, Value};

use super::folders::{Loaded, Shelf};
use crate::root::Root;

/// What the frames of one root share.
pub struct Ground<'a> {
    pub root: &'a Root,
    shelf: &'a Shelf,
    workspace: &'a str,
    installed: Option<&'a InstalledModules>,
    library: Library,
    depth: Cell<usize>,
}

impl<'a> Ground<'a> {
    pub fn new(
        root: &'a Root,
        shelf: &'a Shelf,
        workspace: &'a str,
        installed: Option<&'a InstalledModules>,
        witness: Option<Arc<dyn Witness>>,
    ) -> Ground<'a> {
        let library = Library::new(Context { pure_only: true, witness, ..Context::new(&root.environment) });
        Ground { root, shelf, workspace, installed, library, depth: Cell::new(0) }
    }

    pub fn root_frame(&'a self, inputs: &Inputs) -> Frame<'a> {
        let place = Place { folder: ".".into(), is_local: true, callers: Vec::new() };
        Frame::new(self, place, ModuleInstance::root(), |name| Some(inputs.values.get(name)?.value.clone()))
    }
}

/// Where the files of a called module are.
#[derive(Clone)]
pub struct Place {
    /// From the root's folder, as `path.module` gives it.
    pub folder: PathBuf,
    /// It is reached by local paths alone, and so is not fetched.
    pub is_local: bool,
    callers: Vec<PathBuf>,
}

/// One instance of a module.
pub struct Frame<'a> {
    pub ground: &'a Ground<'a>,
    pub loaded: Arc<Loaded>,
    pub place: Place,
    pub address: ModuleInstance,
    /// Says why it is not known whether the instance exists, if so.
    pub doubt: Option<String>,
    variables: BTreeMap<Name, Value>,
    /// For each argument of its call that is not known, the clause that says why.
    unknown_arguments: HashMap<Name, String>,
    /// One that is being worked out is unknown, which ends any loop.
    locals: RefCell<HashMap<Name, Value>>,
    children: RefCell<HashMap<Name, Rc<[Frame<'a>]>>>,
}

/// The instances of a block. If they are not known, one stands for all, and there is a doubt.
pub struct Instances {
    pub each: Vec<(InstanceKey, Each)>,
    pub doubt: Option<String>,
}

fn unknown() -> Value {
    Value::unknown(Type::Dynamic)
}

impl<'a> Frame<'a> {
    fn new(
        ground: &'a Ground<'a>,
        place: Place,
        address: ModuleInstance,
        given: impl Fn(&Name) -> Option<Value>,
    ) -> Frame<'a> {
        let loaded = ground.shelf.get(&ground.root.folder.join(&place.folder));
        let value = |(name, variable): (&Name, &Variable)| (name.clone(), variable_value(variable, given(name)));
        let variables = loaded.module.variables.iter().map(value).collect();
        let (unknown_arguments, locals, children) = Default::default();
        Frame { ground, loaded, place, address, doubt: None, variables, unknown_arguments, locals, children }
    }

    pub fn module(&self) -> &Module {
        &self.loaded.module
    }

    pub fn scope<'f>(&'f self, each: &Each) -> FrameScope<'f, 'a> {
        FrameScope { frame: self, each: each.clone() }
    }

    /// What fails is unknown here. The plan says why.
    pub fn evaluate(&self, expression: &Expression, each: &Each) -> Value {
        let depth = &self.ground.depth;
        if depth.get() >= MAX_NESTING {
            return unknown();
        }
        depth.update(|depth| depth + 1);
        let value = evaluate(expression, &self.scope(each));
        depth.update(|depth| depth - 1);
        value.unwrap_or_else(|_| unknown())
    }

    pub fn instances(&self, repetition: &Repetition) -> Instances {
        let none = Each::default();
        if let Ok(Repeated::Known(each)) = repeat(repetition, &self.scope(&none)) {
            return Instances { each, doubt: None };
        }
        let doubt = repetition.expression().map(|expression| self.why_unknown(expression, &none));
        Instances { each: vec![(InstanceKey::None, none)], doubt }
    }

    /// A clause that names the first thing which keeps an expression from being known.
    pub fn why_unknown(&self, expression: &Expression, each: &Each) -> String {
        let mut expression = expression;
        for _ in 0..MAX_NESTING {
            let scope = self.scope(each);
            if let Err(errors) = evaluate(expression, &scope) {
                return format!("the expression on {} fails: {}", expression.span(), errors[0].summary);
            }
            let is_unknown = |reference: &Reference| scope.value(reference).is_ok_and(|value| value.has_unknown());
            let Some(reference) = references(expression).named.into_iter().find(is_unknown) else { break };
            match &reference.subject {
                Subject::Local(name) if self.module().locals.contains_key(name) => {
                    expression = &self.module().locals[name].value;
                }
                Subject::Variable(name) if self.unknown_arguments.contains_key(name) => {
                    return self.unknown_arguments[name].clone();
                }
                subject @ Subject::Variable(_) if self.address.is_root() => return format!("{subject} has no value"),
                subject => return format!("{}{subject} is known only to a plan", self.address.prefix()),
            }
        }
        format!("the expression on {} is known only to a plan", expression.span())
    }

    /// It is `None` for a module that has not been installed, and for one that calls itself.
    pub fn place_of(&self, call: &ModuleCall) -> Option<Place> {
        let source = self.evaluate(&call.source, &Each::default());
        let (folder, is_local) = match local_folder(&self.place.folder, source.as_str()?) {
            Some(folder) => (folder, self.place.is_local),
            None => (cleaned(&self.ground.installed?.record(&self.address.path().child(&call.name))?.dir), false),
        };
        let callers = [&self.place.callers[..], std::slice::from_ref(&self.place.folder)].concat();
        let is_endless = callers.contains(&folder) || callers.len() > MAX_NESTING;
        let is_there = self.ground.root.environment.locate(&folder).is_dir();
        if is_there && !is_endless { Some(Place { folder, is_local, callers }) } else { None }
    }

    /// Whether a called module, or one that it calls, passes a test. Where a source needs variables, it may.
    pub fn leads_to(&self, call: &ModuleCall, test: &dyn Fn(&Module) -> bool) -> bool {
        let Some(place) = self.place_of(call) else { return false };
        let blind =
            Frame::new(self.ground, place, self.address.child(&call.name, InstanceKey::None), |_| Some(unknown()));
        let leads_on = |call: &ModuleCall| call.source.as_literal_string().is_none() || blind.leads_to(call, test);
        test(blind.module()) || blind.module().calls.values().any(leads_on)
    }

    pub fn children(&self, call: &ModuleCall) -> Rc<[Frame<'a>]> {
        if let Some(known) = self.children.borrow().get(&call.name) {
            return known.clone();
        }
        let Some(place) = self.place_of(call) else { return Rc::default() };
        // The call's own arguments may refer to it, and then find no instance.
        self.children.borrow_mut().insert(call.name.clone(), Rc::default());
        let Instances { each, doubt } = self.instances(&call.repetition);
        let child = |(key, each): (InstanceKey, Each)| {
            let given = |name: &Name| Some(self.evaluate(&call.arguments.get(name)?.value, &each));
            let frame = Frame::new(self.ground, place.clone(), self.address.child(&call.name, key), given);
            let mut unknown_arguments = HashMap::new();
            for (name, argument) in &call.arguments {
                if frame.variables.get(name).is_some_and(Value::has_unknown) {
                    unknown_arguments.insert(name.clone(), self.why_unknown(&argument.value, &each));
                }
            }
            Frame { doubt: self.doubt.clone().or(doubt.clone()), unknown_arguments, ..frame }
        };
        let children: Rc<[Frame]> = each.into_iter().map(child).collect();
        self.children.borrow_mut().insert(call.name.clone(), children.clone());
        children
    }

    fn local(&self, name: &Name) -> Value {
        if let Some(known) = self.locals.borrow().get(name) {
            return known.clone();
        }
        let Some(local) = self.module().locals.get(name) else { return unknown() };
        self.locals.borrow_mut().insert(name.clone(), unknown());
        let value = self.evaluate(&local.value, &Each::default());
        self.locals.borrow_mut().insert(name.clone(), value.clone());
        value
    }

    /// The outputs of a call's instances. Where one is `wanted`, the others are not worked out.
    fn call_value(&self, name: &Name, wanted: Option<&Name>) -> Value {
        let Some(call) = self.module().calls.get(name) else { return unknown() };
        let children = self.children(call);
        if children.is_empty() || children.iter().any(|child| child.doubt.is_some()) {
            return unknown();
        }
        let outputs = |child: &Frame| {
            let all = child.module().outputs.iter().filter(|(name, _)| wanted.is_none_or(|wanted| wanted == *name));
            Value::object(all.map(|(name, output)| (name.clone(), child.evaluate(&output.value, &Each::default()))))
        };
        let keyed = |child: &Frame| match &child.address.steps().last()?.key {
            InstanceKey::Key(key) => Some((key.clone(), outputs(child))),
            _ => None,
        };
        match call.repetition {
            Repetition::Single | Repetition::Enabled(_) => outputs(&children[0]),
            Repetition::Count(_) => Value::tuple(children.iter().map(outputs)),
            Repetition::ForEach(_) => Value::object(children.iter().filter_map(keyed)),
        }
    }
}

fn variable_value(variable: &Variable, given: Option<Value>) -> Value {
    let given = given.filter(|value| variable.nullable || !value.is_null()).or_else(|| variable.default.clone());
    let value = given.and_then(|value| variable.constraint.apply(&value).ok()).unwrap_or_else(unknown);
    if variable.is_secret() { value.with_marks(Marks::SENSITIVE) } else { value }
}

pub struct FrameScope<'f, 'a> {
    frame: &'f Frame<'a>,
    each: Each,
}

impl Scope for FrameScope<'_, '_> {
    fn value(&self, reference: &Reference) -> Result<Value, Diagnostic> {
        let frame = self.frame;
        let path = |path: &Path| Some(terrane_config::path_value(path));
        let value = match &reference.subject {
            Subject::Variable(name) => frame.variables.get(name).cloned(),
            Subject::Local(name) => Some(frame.local(name)),
            Subject::Module { name, output, .. } => Some(frame.call_value(name, output.as_ref())),
            Subject::CountIndex | Subject::EachKey => self.each.key.clone(),
            Subject::EachValue => self.each.value.clone(),
            Subject::PathModule => path(&frame.place.folder),
            Subject::PathRoot => path(Path::new(".")),
            Subject::PathCwd => path(frame.ground.root.environment.starting_folder()),
            Subject::Workspace => Some(Value::from(frame.ground.workspace)),
            _ => None,
        };
        Ok(value.unwrap_or_else(unknown))
    }

    fn functions(&self) -> Option<&dyn Functions> {
        Some(&self.frame.ground.library)
    }
}
