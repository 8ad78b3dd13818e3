//! Visits every template in a file. Names and ids are skipped, because they are shown but never filled in.

use serde_json::Value;

use super::{AnswerRule, Capture, Expectation, File, FormPart, Identity, OAuth2, Request, Session, Target, Text};
use crate::suite::json_template::map_json_templates;
use crate::syntax::{Entries, OneOrMany, Spanned};

impl File {
    /// Replaces each template of the target, the identities, the checks and the sequences. `replace` is also given the
    /// keys that lead to it, such as `identities`, `bob`, `headers` and `Authorization`.
    pub fn map_templates(&mut self, mut replace: impl FnMut(&str, &[String]) -> String) {
        let mut visitor = Visitor { keys: Vec::new(), replace: &mut replace };
        visitor.under("target", |visitor| visitor.target(&mut self.target));
        visitor.entries("identities", &mut self.identities.value, Visitor::identity);
        visitor.each("checks", self.checks.iter_mut().flatten(), |visitor, check| {
            visitor.under("request", |visitor| visitor.request(&mut check.request.value));
            visitor.entries("expect", &mut check.expect.value, Visitor::expectation);
        });
        visitor.each("sequences", &mut self.sequences, |visitor, sequence| {
            visitor.each("steps", &mut sequence.steps, |visitor, step| {
                visitor.under("request", |visitor| visitor.request(&mut step.request.value));
                visitor.each("witness", &mut step.witness, |visitor, witness| visitor.request(&mut witness.value));
                visitor.each("expect", &mut step.expect, Visitor::expectation);
                visitor.entries("watch", &mut step.watch, Visitor::json);
                visitor.captures(&mut step.capture);
            });
            visitor.each("teardown", &mut sequence.teardown, |visitor, entry| visitor.teardown(&mut entry.value));
        });
    }
}

struct Visitor<'v> {
    keys: Vec<String>,
    replace: &'v mut dyn FnMut(&str, &[String]) -> String,
}

/// Visits a request's keys. This is a macro because other structs have the same fields, through `with_request_keys`.
macro_rules! visit_request_keys {
    ($visitor:expr, $request:expr) => {{
        $visitor.texts([("path", &mut $request.path), ("body", &mut $request.body)]);
        $visitor.entries("headers", &mut $request.headers, Self::text);
        $visitor.answer_rules("denied_when", $request.denied_when.iter_mut().flatten());
        $visitor.answer_rules("served_when", $request.served_when.iter_mut().flatten());
        $visitor.each("json", $request.json.as_deref_mut(), Self::json);
        $request.form.iter_mut().for_each(|form| $visitor.entries("form", form, Self::text));
        $request.multipart.iter_mut().for_each(|parts| $visitor.entries("multipart", parts, Self::form_parts));
        $visitor.entries("each", &mut $request.each.0, Self::json);
        $visitor.texts([("rows", &mut $request.rows)]);
        $visitor.each("paginate", $request.paginate.iter_mut().flat_map(|it| &mut it.value.next), Self::capture);
    }};
}

impl Visitor<'_> {
    fn target(&mut self, target: &mut Target) {
        self.texts([("base_url", &mut target.base_url), ("environment", &mut target.environment)]);
        self.entries("origins", &mut target.origins, Self::text);
        self.entries("headers", &mut target.headers, Self::text);
        self.texts([("ca_file", &mut target.ca_file)]);
        self.answer_rules("denied_when", &mut target.denied_when);
        self.answer_rules("served_when", &mut target.served_when);
    }

    fn identity(&mut self, identity: &mut Identity) {
        identity.headers.iter_mut().for_each(|headers| self.entries("headers", &mut headers.0, Self::text));
        self.entries("query", &mut identity.query, Self::text);
        self.each("basic", &mut identity.basic, |visitor, basic| {
            visitor.each("username", [&mut basic.value.username], Self::text);
            visitor.each("password", [&mut basic.value.password], Self::text);
        });
        self.each("session", &mut identity.session, |visitor, session| visitor.session(&mut session.value));
        self.each("oauth2", &mut identity.oauth2, |visitor, oauth2| visitor.oauth2(&mut oauth2.value));
        self.each("token", &mut identity.token, |visitor, token| {
            visitor.texts([("file", &mut token.value.file)]);
            visitor.each("command", token.value.command.iter_mut().flat_map(|words| &mut words.items), Self::text);
        });
        self.each("client_cert", &mut identity.client_cert, |visitor, pair| {
            visitor.each("cert_file", [&mut pair.cert_file], Self::text);
            visitor.each("key_file", [&mut pair.key_file], Self::text);
        });
        self.each("marker", &mut identity.marker, |visitor, marker| visitor.text(&mut marker.value));
        self.entries("markers", &mut identity.markers, |visitor, marker| visitor.text(&mut marker.value));
        for (key, probe) in
            [("marker_probe", &mut identity.marker_probe), ("liveness_probe", &mut identity.liveness_probe)]
        {
            self.each(key, probe, |visitor, request| visitor.request(&mut request.value));
        }
        self.entries("values", &mut identity.values, Self::json);
    }

    fn session(&mut self, session: &mut Session) {
        self.each("login", &mut session.login, |visitor, step| {
            visitor.texts([("url", &mut step.value.url)]);
            step.value.submit.iter_mut().for_each(|fields| visitor.entries("submit", &mut fields.value, Self::text));
            visit_request_keys!(visitor, step.value);
            visitor.captures(&mut step.value.capture);
        });
        self.captures(&mut session.capture);
        self.each("providers", &mut session.providers, Self::text);
        self.each("inject", &mut session.inject, |visitor, injection| {
            visitor.each("value", [&mut injection.value.value], Self::text)
        });
    }

    fn oauth2(&mut self, oauth2: &mut OAuth2) {
        let OAuth2 {
            token_url,
            grant: _,
            client_id,
            client_secret,
            client_auth: _,
            scope,
            audience,
            username,
            password,
            refresh_token,
            params,
        } = oauth2;
        self.each("token_url", [token_url], Self::text);
        self.texts([("client_id", client_id), ("client_secret", client_secret), ("audience", audience)]);
        self.entries("params", params, Self::text);
        self.texts([("username", username), ("password", password), ("refresh_token", refresh_token)]);
        self.each("scope", scope, Self::text);
    }

    fn request(&mut self, request: &mut Request) {
        visit_request_keys!(self, request);
    }

    fn teardown(&mut self, entry: &mut super::Teardown) {
        visit_request_keys!(self, entry);
        self.each("request", &mut entry.request, |visitor, request| visitor.request(&mut request.value));
        self.each("expect", &mut entry.expect, Self::expectation);
    }

    fn answer_rules<'r>(&mut self, key: &str, rules: impl IntoIterator<Item = &'r mut Spanned<AnswerRule>>) {
        self.each(key, rules, |visitor, rule| {
            visitor.texts([("location", &mut rule.value.location), ("body_contains", &mut rule.value.body_contains)]);
            visitor.each("equals", &mut rule.value.equals, Self::json);
        });
    }

    fn expectation(&mut self, expected: &mut Expectation) {
        self.entries("contains_fields", &mut expected.contains_fields.0, Self::json);
    }

    fn captures(&mut self, captures: &mut Entries<Spanned<Capture>>) {
        self.entries("capture", captures, Self::capture);
    }

    fn capture(&mut self, capture: &mut Spanned<Capture>) {
        capture.value.json_path.iter_mut().for_each(|path| self.text(path));
    }

    fn form_parts(&mut self, parts: &mut OneOrMany<FormPart>) {
        for part in &mut parts.items {
            part.value.text.iter_mut().for_each(|text| self.text(text));
            self.texts([("filename", &mut part.value.filename)]);
        }
    }

    fn text(&mut self, text: &mut Text) {
        text.value = (self.replace)(text, &self.keys);
    }

    fn json(&mut self, json: &mut Spanned<Value>) {
        json.value = map_json_templates(json, |written, keys| (self.replace)(written, &[&self.keys, keys].concat()));
    }

    fn texts<const N: usize>(&mut self, texts: [(&str, &mut Option<Text>); N]) {
        texts.into_iter().for_each(|(key, text)| self.each(key, text, Self::text));
    }

    fn entries<T>(&mut self, key: &str, entries: &mut Entries<T>, visit: impl Fn(&mut Self, &mut T)) {
        self.each(key, &mut entries.0, |visitor, (name, value)| visitor.under(name, |visitor| visit(visitor, value)));
    }

    fn each<T>(&mut self, key: &str, items: impl IntoIterator<Item = T>, visit: impl Fn(&mut Self, T)) {
        self.under(key, |visitor| items.into_iter().for_each(|item| visit(visitor, item)));
    }

    fn under(&mut self, key: &str, visit: impl FnOnce(&mut Self)) {
        self.keys.push(key.to_owned());
        visit(self);
        self.keys.pop();
    }
}
