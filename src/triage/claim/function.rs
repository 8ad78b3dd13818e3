//! Reads a function's name as reports and stack traces write it, and finds its lines in a source file.

use std::sync::LazyLock;

use regex::Regex;

/// A shorter text could be in any output by chance.
const MIN_MESSAGE_LENGTH: usize = 8;
static STRING: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#""[^"]*"|'[^']*'|`[^`]*`"#).expect("a constant"));
static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"%[-#.*\d]*[hlz]*\w|\$?\{[^}]*\}|\\.").expect("a constant"));
const ADDED_BY_COMPILERS: [&str; 5] = ["constprop", "isra", "part", "cold", "lto_priv"];
/// Node puts these names before a plain function, although they are not its class.
const NODE_RECEIVERS: [&str; 5] = ["Object", "Module", "Function", "module", "exports"];
const MODIFIERS: [&str; 14] = [
    "export", "default", "async", "static", "const", "let", "var", "function", "class", "def", "get", "set", "module",
    "exports",
];
const KEYWORDS: [&str; 11] =
    ["if", "elif", "else", "for", "while", "switch", "try", "catch", "with", "return", "await"];

/// Splits a name into its namespaces, its classes and the function itself. For example, `int ns::Buf<char>::get(int)
/// const` gives `ns`, `Buf` and `get`.
pub fn parts(written: &str) -> Vec<String> {
    let written = written.trim().trim_matches(['`', '\'', '"']).replace("(anonymous namespace)::", "");
    if let Some(class) = written.strip_prefix("new ") {
        return [parts(class), vec!["constructor".to_owned()]].concat();
    }
    let is_an_operator = |(_, symbol): &(&str, &str)| {
        !symbol.starts_with(|c: char| c.is_alphanumeric() || c == '_') && !symbol.is_empty()
    };
    let (path, operator) = match written.split_once("operator").filter(is_an_operator) {
        Some((path, symbol)) if symbol.starts_with("()") => (path, Some("operator()".to_owned())),
        Some((path, symbol)) => (path, Some(format!("operator{}", symbol.split('(').next().unwrap_or_default()))),
        None => (written.split(['(', '[']).next().unwrap_or_default(), None),
    };
    let (mut bare, mut depth) = (String::new(), 0);
    for character in path.chars() {
        // `<module>` and `<anonymous>` are names, not template arguments.
        depth += usize::from(character == '<' && (depth > 0 || bare.ends_with(char::is_alphanumeric)));
        bare.extend((depth == 0).then_some(character));
        depth = depth.saturating_sub(usize::from(character == '>'));
    }
    let names = bare.split_whitespace().next_back().unwrap_or_default().split(['.', ':', '#']);
    let is_a_name = |name: &&str| !name.is_empty() && !name.starts_with(|c: char| c.is_ascii_digit());
    let mut names: Vec<String> = names.filter(is_a_name).map(str::to_owned).chain(operator).collect();
    while names.len() > 1 && names.last().is_some_and(|last| ADDED_BY_COMPILERS.contains(&&**last)) {
        names.pop();
    }
    let own = names.pop();
    names.retain(|name| !NODE_RECEIVERS.contains(&&**name));
    names.into_iter().chain(own).collect()
}

/// The functions and classes that enclose a line of Python or JavaScript, judged by indentation. A stack trace names
/// only the innermost of them.
pub fn enclosing(source: &str, line: u32) -> Vec<String> {
    let above: Vec<&str> = source.lines().take(line as usize).collect();
    let (mut names, mut least) = (Vec::new(), usize::MAX);
    for text in above
        .iter()
        .rev()
        .filter(|text| !text.trim().is_empty() && !text.trim_start().starts_with([')', '#', '/', '*']))
    {
        let indent = text.len() - text.trim_start().len();
        let opens = |text: &str| {
            least != usize::MAX || ["def ", "function", "=>", "class "].iter().any(|word| text.contains(word))
        };
        if indent < least && opens(text) {
            let mut words =
                text.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '$').filter(|word| !word.is_empty());
            names.extend(
                words.find(|word| !MODIFIERS.contains(word)).filter(|word| !KEYWORDS.contains(word)).map(str::to_owned),
            );
        }
        least = least.min(indent);
    }
    names
}

pub fn has_word(text: &str, word: &str) -> bool {
    text.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '$').any(|each| each == word)
}

/// The fixed parts of the strings in a function, and in the code that depends on a call of it. Both are indented under
/// a line that names the function.
pub fn messages<'s>(source: &'s str, name: &str) -> Vec<&'s str> {
    let mut opened_at = None;
    let is_inside = |line: &&str| {
        let indent = line.len() - line.trim_start().len();
        let continues = line.trim().is_empty() || line.trim_start().starts_with(['{', ')', '#']);
        opened_at = opened_at.filter(|opened_at| indent > *opened_at || continues);
        opened_at = opened_at.or(has_word(line, name).then_some(indent));
        opened_at.is_some()
    };
    let strings = source.lines().filter(is_inside).flat_map(|line| STRING.find_iter(line));
    let parts = strings.flat_map(|string| PLACEHOLDER.split(&string.as_str()[1..string.len() - 1])).map(str::trim);
    parts.filter(|part| part.len() >= MIN_MESSAGE_LENGTH && part.contains(' ')).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_functions_messages_are_those_in_it_and_under_a_call_of_it() {
        let source = r#"int parse(int size)
{
    if (size > 9) return fail("size %zu is too large\n", size);
}
int main() {
    if (!ready) puts("nothing to do");
    if (parse(1)) {
        puts("bad header");
    }
    puts("all is well");
}"#;
        assert_eq!(messages(source, "parse"), ["is too large", "bad header"]);
    }

    #[test]
    fn names_are_read_as_compilers_runtimes_and_people_write_them() {
        for (written, expected) in [
            ("int ns::Buf<std::pair<int, char> >::get(int) const", "ns Buf get"),
            ("(anonymous namespace)::Bad::operator[](int)", "Bad operator[]"),
            ("Bad::operator()(int)", "Bad operator()"),
            ("parse_header.constprop.0", "parse_header"),
            ("operator_table()", "operator_table"),
            ("Object.<anonymous>", "<anonymous>"),
            ("Parser.parse [as read]", "Parser parse"),
            ("new Parser", "Parser constructor"),
            ("function part", "part"),
            ("8-9", ""),
        ] {
            assert_eq!(parts(written).join(" "), expected);
        }
    }
}
