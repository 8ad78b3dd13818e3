//! The `curl` command that repeats a probe, with each secret as a shell variable.

mod resolve;
mod word;

pub use word::quoted;

use indexmap::IndexMap;
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use serde_json::Value;

use crate::suite::{Check, Declaration, Fields, IN_A_COMPONENT, Payload, Request, Template};
use crate::text::{Name, is_control, listed, printable};
use resolve::Resolver;
use word::{Piece, Word};

const IN_A_URL: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'`');

pub struct Curl {
    pub command: String,
    /// The variables in it that the run's environment did not hold, each with what it stands for.
    to_set: IndexMap<String, String>,
    variables: Vec<String>,
}

impl Curl {
    /// `fabricated` replaces the identity's credentials as a control does.
    pub fn new(declaration: &Declaration, base_url: &str, check: &Check, sender: &Name, fabricated: bool) -> Self {
        let identity = &declaration.identities[sender];
        let mut resolver = Resolver::new(declaration, check, sender, fabricated);
        let request = resolver.request();
        let mut curl = Self { command: "curl -i".to_owned(), to_set: IndexMap::new(), variables: Vec::new() };
        match &*request.method {
            "HEAD" => curl.command = "curl --head".to_owned(),
            "GET" if request.payload.is_none() => {}
            method => curl.command += &format!(" -X {method}"),
        }
        let pair = identity.client_cert.as_ref().filter(|_| !fabricated);
        let files = [
            ("--cacert", declaration.target.ca_file.as_ref()),
            ("--cert", pair.map(|pair| &pair.cert_file)),
            ("--key", pair.map(|pair| &pair.key_file)),
        ];
        for (option, file) in files.into_iter().filter_map(|(option, file)| Some((option, file?))) {
            curl.option(option, &Word::default().template(file));
        }
        if let Some(pair) = resolver.basic() {
            curl.option("-u", &Word::default().template(&pair));
        }
        curl.headers(&request);
        if let Some(payload) = &request.payload {
            curl.payload(payload);
        }
        curl.url(
            request.origin_for(Some(identity)).map_or(base_url, |origin| &declaration.target.origins[origin]),
            &request.path,
        );
        curl.to_set =
            curl.variables.iter().filter_map(|name| Some((name.clone(), resolver.meaning_of(name)?))).collect();
        curl
    }

    /// Such as `VERIDOR_BOB_TOKEN to its token`. `None` if the run's environment is enough.
    pub fn to_set_first(&self) -> Option<String> {
        (!self.to_set.is_empty()).then(|| listed(self.to_set.iter().map(|(name, value)| format!("{name} to {value}"))))
    }

    fn headers(&mut self, request: &Request) {
        for (name, value) in &request.headers {
            let word = Word::default().text(name);
            self.option(
                "-H",
                &if value.as_written().is_empty() { word.text(";") } else { word.text(": ").template(value) },
            );
        }
        // A body with no type of its own would get curl's default, which the probe did not send.
        if request.payload.is_some() && !request.headers.keys().any(|name| name.eq_ignore_ascii_case("content-type")) {
            self.option("-H", &Word::default().text("Content-Type:"));
        }
    }

    fn option(&mut self, name: &str, value: &Word) {
        let value = self.quote(value);
        self.command += &format!(" {name} {value}");
    }

    fn quote(&mut self, word: &Word) -> String {
        for piece in &word.0 {
            if let Piece::Variable(name) = piece {
                self.variables.push(name.clone());
            }
        }
        word.quoted()
    }

    fn url(&mut self, base_url: &str, path: &Template) {
        let url = Word::default().parts(Template::parts_of(base_url), str::to_owned);
        let url = url.parts(path.parts(), |text| utf8_percent_encode(text, IN_A_URL).to_string());
        if url.has_variables() || url.has(|c| "[]{}".contains(c)) {
            self.command += " --globoff";
        }
        let url = self.quote(&url);
        self.command += &format!(" {url}");
    }

    fn payload(&mut self, payload: &Payload) {
        match payload {
            Payload::Json(value) => self.option("--data-raw", &json(Word::default(), value)),
            Payload::Form(fields) => self.form(fields),
            Payload::Body(body) => match Word::default().template(body) {
                body if body.has(is_control) => self.piped_body(body),
                body => self.option("--data-raw", &body),
            },
        }
    }

    fn form(&mut self, fields: &Fields) {
        let encode = |text: &str| utf8_percent_encode(text, IN_A_COMPONENT).to_string();
        for (name, value) in fields {
            let field = Word::default().text(&encode(name)).text("=");
            if value.variables().next().is_some() {
                self.option("--data-urlencode", &field.template(value));
            } else {
                self.option("--data-raw", &field.parts(value.parts(), encode));
            }
        }
    }

    /// A line break cannot stand in a one-line command, so `printf` spells it.
    fn piped_body(&mut self, body: Word) {
        let mut format = String::new();
        let mut arguments = String::new();
        for piece in body.0 {
            match piece {
                Piece::Text(text) => format.extend(text.chars().map(printf_escape)),
                variable @ Piece::Variable(_) => {
                    format += "%s";
                    arguments += &format!(" {}", self.quote(&Word(vec![variable])));
                }
            }
        }
        let format = Word::default().text(&format).quoted();
        self.command = format!("printf -- {format}{arguments} | {} --data-binary @-", self.command);
    }
}

fn printf_escape(character: char) -> String {
    match character {
        '\n' => "\\n".to_owned(),
        '%' | '\\' => format!("{character}{character}"),
        _ if is_control(character) => character.to_string().bytes().map(|byte| format!("\\{byte:03o}")).collect(),
        _ => character.to_string(),
    }
}

fn json(word: Word, value: &Value) -> Word {
    let string = |word: Word, written: &str| {
        let escape = |text: &str| {
            let quoted = Value::from(text).to_string();
            printable(&quoted[1..quoted.len() - 1]).into_owned()
        };
        word.text("\"").parts(Template::parts_of(written), escape).text("\"")
    };
    let comma = |index: usize| if index == 0 { "" } else { "," };
    match value {
        Value::String(written) => string(word, written),
        Value::Array(items) => {
            let item = |word: Word, (index, item)| json(word.text(comma(index)), item);
            items.iter().enumerate().fold(word.text("["), item).text("]")
        }
        Value::Object(entries) => {
            let entry = |word: Word, (index, (key, value)): (usize, (&String, &Value))| {
                json(string(word.text(comma(index)), key).text(":"), value)
            };
            entries.iter().enumerate().fold(word.text("{"), entry).text("}")
        }
        scalar => word.text(&scalar.to_string()),
    }
}
