//! Names for sequences, steps and captures, taken from the API's own nouns. None of them holds an id.

use foldhash::HashSet;

use super::call::{Call, Field};
use super::catalogue::{Catalogue, route_shape};
use super::decisions::DraftKey;
use super::draft::Draft;
use super::origin::{Locator, Origin};
use super::words::{self, Verb};

/// Hands out each name once.
#[derive(Default)]
pub struct Taken(HashSet<String>);

impl Taken {
    /// Takes the first free candidate, or else numbers the first one.
    pub fn first_free(&mut self, candidates: &[String], separator: char) -> String {
        let numbered = (2..).map(|number| format!("{}{separator}{number}", candidates[0]));
        let free = candidates
            .iter()
            .cloned()
            .chain(numbered)
            .find(|name| !self.0.contains(name))
            .expect("the numbers do not end");
        self.0.insert(free.clone());
        free
    }
}

fn noun_of(call: &Call<'_>) -> String {
    let own_account = call.segments().rfind(|it| words::is_the_own_account(&it.value)).map(|it| it.value.clone());
    // The digit is a part of a word such as `s3`.
    Some(words::nouns(call.topic()).join("-"))
        .map(|noun| if noun.len() == 1 { words::slug(call.topic()) } else { noun })
        .filter(|noun| !noun.is_empty())
        .or(own_account)
        .unwrap_or("object".into())
}

pub fn for_sequence(catalogue: &Catalogue<'_>, draft: &Draft) -> Vec<String> {
    let Some(object) = draft.key.object() else {
        return vec![if draft.key == DraftKey::Account { "account" } else { "liveness" }.to_owned()];
    };
    let (call, noun) = (&catalogue.calls[object], noun_of(&catalogue.calls[object]));
    let qualities = |call: &Call<'_>| {
        let word = |(name, value): (&str, String)| match &*value {
            "true" | "on" => words::words(name).last(),
            "false" | "off" => None,
            _ => Some(value.to_lowercase()),
        };
        // What is built from a description is always private.
        call.visibility()
            .into_iter()
            .filter(|_| call.described.is_none())
            .filter_map(word)
            .map(|word| word + "-")
            .collect::<String>()
    };
    let name = qualities(call) + &noun;
    let parent =
        call.links().rfind(|(_, link)| link.origin.is_made).map(|(_, link)| &catalogue.calls[link.origin.maker()]);
    let in_parent = parent.map(|parent| format!("{name}-in-{}{}", qualities(parent), noun_of(parent)));
    let suffix = if draft.key == DraftKey::Object(object) { "" } else { "-under-own-parent" };
    [name].into_iter().chain(in_parent).map(|name| name + suffix).collect()
}

fn kebab(name: &str) -> String {
    words::words(name).collect::<Vec<_>>().join("-")
}

/// A description has many routes about one object, so a step is named after all of its path below that object.
fn for_a_described_step(catalogue: &Catalogue<'_>, draft: &Draft, position: usize) -> Vec<String> {
    let (call, object) = (&catalogue.calls[position], draft.key.object());
    let names_it = |field: &&Field| field.source.links().iter().any(|link| Some(link.origin.maker()) == object);
    let words_in = |segments: Vec<&Field>| {
        let literal = segments
            .into_iter()
            .filter(|it| it.is_literal() && words::slug(&it.value) != "api" && !kebab(&it.value).eq("v"));
        literal.map(|it| kebab(&it.value)).filter(|it| !it.is_empty()).collect::<Vec<_>>().join("-")
    };
    let segments: Vec<&Field> = call.segments().collect();
    let whole = words_in(segments.clone());
    let below = segments.iter().rposition(names_it).or_else(|| segments.iter().position(|it| !it.is_literal()));
    let below = below.map_or(whole.clone(), |at| words_in(segments[at + 1..].to_vec()));
    let is_its_list =
        object.is_some_and(|it| route_shape(&catalogue.calls[it]).trim_end_matches("/*") == route_shape(call));
    let is_in_it = segments.iter().any(names_it);
    let verb = match (call.verb(), &*call.exchange.method) {
        _ if catalogue.creates(position) && object == Some(position) => return vec!["create".into()],
        _ if catalogue.creates(position) => {
            return vec![format!("create-{}", noun_of(call)), format!("create-{whole}")];
        }
        (Verb::Read, _) if is_its_list && !is_in_it => return vec!["list".into(), format!("list-{whole}")],
        (Verb::Read, _) => "read",
        (_, "DELETE") => "delete",
        (_, "POST") if !below.is_empty() => return vec![below.clone(), format!("post-{below}")],
        (_, "POST") if call.topic() != object.map_or("", |it| catalogue.calls[it].topic()) => return vec![whole],
        (_, method) if below.is_empty() && is_in_it => return vec!["update".into(), method.to_ascii_lowercase()],
        _ => "update",
    };
    let own = if below.is_empty() && !is_in_it { &whole } else { &below };
    [own, &whole]
        .map(|it| {
            format!("{verb}-{}", it.trim_start_matches(verb).trim_start_matches('-')).trim_end_matches('-').to_owned()
        })
        .into()
}

pub fn for_step(catalogue: &Catalogue<'_>, draft: &Draft, position: usize) -> Vec<String> {
    let call = &catalogue.calls[position];
    if call.described.is_some() {
        return for_a_described_step(catalogue, draft, position);
    }
    if let Some(operation) = call.operation.as_ref().filter(|it| !kebab(&it.name).is_empty()) {
        return vec![kebab(&operation.name)];
    }
    let own_noun = draft.key.object().map(|object| noun_of(&catalogue.calls[object])).unwrap_or_default();
    let last = call.segments().next_back();
    let ends_with_an_id = last.is_some_and(|it| !it.is_literal() || words::looks_like_an_id(&it.value));
    let is_the_objects_removal = catalogue
        .removals
        .iter()
        .any(|(object, it)| *it == position && draft.steps.get(object).is_some_and(|it| it.plants));
    let is_about_it =
        (call.topic().is_empty() && !own_noun.is_empty()) || noun_of(call) == own_noun || is_the_objects_removal;
    let is_a_collection = |creation: &usize| {
        catalogue.creates(*creation) && route_shape(&catalogue.calls[*creation]) == route_shape(call)
    };
    let is_a_list = !ends_with_an_id
        && last.is_none_or(|it| it.value != "get")
        && (call.has_a_plural_topic() || draft.steps.keys().any(is_a_collection));
    let verb = match call.verb() {
        Verb::Read if call.spelled_verb() == Some(Verb::Create) => return vec![format!("new-{}-form", noun_of(call))],
        Verb::Read if call.topic().is_empty() && !ends_with_an_id => {
            return vec![last.map(|it| kebab(&it.value)).filter(|it| !it.is_empty()).unwrap_or("home".into())];
        }
        Verb::Read if last.is_some_and(|it| it.value == "search") => return vec![format!("search-{}", noun_of(call))],
        Verb::Read if !is_about_it && !ends_with_an_id => return vec![kebab(call.topic())],
        Verb::Read if is_a_list => "list",
        Verb::Read => "read",
        Verb::Create if catalogue.creates(position) => "create",
        Verb::Create => {
            return vec![
                last.filter(|_| !ends_with_an_id && call.spelled_verb().is_none())
                    .map_or(format!("add-{}", noun_of(call)), |it| kebab(&it.value)),
            ];
        }
        Verb::Change if call.exchange.method == "POST" && call.spelled_verb().is_none() && !is_about_it => {
            return vec![kebab(call.topic())];
        }
        Verb::Change => "update",
        Verb::Remove => "delete",
    };
    let name = if is_about_it { verb.to_owned() } else { format!("{verb}-{}", noun_of(call)) };
    let detail = call
        .fields
        .iter()
        .filter(|it| !it.is_a_segment() && it.place != super::call::Place::Header && !kebab(&it.name).is_empty());
    std::iter::once(name.clone()).chain(detail.map(|it| format!("{name}-{}", kebab(&it.name)))).collect()
}

pub fn for_capture(catalogue: &Catalogue<'_>, origin: &Origin) -> Vec<String> {
    let snake = |name: &str| words::words(name).collect::<Vec<_>>().join("_");
    let (noun, key) = (noun_of(&catalogue.calls[origin.call]).replace('-', "_"), snake(&origin.key));
    let is_its_address =
        origin.chosen_in.is_some() || (words::is_an_id(&origin.key) && (origin.is_made || origin.key == "id"));
    let above = match &origin.locator {
        Locator::JsonPath(path) if words::is_a_name(&origin.key) => {
            path.rsplit('.').nth(1).map(|key| words::nouns(key).join("_"))
        }
        _ => None,
    };
    let qualified =
        if words::nouns(&key).iter().all(|it| !noun.contains(it)) { format!("{noun}_{key}") } else { key.clone() };
    match () {
        _ if key.is_empty() => vec![noun],
        _ if is_its_address => vec![noun.clone(), qualified],
        _ if key == "csrf" || matches!(origin.locator, Locator::Subtree(_) | Locator::HtmlInput(_)) => vec![key],
        _ => above.filter(|it| !it.is_empty()).into_iter().chain([qualified]).collect(),
    }
}
