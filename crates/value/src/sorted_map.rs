//! The map behind objects and maps, and behind their types.

use std::fmt;
use std::sync::Arc;

use crate::text::normalize;

/// An immutable map in the byte order of its keys. When collected, keys become NFC and the last duplicate wins.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct SortedMap<T>(Vec<(Arc<str>, T)>);

type Pair<'a, T> = (&'a Arc<str>, &'a T);
type Iter<'a, T> = std::iter::Map<std::slice::Iter<'a, (Arc<str>, T)>, fn(&'a (Arc<str>, T)) -> Pair<'a, T>>;

impl<T> SortedMap<T> {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn get(&self, key: &str) -> Option<&T> {
        self.position(key).map(|position| &self.0[position].1)
    }

    pub fn contains_key(&self, key: &str) -> bool {
        self.position(key).is_some()
    }

    /// Where the key stands in the order of keys.
    pub fn position(&self, key: &str) -> Option<usize> {
        self.0.binary_search_by(|(candidate, _)| (**candidate).cmp(key)).ok()
    }

    pub fn iter(&self) -> Iter<'_, T> {
        self.0.iter().map(|(key, value)| (key, value))
    }

    pub fn keys(&self) -> impl ExactSizeIterator<Item = &Arc<str>> + DoubleEndedIterator + Clone {
        self.0.iter().map(|(key, _)| key)
    }

    pub fn values(&self) -> impl ExactSizeIterator<Item = &T> + DoubleEndedIterator + Clone {
        self.0.iter().map(|(_, value)| value)
    }

    pub fn as_slice(&self) -> &[(Arc<str>, T)] {
        &self.0
    }

    pub fn has_same_keys<U>(&self, other: &SortedMap<U>) -> bool {
        self.len() == other.len() && self.keys().eq(other.keys())
    }

    /// The same keys with new values.
    pub fn map<U>(&self, mut change: impl FnMut(&Arc<str>, &T) -> U) -> SortedMap<U> {
        SortedMap(self.iter().map(|(key, value)| (key.clone(), change(key, value))).collect())
    }

    pub fn try_map<U, E>(&self, mut change: impl FnMut(&Arc<str>, &T) -> Result<U, E>) -> Result<SortedMap<U>, E> {
        let mut entries = Vec::with_capacity(self.len());
        for (key, value) in self {
            entries.push((key.clone(), change(key, value)?));
        }
        Ok(SortedMap(entries))
    }

    fn from_entries(mut entries: Vec<(Arc<str>, T)>) -> Self {
        if !entries.is_sorted_by(|(left, _), (right, _)| left < right) {
            entries.reverse();
            entries.sort_by(|(left, _), (right, _)| left.cmp(right));
            entries.dedup_by(|(left, _), (right, _)| left == right);
        }
        Self(entries)
    }
}

impl<T> Default for SortedMap<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<K: Into<Arc<str>>, T> FromIterator<(K, T)> for SortedMap<T> {
    fn from_iter<I: IntoIterator<Item = (K, T)>>(entries: I) -> Self {
        Self::from_entries(entries.into_iter().map(|(key, value)| (normalize(key.into()), value)).collect())
    }
}

impl<T> IntoIterator for SortedMap<T> {
    type Item = (Arc<str>, T);
    type IntoIter = std::vec::IntoIter<Self::Item>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl<'a, T> IntoIterator for &'a SortedMap<T> {
    type Item = Pair<'a, T>;
    type IntoIter = Iter<'a, T>;

    fn into_iter(self) -> Iter<'a, T> {
        self.iter()
    }
}

impl<T: fmt::Debug> fmt::Debug for SortedMap<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self).finish()
    }
}
