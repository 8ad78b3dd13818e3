//! Reads the forms of a page, and fills one in as a browser would.

use html5gum::{DefaultEmitter, StartTag, Token, Tokenizer};
use url::Url;

/// What a form sends. There is no `Debug`, since the fields hold credentials.
pub struct Submission {
    pub is_get: bool,
    pub action: Url,
    pub fields: Vec<(String, String)>,
}

struct Form {
    id: Option<String>,
    method: String,
    action: String,
    controls: Vec<Control>,
}

struct Control {
    name: String,
    /// `None` if the control is not sent unless it is filled in, like a checkbox that is not checked.
    value: Option<String>,
    is_button: bool,
    /// A button's `formaction`.
    action: Option<String>,
}

/// Which form a control belongs to.
enum Owner {
    /// The form that its `form` attribute names, wherever on the page that is.
    Named(String),
    /// The position of the form around it, if there is one.
    Enclosing(Option<usize>),
}

/// Comments and scripts give no tags. `<noscript>` does, as in a browser that runs no script.
pub fn html_tokens(page: &[u8]) -> impl Iterator<Item = Token> {
    let mut is_in_noscript = false;
    tokens_with_scripting(page).flat_map(move |token| match token {
        Token::String(text) if is_in_noscript => tokens_with_scripting(&text).collect(),
        Token::Error(_) => Vec::new(),
        token => {
            is_in_noscript = matches!(&token, Token::StartTag(tag) if **tag.name == *b"noscript");
            vec![token]
        }
    })
}

/// The content of a `<noscript>` comes as text.
fn tokens_with_scripting(page: &[u8]) -> impl Iterator<Item = Token> {
    let mut emitter = DefaultEmitter::default();
    emitter.naively_switch_states(true);
    Tokenizer::new_with_emitter(page, emitter).flatten()
}

pub fn attribute(element: &StartTag<()>, name: &str) -> Option<String> {
    Some(String::from_utf8_lossy(element.attributes.get(name.as_bytes())?).into_owned())
}

/// Fills in the first form that has the most of the given fields. Returns `None` if no form has any of them.
pub fn submission(page: &[u8], url: &Url, given: Vec<(String, String)>) -> Option<Submission> {
    let (forms, base) = forms_of(page);
    let is_given = |control: &Control| given.iter().any(|(name, _)| *name == control.name);
    let fit = |form: &Form| given.iter().filter(|(name, _)| form.controls.iter().any(|it| it.name == *name)).count();
    let form = forms.into_iter().rev().max_by_key(fit).filter(|form| given.is_empty() || fit(form) > 0)?;

    let buttons = || form.controls.iter().filter(|control| control.is_button);
    let is_chosen = |button: &&Control| {
        given.iter().any(|(name, value)| *name == button.name && Some(value) == button.value.as_ref())
    };
    // The Enter key presses the first button.
    let pressed = buttons().find(is_chosen).or(buttons().find(|it| is_given(it))).or(buttons().next());
    let sent = form.controls.iter().filter(|control| !control.is_button).chain(pressed);
    let own = sent.filter(|control| !control.name.is_empty() && !is_given(control));
    let own: Vec<_> = own.filter_map(|control| Some((control.name.clone(), control.value.clone()?))).collect();

    let action = match pressed.and_then(|button| button.action.as_ref()).unwrap_or(&form.action).trim() {
        "" => url.clone(),
        action => base.and_then(|base| url.join(&base).ok()).as_ref().unwrap_or(url).join(action).ok()?,
    };
    Some(Submission { is_get: !form.method.trim().eq_ignore_ascii_case("post"), action, fields: [own, given].concat() })
}

/// Returns the page's forms, and the address in its `<base>`.
fn forms_of(page: &[u8]) -> (Vec<Form>, Option<String>) {
    let (mut forms, mut base, mut open) = (Vec::<Form>::new(), None, None);
    let mut controls = Vec::<(Owner, Control)>::new();
    // Whether the next text is the value of the last control, as in a `<textarea>`.
    let (mut takes_text, mut is_in_a_select) = (false, false);
    for token in html_tokens(page) {
        let last = controls.last_mut().map(|(_, control)| control);
        match (token, last) {
            (Token::String(text), Some(last)) if takes_text => {
                last.value = Some(String::from_utf8_lossy(&text).trim().to_owned())
            }
            (Token::EndTag(tag), _) => {
                takes_text = false;
                is_in_a_select &= **tag.name != *b"select";
                open = open.filter(|_| **tag.name != *b"form");
            }
            (Token::StartTag(tag), Some(last)) if **tag.name == *b"option" => {
                let is_chosen = is_in_a_select && (last.value.is_none() || attribute(&tag, "selected").is_some());
                takes_text = is_chosen && attribute(&tag, "value").is_none();
                if is_chosen {
                    last.value = Some(attribute(&tag, "value").unwrap_or_default());
                }
            }
            (Token::StartTag(tag), _) => match (&tag.name[..], open) {
                (b"base", _) => base = base.or(attribute(&tag, "href")),
                (b"form", None) => {
                    let [method, action] = ["method", "action"].map(|name| attribute(&tag, name).unwrap_or_default());
                    open = Some(forms.len());
                    forms.push(Form { id: attribute(&tag, "id"), method, action, controls: Vec::new() });
                }
                (name, _) => {
                    if let Some(control) = control(&tag) {
                        (takes_text, is_in_a_select) = (name == b"textarea", name == b"select");
                        controls.push((attribute(&tag, "form").map_or(Owner::Enclosing(open), Owner::Named), control));
                    }
                }
            },
            _ => {}
        }
    }
    for (owner, control) in controls {
        let position = match owner {
            Owner::Named(id) => forms.iter().position(|form| form.id.as_ref() == Some(&id)),
            Owner::Enclosing(position) => position,
        };
        if let Some(position) = position {
            forms[position].controls.push(control);
        }
    }
    (forms, base)
}

fn control(tag: &StartTag<()>) -> Option<Control> {
    let (kind, value) =
        (attribute(tag, "type").unwrap_or_default().trim().to_ascii_lowercase(), attribute(tag, "value"));
    let (value, is_button) = match (&tag.name[..], &*kind) {
        (_, "button" | "reset" | "file") => return None,
        (b"button", _) | (b"input", "submit" | "image") => (value.or(Some(String::new())), true),
        (b"input", "checkbox" | "radio") => {
            (attribute(tag, "checked").map(|_| value.unwrap_or("on".to_owned())), false)
        }
        (b"input" | b"textarea", _) => (value.or(Some(String::new())), false),
        (b"select", _) => (None, false),
        _ => return None,
    };
    // A page's script enables its button once the fields are filled in.
    let is_enabled = is_button || attribute(tag, "disabled").is_none();
    let name = attribute(tag, "name").unwrap_or_default();
    is_enabled.then(|| Control { name, value, is_button, action: attribute(tag, "formaction") })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::suite::testing::table;

    #[test]
    fn a_form_sends_what_a_browser_would() {
        const USER: &str = "<input name=user value=old>";
        let login = |more: &str| format!("<form method=POST action='go?a=1&amp;b=2'>{USER}{more}</form>");
        let rows = [
            [&*login("<input type=hidden name=t value='x&lt;'>"), "user=ann", "POST /idp/go?a=1&b=2 t=x< user=ann"],
            [
                &format!("<form action=/find><input name=q></form>{}", login("")),
                "user=ann",
                "POST /idp/go?a=1&b=2 user=ann",
            ],
            [&format!("<base href=/v2/>{}", login("")), "user=ann otp=1", "POST /v2/go?a=1&b=2 user=ann otp=1"],
            [&format!("<base href=/v2/><form method=post>{USER}"), "user=ann", "POST /idp/page?s=1 user=ann"],
            [&format!("<form>{USER}</form><input name=outside>"), "", "GET /idp/page?s=1 user=old"],
            [
                &login("<input type=checkbox name=a><input type=checkbox name=b checked><input name=c disabled>"),
                "",
                "POST /idp/go?a=1&b=2 user=old b=on",
            ],
            [
                &login(
                    "<select name=a><option>x<option selected>y</select><select name=b><option value=1>x<option value=2></select><textarea name=c>t</textarea>",
                ),
                "",
                "POST /idp/go?a=1&b=2 user=old a=y b=1 c=t",
            ],
            [
                &login(
                    "<button type=button name=eye></button><button name=go value=1></button><button name=no></button>",
                ),
                "",
                "POST /idp/go?a=1&b=2 user=old go=1",
            ],
            [
                &login("<input type=submit name=do value=no><input type=submit name=do value=yes formaction=/y>"),
                "do=yes",
                "POST /y user=old do=yes",
            ],
            [
                &login("<input type=submit name=cancel><input type=submit name=allow>"),
                "allow=1",
                "POST /idp/go?a=1&b=2 user=old allow=1",
            ],
            [&format!("<NOSCRIPT>{}</NOSCRIPT>", login("")), "", "POST /idp/go?a=1&b=2 user=old"],
            [
                &login("<noscript><button name=go value='&amp;lt;'></noscript>"),
                "",
                "POST /idp/go?a=1&b=2 user=old go=&lt;",
            ],
            [
                "<input form=f name=a><form id=f><input name=b><input form=g name=c></form><input form=f name=d>",
                "d=1",
                "GET /idp/page?s=1 a= b= d=1",
            ],
            [&login(""), "email=ann", "no form"],
            [&format!("<!-- {} --><script>'{}'</script>", login(""), login("")), "", "no form"],
        ];
        table(&rows, |[page, given, _]| {
            let given = given.split_whitespace().filter_map(|pair| pair.split_once('='));
            let given = given.map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
            let url = Url::parse("http://a.test/idp/page?s=1").unwrap();
            let Some(Submission { is_get, action, fields }) = submission(page.as_bytes(), &url, given) else {
                return "no form".to_owned();
            };
            let fields: String = fields.iter().map(|(name, value)| format!(" {name}={value}")).collect();
            format!("{} {}{fields}", if is_get { "GET" } else { "POST" }, &action[url::Position::BeforePath..])
        });
    }
}
