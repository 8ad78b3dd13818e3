//! What a described operation's path and method say by themselves: which objects it names, and what it may do.

use crate::api::{Contract, Description, Location, Operation, Piece, SchemaId, pieces};
use crate::learn::sample::{Builder, Choice, Kind, Shape, Variant};
use crate::learn::words::{self, Verb};
use crate::suite::{encode_path_segment, is_reading_method};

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
        let is_integer = matches!(shape.kind(), Kind::Integer | Kind::Number);
        Self { name: name.to_owned(), is_integer, is_uuid: shape.text("format").starts_with("uuid") }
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
    pub fn all(api: &'d Description) -> Vec<Self> {
        api.operations
            .iter()
            .zip(&api.contracts)
            .map(|(operation, contract)| Self::of(operation, contract, api))
            .collect()
    }

    fn of(operation: &'d Operation, contract: &'d Contract, api: &Description) -> Self {
        let (mut shape, mut slots, mut options) = (String::new(), Vec::<Slot>::new(), Vec::new());
        for piece in pieces(&operation.request.request_path) {
            match piece {
                Piece::Literal(text) => shape += text,
                Piece::Parameter(it) if !matches!(it.location, Location::Segment | Location::Segments) => {}
                Piece::Parameter(parameter) => {
                    let input =
                        contract.parameters.iter().find(|it| it.location == "path" && parameter.is_named(&it.name));
                    let ids = input.map_or(&[][..], |it| &it.schemas);
                    if let Some(option) = option(parameter.name, ids, api) {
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
        let shape = shape.split('?').next().unwrap_or_default().trim_end_matches('/').to_owned();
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
        is_reading_method(self.method())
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
    Some(encode_path_segment(&super::request::as_text(&value)).replace('$', "%24"))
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
