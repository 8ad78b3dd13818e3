//! Wrapper types that ask the decoder for more than a plain value, such as its position or the order of its keys.

use std::fmt::{self, Display};
use std::marker::PhantomData;
use std::ops::Deref;

use serde::de::{Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::position::Position;

/// A value and where it was written.
#[derive(Clone, Default, Serialize)]
#[serde(transparent)]
pub struct Spanned<T> {
    #[serde(skip)]
    pub at: Position,
    pub value: T,
}

impl<T> Spanned<T> {
    pub fn new(at: Position, value: impl Into<T>) -> Self {
        Self { at, value: value.into() }
    }

    /// Wraps a value that has no position, because it was not read from a file.
    pub fn of(value: impl Into<T>) -> Self {
        Self::new(Position::default(), value)
    }
}

impl<T> Deref for Spanned<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Spanned<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Positioned<T>(PhantomData<T>);

        impl<'de, T: Deserialize<'de>> Visitor<'de> for Positioned<T> {
            type Value = Spanned<T>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a value")
            }

            fn visit_seq<A: SeqAccess<'de>>(self, mut parts: A) -> Result<Spanned<T>, A::Error> {
                let absent = || A::Error::custom("the decoder gave no position");
                let at = parts.next_element()?.ok_or_else(absent)?;
                let value = parts.next_element()?.ok_or_else(absent)?;
                Ok(Spanned { at, value })
            }
        }

        deserializer.deserialize_tuple_struct("At", 2, Positioned(PhantomData))
    }
}

/// A map whose keys the user chooses, in the order written. Unlike a struct, it keeps keys that start with `_`.
#[derive(Clone)]
pub struct Entries<T>(pub Vec<(Spanned<String>, T)>);

impl<T> Entries<T> {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl<T> Default for Entries<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Entries<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct InOrder<T>(PhantomData<T>);

        impl<'de, T: Deserialize<'de>> Visitor<'de> for InOrder<T> {
            type Value = Entries<T>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a map")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Entries<T>, A::Error> {
                let mut entries = Vec::with_capacity(map.size_hint().unwrap_or(0));
                while let Some(entry) = map.next_entry()? {
                    entries.push(entry);
                }
                Ok(Entries(entries))
            }
        }

        deserializer.deserialize_map(InOrder(PhantomData))
    }
}

impl<T: Serialize> Serialize for Entries<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(key, value)| (key, value)))
    }
}

impl<K: Display, T> FromIterator<(K, T)> for Entries<T> {
    fn from_iter<I: IntoIterator<Item = (K, T)>>(entries: I) -> Self {
        Self(entries.into_iter().map(|(key, value)| (Spanned::of(key.to_string()), value)).collect())
    }
}

/// A list or map that must have a value. A blank key is rejected, because reading it as empty would weaken the suite.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct NonNull<T>(pub T);

impl<T> NonNull<Entries<T>> {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// A list that may not be left blank. Like every list in a file, it may be written as its only item.
#[derive(Clone, Default, Deserialize)]
#[serde(from = "NonNull<Vec<Spanned<T>>>")]
pub struct OneOrMany<T> {
    pub items: Vec<Spanned<T>>,
    /// Whether a single item is serialized without brackets.
    is_bare: bool,
}

impl<T> OneOrMany<T> {
    pub fn one(item: impl Into<T>) -> Self {
        Self { items: vec![Spanned::of(item)], is_bare: true }
    }

    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }
}

impl<T> From<NonNull<Vec<Spanned<T>>>> for OneOrMany<T> {
    fn from(NonNull(items): NonNull<Vec<Spanned<T>>>) -> Self {
        Self { items, is_bare: false }
    }
}

impl<T> FromIterator<Spanned<T>> for OneOrMany<T> {
    fn from_iter<I: IntoIterator<Item = Spanned<T>>>(items: I) -> Self {
        Self { items: items.into_iter().collect(), is_bare: false }
    }
}

impl<T: Serialize> Serialize for OneOrMany<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.items[..] {
            [only] if self.is_bare => only.serialize(serializer),
            items => items.serialize(serializer),
        }
    }
}
