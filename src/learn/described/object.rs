//! An object that the owner's answers have shown, and the values by which a request may name it.

use serde_json::Value;

use super::binding::Binding;
use super::route::Wanted;
use crate::api::SchemaId;
use crate::learn::call::push_step;
use crate::learn::origin::{Locator, member};
use crate::learn::words;
use crate::suite::credential::is_password_like;

const MAX_DEPTH: usize = 3;
const MAX_KEY_LENGTH: usize = 200;
/// From this score on, a key has the wanted name, and is not only a kind of key that may do.
pub const NAMED_ALIKE: u32 = 70;

#[derive(Clone)]
pub struct Object {
    pub standing: Standing,
    /// The position of the step whose answer has its keys, and of the one that created it.
    pub step: usize,
    pub creation: usize,
    pub keys: Vec<Key>,
    /// The positions of the objects that it lies in, from the outermost, and then its own.
    pub lineage: Vec<usize>,
    pub collection: String,
    pub nouns: Vec<String>,
    pub schema: Option<SchemaId>,
    /// The name and the marker that its creation sent, as far as it had them.
    pub texts: Texts,
    /// The routes that read and remove it, each with the way in which it names the object.
    pub address: Option<(usize, Binding)>,
    pub removal: Option<(usize, Binding)>,
    pub is_gone: bool,
    /// If not, only the routes of its own collection may write to it.
    pub is_new_everywhere: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    /// This run created it. Nothing else may be changed.
    Made,
    /// A read of something that this run created showed it.
    Part,
    Account,
    /// It was in a list before anything was created, and in nobody else's.
    Hers,
    Shared,
}

#[derive(Clone, Default)]
pub struct Texts {
    pub unique: Option<String>,
    pub marker: Option<String>,
}

impl Texts {
    pub fn occur_in(&self, text: &str) -> bool {
        self.unique.iter().chain(&self.marker).any(|own| text.contains(own))
    }
}

#[derive(Clone)]
pub struct Key {
    pub name: String,
    /// The key above it, if that names another thing, as `owner` does.
    pub parent: String,
    pub pointer: String,
    pub locator: Locator,
    pub text: String,
    pub is_number: bool,
}

impl Key {
    pub fn new(name: &str, locator: Locator, text: &str) -> Self {
        let (parent, pointer) = Default::default();
        Self { name: name.to_owned(), parent, pointer, locator, text: text.to_owned(), is_number: false }
    }

    /// Lists the short values of an object. `locate` turns the JSONPath below the object into a place in its answer.
    pub fn all_in(value: &Value, noun: &str, locate: &dyn Fn(&str) -> Locator) -> Vec<Self> {
        // An answer that has no id and holds one object only wraps that.
        let members = value.as_object().into_iter().flatten();
        let inner: Vec<&str> = members.clone().filter(|(_, it)| it.is_object()).map(|(name, _)| &**name).collect();
        let wrapper = inner.first().copied().filter(|_| {
            inner.len() == 1 && !{ members }.any(|(name, _)| words::is_a_name(name) || words::is_an_id(name))
        });
        let (mut keys, mut unread) = (Vec::new(), std::collections::VecDeque::from([(value, Vec::<&str>::new())]));
        while let Some((value, names)) = unread.pop_front() {
            let text = match value {
                Value::Object(members) if names.len() < MAX_DEPTH => {
                    unread.extend(members.iter().map(|(name, it)| (it, [&names[..], &[name]].concat())));
                    continue;
                }
                Value::String(text) if (1..=MAX_KEY_LENGTH).contains(&text.len()) => text,
                Value::Number(number) => number.as_str(),
                _ => continue,
            };
            let (name, above) = names.split_last().map_or(("id", &[][..]), |(name, above)| (*name, above));
            let names_another =
                |it: &&&str| Some(**it) != wrapper && words::key_nouns(it).last().is_some_and(|it| it != noun);
            let mut pointer = String::new();
            names.iter().for_each(|name| push_step(&mut pointer, name));
            keys.push(Self {
                parent: above.iter().rfind(names_another).copied().unwrap_or_default().to_owned(),
                pointer,
                is_number: value.is_number(),
                ..Self::new(name, locate(&names.iter().map(|it| member(it)).collect::<String>()), text)
            });
        }
        let is_its_address = |key: &&Self| {
            key.is_own()
                && ["url", "self", "href", "uri", "name", "id", "resourceuri"].contains(&&*words::slug(&key.name))
        };
        let has_an_id = keys.iter().any(|it| it.is_own() && words::slug(&it.name) == "id" && !it.text.contains('/'));
        let in_its_address = keys.iter().filter(is_its_address).find_map(Self::last_segment).filter(|_| !has_an_id);
        keys.splice(..0, in_its_address);
        keys
    }

    /// The id at the end of an address, such as `/notes/7` or `notes/7`.
    pub fn last_segment(&self) -> Option<Self> {
        let (_, last) = self.text.split('?').next()?.trim_end_matches('/').rsplit_once('/')?;
        let locator =
            Some(Locator::LastSegmentOf(Box::new(self.locator.clone()))).filter(|_| !self.locator.is_in_a_row())?;
        Some(Self::new("id", locator, &percent_encoding::percent_decode_str(last).decode_utf8_lossy()))
    }

    pub fn is_own(&self) -> bool {
        self.parent.is_empty()
    }
}

impl Object {
    pub fn is_made(&self) -> bool {
        self.standing == Standing::Made
    }

    pub fn has_noun(&self, noun: &str) -> bool {
        self.nouns.iter().any(|own| own == noun)
    }

    pub fn id(&self) -> Option<&Key> {
        self.id_among(&self.keys)
    }

    /// The id that these keys would give an object of this kind.
    pub fn id_among<'k>(&self, keys: &'k [Key]) -> Option<&'k Key> {
        keys.iter().filter(|key| key.is_own() && self.is_its_id(key)).min_by_key(|key| words::slug(&key.name) != "id")
    }

    pub fn is_only_named_by_its_text(&self) -> bool {
        self.id().is_some_and(|id| self.texts.occur_in(&id.text))
    }

    fn is_its_id(&self, key: &Key) -> bool {
        words::is_a_given_id(&key.name)
            && words::nouns(&key.name).iter().all(|it| self.has_noun(it) || words::is_an_id(it))
    }

    /// Whether both answers have the same keys, as those of an object and of its copy do.
    pub fn is_like(&self, other: &Self) -> bool {
        let names =
            |object: &Self| object.keys.iter().filter(|it| it.is_own()).map(|it| it.name.clone()).collect::<Vec<_>>();
        let (own, others) = (names(self), names(other));
        let common = own.iter().filter(|it| others.contains(it)).count();
        (self.schema.is_some() && self.schema == other.schema)
            || (common >= 4 && common * 5 >= own.len().max(others.len()) * 4)
    }

    /// Whether no other object can have this key's value.
    pub fn is_only_its(&self, key: usize) -> bool {
        let key = &self.keys[key];
        self.texts.occur_in(&key.text) || (self.is_its_id(key) && key.text.len() >= 16)
    }

    /// Returns the keys that may be what is wanted, each with its score, from the likeliest.
    pub fn keys_for(&self, wanted: &Wanted) -> Vec<(u32, usize)> {
        let fits = |key: &Key| {
            // A marker in a path would come back in a refusal's message, and pass for a leak.
            let is_a_marker =
                self.texts.marker.as_ref().is_some_and(|it| words::slug(&key.text).contains(&words::slug(it)));
            !is_a_marker
                && !is_password_like(&key.name)
                && (!wanted.is_integer || key.text.bytes().all(|byte| byte.is_ascii_digit()))
                && (!wanted.is_uuid || words::is_a_uuid(&key.text))
        };
        let scored = self.keys.iter().enumerate().filter(|(_, key)| fits(key));
        let mut scored: Vec<_> = scored.filter_map(|(at, key)| Some((self.score(key, wanted)?, at))).collect();
        scored.sort_by_key(|(score, _)| std::cmp::Reverse(*score));
        let mut texts = foldhash::HashSet::default();
        scored.retain(|(_, at)| texts.insert(&self.keys[*at].text));
        scored
    }

    fn score(&self, key: &Key, wanted: &Wanted) -> Option<u32> {
        let (name, own) = (words::slug(&wanted.name), words::slug(&key.name));
        let wants_an_id = words::is_a_given_id(&wanted.name);
        let noun = words::nouns(&wanted.name).into_iter().rfind(|it| it != "name");
        if !key.is_own() {
            let is_of_that = noun.is_some() && words::nouns(&key.parent).pop() == noun;
            return match &*own {
                "id" | "uuid" | "pk" if is_of_that && wanted.is_an_id() => Some(85),
                "login" | "username" | "slug" | "name" if is_of_that && !wanted.is_an_id() => Some(85),
                _ => (own == name && !wants_an_id).then_some(NAMED_ALIKE),
            };
        }
        let is_its_name = self.texts.unique.as_ref().is_some_and(|it| key.text.contains(it) && !key.text.contains('/'));
        let is_a_part_of_the_name =
            name.ends_with(&own) || own.ends_with(&name) || own.strip_suffix("name") == Some(&name);
        Some(match () {
            _ if own == name => 100,
            _ if wants_an_id && self.is_its_id(key) => 90,
            _ if !wants_an_id && !words::is_a_given_id(&key.name) && own.len() > 2 && is_a_part_of_the_name => 75,
            _ if wanted.is_integer && words::is_a_local_id(&key.name) => 65,
            _ if is_its_name => 60,
            _ if words::is_a_local_id(&key.name) => 56,
            _ if ["login", "username", "slug"].contains(&&*own) => 55,
            _ if self.is_its_id(key) => 50,
            _ if ["name", "key"].contains(&&*own) => 45,
            _ => return None,
        })
    }
}
