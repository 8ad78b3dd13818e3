//! Reads what an operation takes and gives: the schemas of its parameters, its payload and its answer, and its links.
//! No route is lost by any of this, so whatever is unreadable counts as absent.

use serde_json::Value;

use super::node::Node;
use super::references::{Fields, Resolver, plain_fields, text_at};
use super::schema::{SchemaId, SchemaReader};
use crate::text::json_pointer;

#[derive(Default)]
pub struct Contract {
    pub id: Option<String>,
    pub summary: String,
    pub parameters: Vec<Input>,
    pub payload: Option<PayloadContract>,
    /// The schema of its first successful answer.
    pub answer: Option<SchemaId>,
    pub may_answer_created: bool,
    pub links: Vec<AnswerLink>,
}

pub struct Input {
    pub name: String,
    /// The value of `in`.
    pub location: String,
    pub is_required: bool,
    /// The parameter itself, which has the examples and in Swagger 2.0 the type, and then its `schema`.
    pub schemas: Vec<SchemaId>,
}

#[derive(Default)]
pub struct PayloadContract {
    pub media_type: String,
    pub is_required: bool,
    pub schema: Option<SchemaId>,
    pub example: Option<Value>,
}

/// Says that a value in the answer fills a parameter of another operation.
pub struct AnswerLink {
    /// That operation's `operationId`, or else its method and path.
    pub operation: String,
    pub parameter: String,
    pub pointer: String,
}

pub struct ContractReader<'r, 't> {
    pub resolver: &'r mut Resolver<'t>,
    pub schemas: &'r mut SchemaReader<'t>,
}

impl<'t> ContractReader<'_, 't> {
    /// `path_item` has the parameters that all the path's operations share.
    pub fn contract(&mut self, operation: &Fields<'t>, path_item: &Fields<'t>) -> Contract {
        let (id, summary) = (text_at(operation, "operationId"), text_at(operation, "summary").unwrap_or_default());
        let mut contract = Contract { id, summary, ..Contract::default() };
        let lists = [operation, path_item].into_iter().filter_map(|fields| fields.get("parameters"));
        let parameters: Vec<Node> = lists.flat_map(|it| self.resolver.items(it, "").unwrap_or_default()).collect();
        parameters.iter().for_each(|parameter| self.add_parameter(parameter, &mut contract));
        contract.payload = contract.payload.or_else(|| self.payload(operation.get("requestBody")?));
        let consumes = operation.get("consumes").and_then(Node::items).unwrap_or_default();
        let consumed = consumes.iter().filter_map(Node::text).min_by_key(|it| rank(it));
        if let Some((payload, media_type)) = contract.payload.as_mut().zip(consumed)
            && payload.media_type != MULTIPART
        {
            payload.media_type = media_type;
        }

        let answers = self.fields(operation.get("responses"));
        contract.may_answer_created = answers.contains_key("201");
        for (_, answer) in answers.iter().filter(|(status, _)| status.starts_with('2')) {
            let answer = self.fields(Some(answer));
            let media = self.best_media(&answer).map_or(answer.clone(), |(_, media)| media);
            contract.answer = contract.answer.or_else(|| Some(self.schemas.id_of(media.get("schema")?)));
            for link in self.fields(answer.get("links")).values() {
                contract.links.extend(links_in(&self.fields(Some(link))));
            }
        }
        contract
    }

    fn fields(&mut self, node: Option<&Node<'t>>) -> Fields<'t> {
        node.and_then(|node| self.resolver.fields(node, "").ok()).unwrap_or_default()
    }

    fn add_parameter(&mut self, node: &Node<'t>, contract: &mut Contract) {
        let fields = self.fields(Some(node));
        let Some((name, location)) = text_at(&fields, "name").zip(text_at(&fields, "in")) else { return };
        let is_required = fields.get("required").is_some_and(Node::is_true);
        let schema = fields.get("schema").map(|schema| self.schemas.id_of(schema));
        if location == "body" {
            let media_type = "application/json".to_owned();
            contract.payload.get_or_insert(PayloadContract { media_type, is_required, schema, example: None });
            return;
        }
        if location == "formData" {
            let form = || PayloadContract { media_type: FORM.to_owned(), ..PayloadContract::default() };
            let payload = contract.payload.get_or_insert_with(form);
            if text_at(&fields, "type").as_deref() == Some("file") {
                payload.media_type = MULTIPART.to_owned();
            }
        }
        if !contract.parameters.iter().any(|it| it.name == name && it.location == location) {
            let schemas = [self.schemas.id_of(node)].into_iter().chain(schema).collect();
            contract.parameters.push(Input { name, location, is_required, schemas });
        }
    }

    fn payload(&mut self, body: &Node<'t>) -> Option<PayloadContract> {
        let body = self.fields(Some(body));
        let (media_type, media) = self.best_media(&body)?;
        let first_example = self.fields(media.get("examples")).into_values().next();
        let example =
            media.get("example").cloned().or_else(|| self.fields(first_example.as_ref()).get("value").cloned());
        Some(PayloadContract {
            media_type,
            is_required: body.get("required").is_some_and(Node::is_true),
            schema: media.get("schema").map(|schema| self.schemas.id_of(schema)),
            example: example.as_ref().and_then(Node::json),
        })
    }

    fn best_media(&mut self, holder: &Fields<'t>) -> Option<(String, Fields<'t>)> {
        let (media_type, media) = self.fields(holder.get("content")).into_iter().min_by_key(|(it, _)| rank(it))?;
        Some((media_type, self.fields(Some(&media))))
    }
}

const FORM: &str = "application/x-www-form-urlencoded";
const MULTIPART: &str = "multipart/form-data";

/// The kinds of payload that can be built, from the most convenient one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Encoding {
    Json,
    Form,
    Multipart,
    Text,
}

impl Encoding {
    pub fn of(media_type: &str) -> Option<Self> {
        match media_type.to_ascii_lowercase() {
            it if it.contains("json") || it == "*/*" => Some(Self::Json),
            it if it.starts_with(FORM) => Some(Self::Form),
            it if it.starts_with(MULTIPART) => Some(Self::Multipart),
            it if it.starts_with("text/plain") || it.starts_with("application/octet-stream") => Some(Self::Text),
            _ => None,
        }
    }
}

fn rank(media_type: &str) -> (bool, Option<Encoding>, bool) {
    (Encoding::of(media_type).is_none(), Encoding::of(media_type), media_type != "application/json")
}

fn links_in(link: &Fields<'_>) -> Vec<AnswerLink> {
    let referred = || {
        let written = text_at(link, "operationRef")?;
        let written = percent_encoding::percent_decode_str(&written).decode_utf8_lossy().into_owned();
        let (path, method) = written.split_once("/paths/")?.1.rsplit_once('/')?;
        Some(format!("{} {}", method.to_ascii_uppercase(), json_pointer::key_of(path)))
    };
    let Some(operation) = text_at(link, "operationId").or_else(referred) else { return Vec::new() };
    let of_parameter = |(name, expression): (String, Node<'_>)| {
        let pointer = expression.text()?.strip_prefix("$response.body#")?.to_owned();
        Some(AnswerLink {
            operation: operation.clone(),
            parameter: name.trim_start_matches("path.").to_owned(),
            pointer,
        })
    };
    link.get("parameters").map(plain_fields).unwrap_or_default().into_iter().filter_map(of_parameter).collect()
}
