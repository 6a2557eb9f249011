//! Typed positions, and the lists and sets that they index. One kind of id cannot be taken for another.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut, Range};

pub trait Id: Copy + Ord + Send + Sync {
    fn at(position: usize) -> Self;
    fn position(self) -> usize;
}

/// Declares a new kind of id.
macro_rules! id_type {
    ($(#[$doc:meta])* $visibility:vis struct $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        $visibility struct $name(u32);

        impl $crate::id::Id for $name {
            fn at(position: usize) -> $name {
                $name(position as u32)
            }

            fn position(self) -> usize {
                self.0 as usize
            }
        }
    };
}
pub(crate) use id_type;

/// A list with one item for each id.
#[derive(Clone)]
pub struct IdVec<I, T> {
    items: Vec<T>,
    id: PhantomData<I>,
}

impl<I: Id, T> IdVec<I, T> {
    /// The id that the next item will get.
    pub fn next_id(&self) -> I {
        I::at(self.items.len())
    }

    pub fn push(&mut self, item: T) -> I {
        let id = self.next_id();
        self.items.push(item);
        id
    }

    pub fn ids(&self) -> impl Iterator<Item = I> + use<I, T> {
        (0..self.items.len()).map(I::at)
    }

    pub fn as_slice(&self) -> &[T] {
        &self.items
    }

    pub fn as_mut_slice(&mut self) -> &mut [T] {
        &mut self.items
    }

    pub fn slice(&self, ids: &Range<I>) -> &[T] {
        &self.items[ids.start.position()..ids.end.position()]
    }

    pub fn iter(&self) -> std::slice::Iter<'_, T> {
        self.items.iter()
    }

    pub fn with_ids(&self) -> impl Iterator<Item = (I, &T)> {
        self.ids().zip(&self.items)
    }

    /// A list for the same ids.
    pub fn map<'v, U>(&'v self, change: impl FnMut(&'v T) -> U) -> IdVec<I, U> {
        self.items.iter().map(change).collect()
    }
}

impl<I, T> Default for IdVec<I, T> {
    fn default() -> IdVec<I, T> {
        IdVec { items: Vec::new(), id: PhantomData }
    }
}

impl<I, T> FromIterator<T> for IdVec<I, T> {
    fn from_iter<Items: IntoIterator<Item = T>>(items: Items) -> IdVec<I, T> {
        IdVec { items: items.into_iter().collect(), id: PhantomData }
    }
}

impl<I, T> IntoIterator for IdVec<I, T> {
    type Item = T;
    type IntoIter = std::vec::IntoIter<T>;

    fn into_iter(self) -> Self::IntoIter {
        self.items.into_iter()
    }
}

impl<I: Id, T> Index<I> for IdVec<I, T> {
    type Output = T;

    fn index(&self, id: I) -> &T {
        &self.items[id.position()]
    }
}

impl<I: Id, T> IndexMut<I> for IdVec<I, T> {
    fn index_mut(&mut self, id: I) -> &mut T {
        &mut self.items[id.position()]
    }
}

/// A set of ids that needs no hashing.
#[derive(Clone)]
pub struct IdSet<I> {
    has: Vec<bool>,
    id: PhantomData<I>,
}

impl<I: Id> IdSet<I> {
    pub fn contains(&self, id: I) -> bool {
        self.has.get(id.position()) == Some(&true)
    }

    /// Tells whether the id is new to the set.
    pub fn insert(&mut self, id: I) -> bool {
        if self.has.len() <= id.position() {
            self.has.resize(id.position() + 1, false);
        }
        !std::mem::replace(&mut self.has[id.position()], true)
    }
}

impl<I> Default for IdSet<I> {
    fn default() -> IdSet<I> {
        IdSet { has: Vec::new(), id: PhantomData }
    }
}

impl<I: Id> FromIterator<I> for IdSet<I> {
    fn from_iter<Ids: IntoIterator<Item = I>>(ids: Ids) -> IdSet<I> {
        let mut set = IdSet::default();
        for id in ids {
            set.insert(id);
        }
        set
    }
}

/// Tests number their nodes by hand.
#[cfg(test)]
impl Id for usize {
    fn at(position: usize) -> usize {
        position
    }

    fn position(self) -> usize {
        self
    }
}
