//! Types through which the file's structs ask the decoder for more than a plain value.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;

use serde::de::{Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::position::Position;

/// A value and where it was written.
#[derive(Clone)]
pub struct Spanned<T> {
    pub at: Position,
    pub value: T,
}

impl<T> Spanned<T> {
    pub fn new(at: Position, value: impl Into<T>) -> Self {
        Self { at, value: value.into() }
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

/// A map whose keys the user names, so that none of them is a note.
#[derive(Clone)]
pub struct Entries<T>(pub Vec<(Spanned<String>, T)>);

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

/// A list or map whose key may not be left without a value, where reading that as empty would weaken the suite.
#[derive(Clone, Default, Deserialize)]
pub struct NonNull<T>(pub T);

/// Every list in the file may be written as its only item; this one may also not be left blank.
pub type OneOrMany<T> = NonNull<Vec<Spanned<T>>>;
