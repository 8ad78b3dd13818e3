use crate::config::credential::{is_harmless_header, pieces};
use crate::config::declaration::Fields;
use crate::config::file::Text;
use crate::config::parse::Entries;
use crate::config::problem::{Checked, Problem, quoted};
use crate::config::template::{Part, Template};
use crate::config::vault::{Label, Vault};

const SET_BY_THE_CLIENT: [&str; 3] = ["host", "content-length", "transfer-encoding"];

/// The headers of the target or of a request.
pub fn shared(written: &Entries<Text>, owner: &str, vault: &mut Vault<'_>) -> Checked<Fields> {
    check_names(written)?;
    let header = |(name, value): &(Text, Text)| {
        let template = value_of(name, value, owner, !is_harmless_header(name), vault)?;
        Ok((name.trim().to_owned(), template))
    };
    written.0.iter().map(header).collect()
}

pub fn check_names(written: &Entries<Text>) -> Checked<()> {
    let mut seen = std::collections::HashSet::new();
    for (name, _) in &written.0 {
        check_name(name)?;
        if !seen.insert(name.trim().to_ascii_lowercase()) {
            return Err(Problem::new(
                name.at,
                format!("duplicate header {}: letter case makes no difference in header names", quoted(name)),
                "keep one of the two",
            ));
        }
    }
    Ok(())
}

pub fn check_name(name: &Text) -> Checked<()> {
    let lower = name.trim().to_ascii_lowercase();
    if reqwest::header::HeaderName::from_bytes(lower.as_bytes()).is_err() {
        return Err(Problem::new(
            name.at,
            "this is not a valid header name",
            "write each header as `Name: value`, with no space or control character in the name",
        ));
    }
    if SET_BY_THE_CLIENT.contains(&lower.as_str()) {
        return Err(Problem::new(
            name.at,
            format!("the {} header cannot be set: it follows from the URL and the body", quoted(name)),
            "remove it; to reach another host, name it in `target.origins`",
        ));
    }
    Ok(())
}

pub fn value_of(name: &str, value: &Text, owner: &str, is_secret: bool, vault: &mut Vault<'_>) -> Checked<Template> {
    let written = value.trim_matches(' ');
    let template = vault.template(written, value.at)?;
    refuse_invisible(&template, value, &format!("the header {}", quoted(name)), vault)?;
    let label = Label { owner, what: name, at: value.at };
    if !is_secret {
        return Ok(vault.conceal_tracked(template, label));
    }
    let mut concealed = Template::default();
    for (public, secret) in pieces(name.trim(), written) {
        let secret = vault.template(secret, value.at)?;
        let secret = vault.conceal(&secret, label);
        Template::parts_of(public).chain(secret.parts()).for_each(|part| concealed.push(part));
    }
    Ok(concealed)
}

pub fn refuse_invisible(template: &Template, written: &Text, what: &str, vault: &Vault<'_>) -> Checked<()> {
    for part in template.parts() {
        let (text, source) = match part {
            Part::Literal(text) => (text, String::new()),
            Part::Caller(_) => continue,
            Part::Variable(name) => {
                let value = vault.values().get(name).map_or("", |value| value.expose());
                (value, format!(", from ${{{name}}}"))
            }
        };
        let found = if text.contains(char::is_control) {
            "a control character, such as a line break"
        } else if text.contains('\u{a0}') {
            "a no-break space"
        } else {
            continue;
        };
        return Err(Problem::new(
            written.at,
            format!("{what} holds {found}{source}"),
            "remove it; a value copied from a file or a page often brings one along",
        ));
    }
    Ok(())
}
