//! What a described operation's path and method say by themselves: which objects it names, and what it may do.

use foldhash::HashSet;

use super::supplies::Supplies;
use crate::api::{Contract, Description, Location, Operation, Piece, SchemaId, pieces};
use crate::learn::sample::{Builder, Choice, Kind, Shape, Variant};
use crate::learn::words::{self, Verb};
use crate::suite::{Matrix, encode_path_segment, is_reading_method};

pub struct Route<'d> {
    pub operation: &'d Operation,
    pub contract: &'d Contract,
    /// The path without its query and its last slash, with `{}` for each parameter that names an object.
    pub shape: String,
    /// The shape without a verb at its end, as `/notes` is for `/notes/new`.
    pub subject: String,
    pub slots: Vec<Slot>,
    /// The parameters of the path that are options, each with its value as a path spells it.
    pub options: Vec<(String, String)>,
    /// A parameter that names a collection, if the user has given it no value.
    pub unchosen_collection: Option<String>,
    /// The last noun of the path, and whether it is written as a plural.
    pub noun: String,
    pub is_plural: bool,
    /// The verb that ends the path, as in `/notes/{id}/delete`.
    pub spelled_verb: Option<Verb>,
    /// The named schema of its answer.
    pub answer: Option<SchemaId>,
}

/// The parameters that together name one object, as `{owner}/{name}` does.
pub struct Slot {
    /// The route's shape up to the end of these parameters, and up to their start.
    pub shape: String,
    pub collection: String,
    /// The last noun of the collection.
    pub noun: String,
    pub parameters: Vec<Wanted>,
    /// The nouns in the description of its last parameter.
    pub hints: Vec<String>,
}

/// A parameter or a property that needs a value of an object.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Wanted {
    pub name: String,
    pub is_integer: bool,
    pub is_uuid: bool,
}

impl Wanted {
    pub fn of(name: &str, shape: &Shape) -> Self {
        let is_integer = matches!(shape.kind(), Kind::Integer | Kind::Number) && shape.alternatives < 2;
        Self {
            name: name.to_owned(),
            is_integer,
            is_uuid: shape.text("format").starts_with("uuid") && shape.alternatives < 2,
        }
    }

    /// Whether the target chooses its value, so that it is not made of a name or a title.
    pub fn is_an_id(&self) -> bool {
        self.is_integer || self.is_uuid || words::is_a_given_id(&self.name)
    }
}

impl Slot {
    pub fn last(&self) -> &Wanted {
        self.parameters.last().expect("a slot has a parameter")
    }

    pub fn names_an_account(&self) -> bool {
        let is_bare = words::nouns(&self.last().name).iter().all(|it| it == "name");
        self.parameters.len() == 1 && words::names_an_account(if is_bare { &self.noun } else { &self.last().name })
    }
}

impl<'d> Route<'d> {
    pub fn all(api: &'d Description, supplies: &Supplies) -> Vec<Self> {
        let collections = named_collections(&api.operations);
        let of = |(position, (operation, contract))| {
            let collection =
                |before: &str, name: &str| collections.contains(before).then(|| supplies.value(position, name));
            Self::of(operation, contract, api, &collection)
        };
        api.operations.iter().zip(&api.contracts).enumerate().map(of).collect()
    }

    /// `collection` says whether the parameter after this start of a path names a collection, and gives the user's value.
    fn of(
        operation: &'d Operation,
        contract: &'d Contract,
        api: &Description,
        collection: &dyn Fn(&str, &str) -> Option<Option<String>>,
    ) -> Self {
        let (mut shape, mut slots, mut options) = (String::new(), Vec::<Slot>::new(), Vec::new());
        let mut unchosen_collection = None;
        for piece in pieces(&operation.request.request_path) {
            match piece {
                Piece::Literal(text) => shape += text,
                Piece::Parameter(it) if !matches!(it.location, Location::Segment | Location::Segments) => {}
                Piece::Parameter(parameter) => {
                    let input =
                        contract.parameters.iter().find(|it| it.location == "path" && parameter.is_named(&it.name));
                    let ids = input.map_or(&[][..], |it| &it.schemas);
                    let chosen = collection(&shape, parameter.name);
                    let own = chosen.clone().flatten().map(|it| Matrix::spelled(&it, parameter.location));
                    let format = (shape.ends_with('.') && parameter.name == "format").then(|| "json".to_owned());
                    let option = own.or(format).or_else(|| option(parameter.name, ids, api));
                    unchosen_collection =
                        unchosen_collection.or(chosen.filter(|_| option.is_none()).map(|_| parameter.name.to_owned()));
                    if let Some(option) = option {
                        shape += &option;
                        options.push((parameter.name.to_owned(), option));
                        continue;
                    }
                    let collection = shape.trim_end_matches('/').to_owned();
                    if slots.last().is_none_or(|it| it.shape != collection) {
                        let (noun, collection) = (last_noun(&collection).0, without_a_verb(&collection));
                        slots.push(Slot {
                            shape: String::new(),
                            collection,
                            noun,
                            parameters: Vec::new(),
                            hints: Vec::new(),
                        });
                    }
                    shape += "{}";
                    let slot = slots.last_mut().expect("there is one now");
                    slot.shape.clone_from(&shape);
                    let own = Shape::of(&api.schemas, ids, 0);
                    slot.hints = words::nouns(own.text("description"));
                    slot.parameters.push(Wanted::of(parameter.name, &own));
                }
            }
        }
        let shape =
            shape.split('?').next().unwrap_or_default().trim_end_matches('/').trim_end_matches(".json").to_owned();
        let (noun, is_plural) = last_noun(&shape);
        let spelled_verb = words::verb_of(shape.rsplit('/').next().unwrap_or_default());
        let answer = contract.answer.and_then(|id| Shape::of(&api.schemas, &[id], 0).named);
        Self {
            operation,
            contract,
            subject: without_a_verb(&shape),
            shape,
            slots,
            options,
            unchosen_collection,
            noun,
            is_plural,
            spelled_verb,
            answer,
        }
    }

    pub fn method(&self) -> &str {
        &self.operation.request.method
    }

    pub fn is_read(&self) -> bool {
        let searches =
            self.segments().next_back().is_some_and(|it| ["search", "list", "filter", "find", "lookup"].contains(&it));
        is_reading_method(self.method()) || (self.method() == "POST" && searches && !self.contract.may_answer_created)
    }

    /// Whether its path ends with a word such as `cancel`, although its method is one that reads.
    pub fn is_a_read_that_may_act(&self) -> bool {
        self.is_read() && self.segments().next_back().is_some_and(words::may_act)
    }

    /// Whether it does something with an object, other than to edit that.
    pub fn is_an_action(&self) -> bool {
        self.last_slot().is_none()
    }

    pub fn removes(&self) -> bool {
        self.method() == "DELETE" || (!self.is_read() && self.spelled_verb == Some(Verb::Remove))
    }

    /// The slot at which the path ends, apart from a verb.
    pub fn last_slot(&self) -> Option<&Slot> {
        self.slots.last().filter(|slot| slot.shape == self.subject)
    }

    pub fn segments(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.shape.split('/').filter(|it| !it.is_empty())
    }

    /// Whether a link that names this `operationId`, or this method and path, leads here.
    pub fn is_called(&self, name: &str) -> bool {
        self.contract.id.as_deref() == Some(name) || *self.operation.name == *name
    }

    /// Whether the description itself says that it creates something.
    pub fn says_it_creates(&self) -> bool {
        let names = [&self.contract.summary, self.contract.id.as_ref().unwrap_or(&self.contract.summary)];
        self.contract.may_answer_created
            || self.spelled_verb == Some(Verb::Create)
            || names
                .iter()
                .any(|it| words::words(it).next().is_some_and(|it| words::verb_of(&it) == Some(Verb::Create)))
    }
}

/// The starts of paths, such as `/items/`, after which a parameter names a collection: a POST creates in it, and a further
/// parameter names an item of it.
fn named_collections(operations: &[Operation]) -> HashSet<&str> {
    let start = |method: &str, parameters: usize| -> HashSet<&str> {
        let paths = operations
            .iter()
            .filter(|it| it.request.method == method)
            .map(|it| it.request.request_path.trim_end_matches('/'));
        let ends_with_them = |path: &&str| {
            path.matches('{').count() == parameters && path.rsplit('/').take(parameters).all(|it| it.starts_with('{'))
        };
        paths.filter(ends_with_them).filter_map(|path| path.split('{').next()).collect()
    };
    let mut starts = &start("POST", 1) & &start("DELETE", 2);
    starts.retain(|it| {
        !operations.iter().any(|own| {
            own.request.method == "POST" && own.request.request_path.trim_end_matches('/') == it.trim_end_matches('/')
        })
    });
    starts
}

/// A parameter with a list of values, a date and a quantity name no object.
fn option(name: &str, ids: &[SchemaId], api: &Description) -> Option<String> {
    let shape = Shape::of(&api.schemas, ids, 0);
    let is_one = shape.options().next().is_some()
        || shape.kind() == Kind::Flag
        || shape.text("format").starts_with("date")
        || (shape.kind() == Kind::Integer && words::is_a_measure(name));
    is_one.then_some(())?;
    let value =
        Builder::new(&api.schemas, &Variant::default(), &mut |_| Choice::FromTheSchema).build(ids, name, None)?;
    Some(encode_path_segment(&super::built::as_text(&value)).replace('$', "%24"))
}

fn last_noun(shape: &str) -> (String, bool) {
    let of_segment = |segment: &str| {
        let last = words::words(segment).last().unwrap_or_default();
        Some((words::nouns(segment).pop()?, words::singular(&last) != last))
    };
    shape.rsplit('/').find_map(of_segment).unwrap_or_default()
}

/// Takes off a last segment that only says what is done, such as `new`, `delete` or the `id` of `/notes/id/{id}`.
fn without_a_verb(shape: &str) -> String {
    let is_bare = |last: &str| {
        ["id", "new", "create", "add", "list", "get", "update", "edit", "delete", "remove", "destroy"].contains(&last)
    };
    shape.rsplit_once('/').filter(|(_, last)| is_bare(last)).map_or(shape, |(start, _)| start).to_owned()
}
