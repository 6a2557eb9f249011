//! Reaching into values, and rebuilding them.

use std::convert::Infallible;

use super::{Entries, Value, ValueKind};
use crate::{MarkedPath, Marks, Path, PathStep, Type};

impl Value {
    /// Each element or entry with the step that leads to it.
    pub fn steps(&self) -> impl Iterator<Item = (PathStep, &Value)> {
        let kind = self.kind();
        let elements = self.elements().unwrap_or_default().iter().enumerate().map(move |(position, item)| match kind {
            ValueKind::Set(_) => (PathStep::Index(item.clone()), item),
            _ => (PathStep::index(position), item),
        });
        let entries = self.entries().into_iter().flatten().map(move |(key, value)| match kind {
            ValueKind::Object(_) => (PathStep::Attribute(key.clone()), value),
            _ => (PathStep::index(key.clone()), value),
        });
        elements.chain(entries)
    }

    /// The child that a step leads to, without this value's marks. A name and a string index are interchangeable.
    pub fn child(&self, step: &PathStep) -> Option<&Value> {
        let position = self.position_of(step)?;
        match self.entries() {
            Some(entries) => Some(&entries.as_slice()[position].1),
            None => self.elements()?.get(position),
        }
    }

    /// The value at a path, with the marks of everything on the way. Below an unknown, that is an unknown.
    pub fn get_path(&self, path: &[PathStep]) -> Option<Value> {
        let Some((step, rest)) = path.split_first() else { return Some(self.clone()) };
        let found = if self.is_unknown() {
            Self::unknown(child_type(self.ty(), step)?.clone()).get_path(rest)?
        } else {
            self.child(step)?.get_path(rest)?
        };
        Some(found.with_marks(self.marks))
    }

    /// Visits the value and then, wherever `visit` returns true, what is in it.
    pub fn walk(&self, visit: &mut dyn FnMut(&Path, &Value) -> bool) {
        self.walk_at(&mut Path::new(), visit);
    }

    fn walk_at(&self, path: &mut Path, visit: &mut dyn FnMut(&Path, &Value) -> bool) {
        if visit(path, self) {
            for (step, child) in self.steps() {
                path.push(step);
                child.walk_at(path, visit);
                path.pop();
            }
        }
    }

    /// The same container, marks included, with each child replaced. A collection's children must keep one type.
    pub fn map_children(&self, mut change: impl FnMut(&Value) -> Value) -> Value {
        self.with_children(self.children().map(&mut change).collect())
    }

    fn with_children(&self, children: Vec<Value>) -> Value {
        let Some(first) = children.first() else { return self.clone() };
        let element_type = || children.iter().map(Value::ty).find(|ty| !ty.is_dynamic()).unwrap_or(first.ty()).clone();
        let rebuilt = match self.kind() {
            ValueKind::List(_) => Self::list(element_type(), children),
            ValueKind::Set(_) => Self::set(element_type(), children),
            ValueKind::Map(entries) => Self::map(element_type(), entries.keys().cloned().zip(children)),
            ValueKind::Object(entries) => Entries::from_iter(entries.keys().cloned().zip(children)).into(),
            _ => Self::tuple(children),
        };
        rebuilt.with_marks(self.marks)
    }

    /// Rebuilds the value from the leaves up: `change` sees each value after what is in it has been changed.
    pub fn transform(&self, change: &mut dyn FnMut(&Path, Value) -> Value) -> Value {
        let Ok(changed) = self.try_transform::<Infallible>(&mut |path, value| Ok(change(path, value)));
        changed
    }

    pub fn try_transform<E>(&self, change: &mut Change<'_, E>) -> Result<Value, E> {
        self.transform_at(&mut Path::new(), change)
    }

    fn transform_at<E>(&self, path: &mut Path, change: &mut Change<'_, E>) -> Result<Value, E> {
        let mut children = Vec::with_capacity(self.element_count().unwrap_or(0));
        for (step, child) in self.steps() {
            path.push(step);
            children.push(child.transform_at(path, change)?);
            path.pop();
        }
        change(path, self.with_children(children))
    }

    /// Replaces every unknown with a null of its type.
    #[must_use]
    pub fn unknown_as_null(&self) -> Value {
        match self.kind() {
            ValueKind::Unknown => Self::null(self.ty().clone()).with_marks(self.marks),
            _ if self.has_unknown() => self.map_children(Self::unknown_as_null),
            _ => self.clone(),
        }
    }

    /// Removes these marks at every depth.
    #[must_use]
    pub fn without_marks_deep(&self, marks: Marks) -> Value {
        if self.summary().marks.intersects(marks) {
            self.map_children(|child| child.without_marks_deep(marks)).without_marks(marks)
        } else {
            self.clone().without_marks(marks)
        }
    }

    /// Splits off the marks at every depth, as one set.
    pub fn unmark_deep(&self) -> (Value, Marks) {
        (self.without_marks_deep(Marks::ALL), self.deep_marks())
    }

    /// Splits off the marks at every depth, for [`Value::with_marked_paths`] to put back.
    pub fn unmark_with_paths(&self) -> (Value, Vec<MarkedPath>) {
        (self.without_marks_deep(Marks::ALL), self.marked_paths())
    }

    /// Every place that has marks, outer ones first.
    pub fn marked_paths(&self) -> Vec<MarkedPath> {
        let mut found = Vec::new();
        self.walk(&mut |path, value| {
            if !value.marks.is_empty() {
                found.push((path.clone(), value.marks));
            }
            !value.summary().marks.is_empty()
        });
        found
    }

    /// Every place that has this mark, outer ones first.
    pub fn paths_marked(&self, mark: Marks) -> Vec<Path> {
        self.marked_paths().into_iter().filter(|(_, marks)| marks.contains(mark)).map(|(path, _)| path).collect()
    }

    /// Adds marks by path. A path that leads nowhere in this value is ignored.
    #[must_use]
    pub fn with_marked_paths(&self, paths: &[MarkedPath]) -> Value {
        self.mark_below(paths.iter().map(|(path, marks)| (path.steps(), *marks)).collect())
    }

    /// Adds one mark at each of these paths.
    #[must_use]
    pub fn with_mark_at(&self, mark: Marks, paths: &[Path]) -> Value {
        self.mark_below(paths.iter().map(|path| (path.steps(), mark)).collect())
    }

    fn mark_below(&self, paths: Vec<(&[PathStep], Marks)>) -> Value {
        let mut own = Marks::NONE;
        let mut by_child = Vec::new();
        for (path, marks) in paths {
            let Some((step, rest)) = path.split_first() else {
                own |= marks;
                continue;
            };
            if let Some(position) = self.position_of(step) {
                by_child.resize(self.element_count().unwrap_or(0), Vec::new());
                by_child[position].push((rest, marks));
            }
        }
        if by_child.is_empty() {
            return self.clone().with_marks(own);
        }
        let children = self.children().zip(by_child).map(|(child, paths)| child.mark_below(paths));
        self.with_children(children.collect()).with_marks(own)
    }

    fn position_of(&self, step: &PathStep) -> Option<usize> {
        match (self.kind(), step) {
            (ValueKind::Map(entries) | ValueKind::Object(entries), _) => entries.position(step.name()?),
            (ValueKind::List(items) | ValueKind::Tuple(items), PathStep::Index(key)) => {
                key.as_number()?.as_usize().filter(|position| *position < items.len())
            }
            (ValueKind::Set(items), PathStep::Index(key)) => items.iter().position(|item| item == key),
            _ => None,
        }
    }
}

type Change<'a, E> = dyn FnMut(&Path, Value) -> Result<Value, E> + 'a;

fn child_type<'a>(ty: &'a Type, step: &PathStep) -> Option<&'a Type> {
    match (ty, step) {
        (Type::Dynamic, _) => Some(ty),
        (Type::Object(object), _) => object.get(step.name()?),
        (Type::Tuple(elements), PathStep::Index(key)) => elements.get(key.as_number()?.as_usize()?),
        _ => ty.element_type(),
    }
}
