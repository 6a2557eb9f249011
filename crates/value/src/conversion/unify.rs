//! The one type that several types convert to.

use std::cmp::Ordering;
use std::collections::HashSet;

use super::Strictness;
use super::possible::check;
use crate::Type;

pub(super) fn unify<'a>(types: impl Iterator<Item = &'a Type>, strictness: Strictness) -> Option<Type> {
    let mut types: Vec<&Type> = types.collect();
    types.dedup();
    if types.len() > 2 {
        let mut seen = HashSet::new();
        types.retain(|ty| seen.insert(*ty));
    }
    match types.as_slice() {
        [] => None,
        [only] => Some((*only).clone()),
        types => Group { types, strictness }.unify(),
    }
}

/// Two or more different types.
#[derive(Clone, Copy)]
struct Group<'a> {
    types: &'a [&'a Type],
    strictness: Strictness,
}

impl Group<'_> {
    fn unify(self) -> Option<Type> {
        let count = |test: fn(&Type) -> bool| self.types.iter().filter(|ty| test(ty)).count();
        let lists = count(|ty| matches!(ty, Type::List(_)));
        let sets = count(|ty| matches!(ty, Type::Set(_)));
        let maps = count(|ty| matches!(ty, Type::Map(_)));
        let tuples = count(|ty| matches!(ty, Type::Tuple(_)));
        let objects = count(|ty| matches!(ty, Type::Object(_)));
        let typed = self.types.len() - count(Type::is_dynamic);

        if [lists, sets, maps, tuples, objects].contains(&typed) {
            return match self.types[0] {
                _ if typed < self.types.len() => Some(Type::Dynamic),
                Type::List(_) => self.as_collection(Type::list),
                Type::Set(_) => self.as_collection(Type::set),
                Type::Map(_) => self.as_collection(Type::map),
                _ => self.as_structure(),
            };
        }
        let folded = if maps > 0 && maps + objects == typed {
            self.with_structures_as(Type::map)
        } else if lists > 0 && lists + tuples == typed {
            self.with_structures_as(Type::list)
        } else if objects > 0 && tuples > 0 {
            return None;
        } else {
            None
        };
        folded.or_else(|| self.by_preference().into_iter().find(|ty| self.all_convert_to(ty)).cloned())
    }

    fn all_convert_to(self, wanted: &Type) -> bool {
        self.types.iter().all(|ty| check(ty, wanted, self.strictness).is_ok())
    }

    /// One collection that holds the members of every type.
    fn as_collection(self, collection: fn(Type) -> Type) -> Option<Type> {
        let element = unify(self.types.iter().flat_map(|ty| members(ty)), self.strictness)?;
        Some(collection(element)).filter(|ty| self.all_convert_to(ty))
    }

    /// Tuples, or objects: member by member if they have one shape, and otherwise a list, or a map.
    fn as_structure(self) -> Option<Type> {
        let first = self.types[0];
        let collection = if matches!(first, Type::Tuple(_)) { Type::list } else { Type::map };
        if !self.types.iter().all(|ty| same_shape(first, ty)) {
            return self.as_collection(collection);
        }
        let rows: Vec<_> = self.types.iter().map(|ty| members(ty)).collect();
        let columns = (0..rows[0].len()).map(|column| unify(rows.iter().map(|row| row[column]), self.strictness));
        let columns: Vec<Type> = columns.collect::<Option<_>>()?;
        let unified = match first {
            Type::Object(object) => Type::object(object.keys().cloned().zip(columns)),
            _ => Type::tuple(columns),
        };
        if self.all_convert_to(&unified) { Some(unified) } else { self.as_collection(collection) }
    }

    /// Turns the structures among the types into one collection, and unifies that with the collections.
    fn with_structures_as(self, collection: fn(Type) -> Type) -> Option<Type> {
        let is_structure = |ty: &Type| matches!(ty, Type::Tuple(_) | Type::Object(_));
        let structures: Vec<&Type> = self.types.iter().copied().filter(|ty| is_structure(ty)).collect();
        let folded = Group { types: &structures, ..self }.as_collection(collection)?;
        let types = self.types.iter().map(|ty| if is_structure(ty) { &folded } else { *ty });
        unify(types, self.strictness).filter(Type::is_collection)
    }
}

impl<'a> Group<'a> {
    /// The types, each after all that are preferred to it, and otherwise in the order given.
    fn by_preference(self) -> Vec<&'a Type> {
        let types = self.types;
        let beats = |winner: usize, loser: usize| preference(types[winner], types[loser]).is_lt();
        let all = 0..types.len();
        let mut waiting: Vec<usize> = all.clone().map(|ty| all.clone().filter(|by| beats(*by, ty)).count()).collect();
        let mut order: Vec<usize> = all.clone().filter(|ty| waiting[*ty] == 0).collect();
        let mut next = 0;
        while let Some(&winner) = order.get(next) {
            for loser in all.clone().filter(|loser| beats(winner, *loser)) {
                waiting[loser] -= 1;
                order.extend((waiting[loser] == 0).then_some(loser));
            }
            next += 1;
        }
        order.into_iter().map(|position| types[position]).collect()
    }
}

fn members(ty: &Type) -> Vec<&Type> {
    match ty {
        Type::Tuple(elements) => elements.iter().collect(),
        Type::Object(object) => object.values().collect(),
        _ => ty.element_type().into_iter().collect(),
    }
}

fn same_shape(left: &Type, right: &Type) -> bool {
    match (left, right) {
        (Type::Tuple(left), Type::Tuple(right)) => left.len() == right.len(),
        (Type::Object(left), Type::Object(right)) => left.has_same_keys(right),
        (Type::List(_), Type::List(_)) | (Type::Set(_), Type::Set(_)) | (Type::Map(_), Type::Map(_)) => true,
        _ => false,
    }
}

/// `Less` if `left` is the better target of the two, `Equal` if neither is.
fn preference(left: &Type, right: &Type) -> Ordering {
    let beats = |winner: &Type, loser: &Type| match (winner, loser) {
        (Type::Dynamic, _) => false,
        (_, Type::Dynamic)
        | (Type::String, Type::Number | Type::Bool)
        | (Type::List(_), Type::Set(_) | Type::Tuple(_))
        | (Type::Set(_), Type::Tuple(_))
        | (Type::Map(_), Type::Object(_)) => true,
        _ => false,
    };
    if !same_shape(left, right) {
        return beats(right, left).cmp(&beats(left, right));
    }
    let verdicts: Vec<_> = members(left).into_iter().zip(members(right)).map(|(a, b)| preference(a, b)).collect();
    verdicts.contains(&Ordering::Greater).cmp(&verdicts.contains(&Ordering::Less))
}
