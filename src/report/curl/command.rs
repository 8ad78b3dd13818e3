//! The `curl` command that sends one request.

use std::mem::take;
use std::path::Path;

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

use super::multipart::{self, Piped, Upload};
use super::shell_values::ShellValues;
use super::word::{Piece, Word, quoted};
use crate::probe::{Content, Headers, assemble};
use crate::suite::{COMPONENT_ENCODE_SET, Template};
use crate::text::{is_control, printable};

const IN_A_URL: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'`');

#[derive(Default)]
pub struct Curl {
    /// The commands that pipe the body in, if any.
    pipe: String,
    is_head: bool,
    arguments: String,
    pub variables: Vec<String>,
}

impl Curl {
    pub fn new(base_url: &str, values: &ShellValues<'_>) -> Self {
        let (declaration, identity, request) = (values.declaration, values.identity, values.sending.request);
        let Ok(assembled) = assemble(request, values.sender_headers(), identity.login.as_ref(), false, values);
        let has_payload = !matches!(assembled.content, Content::Nothing);
        let mut curl = Self::default();
        match &*request.method {
            "HEAD" => curl.is_head = true,
            "GET" if !has_payload => {}
            method => curl.arguments += &format!(" -X {}", quoted(method)),
        }
        let pair = identity.client_cert.as_ref().filter(|_| !values.fabricated);
        let files = [
            ("--cacert", declaration.target.ca_file.as_ref()),
            ("--cert", pair.map(|pair| &pair.cert_file)),
            ("--key", pair.map(|pair| &pair.key_file)),
        ];
        for (option, file) in files.into_iter().filter_map(|(option, file)| Some((option, file?))) {
            curl.option(option, &Word::default().template(file.as_written()));
        }
        if let Some(pair) = values.basic() {
            curl.option("-u", &Word::default().template(pair.as_written()));
        }
        if let Content::Multipart(parts) = assembled.content {
            let directory = Path::new(&declaration.file).parent().unwrap_or(Path::new(""));
            curl.upload(Upload::of(parts, directory), assembled.headers);
        } else {
            curl.headers(&assembled.headers, has_payload);
            curl.payload(&assembled.content, values);
        }
        let base_url =
            request.origin_for(Some(identity)).map_or(base_url, |origin| &declaration.target.origins[origin]);
        curl.url(if values.leading_capture().is_some() { "" } else { base_url }, &values.path());
        curl
    }

    /// `output` are the options that say what curl prints. A HEAD request always prints its headers.
    pub fn command(&self, output: &str) -> String {
        format!("{}curl {}{}", self.pipe, if self.is_head { "--head" } else { output }, self.arguments)
    }

    fn headers(&mut self, headers: &Headers<'_>, has_payload: bool) {
        for (name, value) in &headers.0 {
            let word = Word::default().text(name);
            self.option("-H", &if value.is_empty() { word.text(";") } else { word.text(": ").template(value) });
        }
        // A body with no type of its own would get curl's default, which the probe did not send.
        if has_payload && headers.get("content-type").is_none() {
            self.option("-H", &Word::default().text("Content-Type:"));
        }
    }

    fn option(&mut self, name: &str, value: &Word) {
        let value = self.quote(value);
        self.arguments += &format!(" {name} {value}");
    }

    fn quote(&mut self, word: &Word) -> String {
        self.variables.extend(word.variables().cloned());
        word.quoted()
    }

    fn url(&mut self, base_url: &str, path: &Template) {
        let url = Word::default().parts(Template::parts_of(base_url), str::to_owned);
        let url = url.parts(path.parts(), |text| utf8_percent_encode(text, IN_A_URL).to_string());
        if url.has_variables() || url.has(|c| "[]{}".contains(c)) {
            self.arguments += " --globoff";
        }
        let url = self.quote(&url);
        self.arguments += &format!(" {url}");
    }

    fn payload(&mut self, content: &Content, values: &ShellValues<'_>) {
        match content {
            Content::Nothing | Content::Multipart(_) => {}
            Content::Json(value) => {
                self.option("--data-raw", &Word::default().template(&printable(&values.json_text(value))))
            }
            Content::Form(fields) => self.form(fields),
            Content::Text(body) => match Word::default().template(body) {
                body if body.has(is_control) => self.piped_body(vec![Piped::Text(body)]),
                body => self.option("--data-raw", &body),
            },
        }
    }

    fn form(&mut self, fields: &[(String, String)]) {
        let encode = |text: &str| utf8_percent_encode(text, COMPONENT_ENCODE_SET).to_string();
        for (name, value) in fields {
            let field = Word::default().text(&encode(name)).text("=");
            if Word::default().template(value).has_variables() {
                self.option("--data-urlencode", &field.template(value));
            } else {
                self.option("--data-raw", &field.parts(Template::parts_of(value), encode));
            }
        }
    }

    fn upload(&mut self, upload: Upload, mut headers: Headers<'_>) {
        let content_type = headers.get("content-type").unwrap_or_default().to_owned();
        match upload {
            Upload::Options(options) => {
                // curl adds its own boundary, also to a type that it is given.
                headers.0.retain(|(name, value)| {
                    !name.eq_ignore_ascii_case("content-type") || value != "multipart/form-data"
                });
                self.headers(&headers, false);
                options.iter().for_each(|(option, value)| self.option(option, value));
            }
            Upload::Encoded(pieces) => {
                headers.put("Content-Type", format!("{content_type}; boundary={}", multipart::BOUNDARY));
                self.headers(&headers, true);
                self.piped_body(pieces);
            }
        }
    }

    /// Pipes the body in from `printf`, because a one-line command cannot hold a line break.
    fn piped_body(&mut self, pieces: Vec<Piped>) {
        let (mut commands, mut format, mut arguments) = (Vec::new(), String::new(), String::new());
        let printf = |format: String, arguments: String| {
            format!("printf -- {}{arguments}", Word::default().text(&format).quoted())
        };
        for piece in pieces {
            match piece {
                Piped::Bytes(bytes) => format.extend(bytes.iter().map(|byte| format!("\\{byte:03o}"))),
                Piped::File(path) => commands
                    .extend([printf(take(&mut format), take(&mut arguments)), format!("cat -- {}", quoted(&path))]),
                Piped::Text(text) => {
                    for piece in text.0 {
                        match piece {
                            Piece::Text(text) => format.extend(text.chars().map(printf_escape)),
                            variable @ Piece::Variable(_) => {
                                format += "%s";
                                arguments += &format!(" {}", self.quote(&Word(vec![variable])));
                            }
                        }
                    }
                }
            }
        }
        commands.push(printf(format, arguments));
        let source = if commands.len() == 1 { commands.concat() } else { format!("{{ {}; }}", commands.join("; ")) };
        self.pipe = format!("{source} | ");
        self.arguments += " --data-binary @-";
    }
}

fn printf_escape(character: char) -> String {
    match character {
        '\n' => "\\n".to_owned(),
        '\r' => "\\r".to_owned(),
        '%' | '\\' => format!("{character}{character}"),
        _ if is_control(character) => character.to_string().bytes().map(|byte| format!("\\{byte:03o}")).collect(),
        _ => character.to_string(),
    }
}
