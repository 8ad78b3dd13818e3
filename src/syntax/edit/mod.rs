//! Edits a user's JSON or YAML file, and leaves its other lines as they are. Each edit is parsed again, and is rejected
//! unless it made exactly the intended change. The text must be as it is on disk, with its own line ends.

mod layout;

use std::ops::Range;

use bumpalo::Bump;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{ConfigError, ConfigResult, Content, Format, Node, Strictness, one_line, parse, tree};
use layout::{Flow, Layout};

const BOM: char = '\u{feff}';

pub struct Item {
    pub value: Value,
    /// The same value as YAML, without indentation or a leading `- `. It may have comments. It is used in a block list.
    pub yaml: String,
}

/// A range of the text, and what replaces it.
type Splice = (Range<usize>, String);

/// Appends to the list at the path. The list and the maps above it are created if they are absent.
pub fn append(text: &str, format: Format, path: &[&str], items: &[Item]) -> ConfigResult<String> {
    if items.is_empty() {
        return Ok(text.to_owned());
    }
    let values: Vec<Value> = items.iter().map(|item| item.value.clone()).collect();
    edit(text, format, path, |place, value| {
        match value {
            Value::Null => *value = json!(values),
            Value::Array(list) => list.extend(values.clone()),
            _ => return Err(place.wrong_kind("a list")),
        }
        Ok(place.insertions(json!(values), items))
    })
}

/// Sets the scalar at the path, unless the file has a value there.
pub fn set_if_absent(text: &str, format: Format, path: &[&str], scalar: &Value) -> ConfigResult<String> {
    edit(text, format, path, |place, value| {
        if !value.is_null() {
            return Ok(Vec::new());
        }
        *value = scalar.clone();
        Ok(place.insertions(scalar.clone(), &[]))
    })
}

/// Removes the accepted items from the list at the path, and returns the new text and those items. An item stays if it
/// has a comment, or shares a line with anything else.
pub fn remove(
    text: &str,
    format: Format,
    path: &[&str],
    accepts: impl Fn(&Value) -> bool,
) -> ConfigResult<(String, Vec<Value>)> {
    let mut removed = Vec::new();
    let edited = edit(text, format, path, |place, value| {
        let Value::Array(list) = value else { return Ok(Vec::new()) };
        let (layout, flow) = (&place.layout, place.flow());
        let lines: Vec<_> = match &flow {
            Some(flow) => flow.items.iter().map(|item| layout.own_lines(item)).collect(),
            None => layout.block_items(place.first_line()).into_iter().map(Some).collect(),
        };
        let (mut splices, mut kept, count) = (Vec::new(), Vec::new(), list.len());
        for (index, item) in std::mem::take(list).into_iter().enumerate() {
            let lines = lines.get(index).cloned().flatten();
            match lines.filter(|lines| accepts(&item) && !has_a_comment(&layout.text[lines.clone()], &item)) {
                Some(lines) => {
                    splices.push((lines, String::new()));
                    removed.push(item);
                }
                None => {
                    kept.push(index);
                    list.push(item);
                }
            }
        }
        match (flow, kept.last()) {
            _ if splices.is_empty() => return Ok(Vec::new()),
            // The item that is now the last loses its comma.
            (Some(flow), Some(&last)) if last + 1 < count => {
                splices.extend(layout.comma_after(flow.items[last].end).map(|at| (at..at + 1, String::new())));
            }
            (None, None) => splices.push(insertion(place.after_colon(), " []".to_owned())),
            _ => {}
        }
        Ok(vec![splices])
    })?;
    Ok((edited, removed))
}

/// The characters that start a comment are in a value's text only as often as in the value, unless it has a comment.
fn has_a_comment(written: &str, value: &Value) -> bool {
    written.matches(['#', '/']).count() > value.to_string().matches(['#', '/']).count()
}

/// `change` alters the value at the path, and returns the ways of doing the same to the text, the best first. It returns
/// none if there is nothing to change.
fn edit(
    whole: &str,
    format: Format,
    path: &[&str],
    change: impl FnOnce(&Place<'_>, &mut Value) -> ConfigResult<Vec<Vec<Splice>>>,
) -> ConfigResult<String> {
    let (bom, text) = whole.split_at(if whole.starts_with(BOM) { BOM.len_utf8() } else { 0 });
    let (arena, mut parsed) = (Bump::new(), text.to_owned());
    let root = tree(&mut parsed, format, Strictness::Strict, &arena)?;
    let root = root.ok_or_else(|| ConfigError::unplaced("the file is empty", "write the suite anew"))?;
    let place = Place::find(Layout::new(text, format), root, path)?;
    let mut expected = Value::deserialize(&root)?;
    let ways = change(&place, path.iter().fold(&mut expected, |map, key| &mut map[*key]))?;
    if ways.is_empty() {
        return Ok(whole.to_owned());
    }
    let mut results = ways.into_iter().map(|splices| spliced(text, splices));
    let exact = results.find(|edited| parse::<Value>(&mut edited.clone(), format).is_ok_and(|it| it == expected));
    exact.map(|edited| format!("{bom}{edited}")).ok_or_else(|| {
        ConfigError::new(
            place.key.unwrap_or(place.node).at,
            format!("`{}` cannot be edited without changing the rest of the file", path.join(".")),
            "write it as a plain indented block, without an anchor, an alias or `<<`, or make this edit by hand",
        )
    })
}

fn spliced(text: &str, mut splices: Vec<Splice>) -> String {
    let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let (mut edited, mut copied) = (String::new(), 0);
    splices.sort_by_key(|(range, _)| range.start);
    for (range, new) in splices {
        edited.extend([&text[copied.min(range.start)..range.start], &new.replace('\n', line_end)]);
        copied = range.end;
    }
    edited + &text[copied..]
}

fn insertion(at: usize, text: String) -> Splice {
    (at..at, text)
}

fn indented(text: &str, indent: &str) -> String {
    text.lines().map(|line| format!("{}{line}\n", if line.is_empty() { "" } else { indent })).collect()
}

/// The deepest node that the file has on a path.
struct Place<'t> {
    layout: Layout<'t>,
    node: Node<'t>,
    /// The node's key. The root has none.
    key: Option<Node<'t>>,
    is_in_a_flow: bool,
    reached: &'t [&'t str],
    missing: &'t [&'t str],
}

impl<'t> Place<'t> {
    fn find(layout: Layout<'t>, root: Node<'t>, path: &'t [&'t str]) -> ConfigResult<Self> {
        let mut place = Self { layout, node: root, key: None, is_in_a_flow: false, reached: &[], missing: path };
        while let Some(name) = place.missing.first().filter(|_| !place.node.is_null()) {
            let Content::Map(entries) = place.node.content else { return Err(place.wrong_kind("a map")) };
            let Some(&(key, node)) = entries.iter().find(|(key, _)| key.scalar() == Some(name)) else { break };
            let (reached, missing) = path.split_at(place.reached.len() + 1);
            place = Self { is_in_a_flow: place.flow().is_some(), node, key: Some(key), reached, missing, ..place };
        }
        Ok(place)
    }

    fn wrong_kind(&self, kind: &str) -> ConfigError {
        let name =
            if self.reached.is_empty() { "the file".to_owned() } else { format!("`{}`", self.reached.join(".")) };
        ConfigError::new(self.node.at, format!("{name} is not written as {kind}"), format!("write it as {kind}"))
    }

    fn flow(&self) -> Option<Flow> {
        let start = self.layout.offset(self.node.at);
        match self.node.content {
            // A block list that is not indented has the position of its first item, which may start with a bracket.
            Content::List([first, ..]) if self.layout.offset(first.at) == start => None,
            Content::List(_) => self.layout.flow(start, '['),
            Content::Map(_) => self.layout.flow(start, '{'),
            _ => None,
        }
    }

    /// The index of the first line on which a block's entries may start.
    fn first_line(&self) -> usize {
        self.key.map_or(self.node.at.line - 1, |key| key.at.line) as usize
    }

    fn after_colon(&self) -> usize {
        let key = self.layout.offset(self.key.unwrap_or(self.node).at);
        self.layout.text[key..].find(':').map_or(key, |colon| key + colon + 1)
    }

    /// Returns the ways of adding `leaf`, under the missing keys. It is a scalar, or else the list of the items.
    fn insertions(&self, leaf: Value, items: &[Item]) -> Vec<Vec<Splice>> {
        let (layout, flow, start) = (&self.layout, self.flow(), self.layout.offset(self.node.at));
        let nested = self.missing.iter().rev().fold(leaf.clone(), |inner, key| json!({*key: inner}));
        // What stands in for a value, such as `~` or `[]`, makes way for one.
        let vacant = match (self.node.scalar(), &flow) {
            (Some(null), _) if layout.text[start..].starts_with(null) => Some(start..start + null.len()),
            // The parser spells a value that was left out as `~`.
            (Some(_), _) => Some(self.after_colon()..self.after_colon()),
            (_, Some(flow)) if layout.is_empty_on_one_line(start..flow.end) => Some(start..flow.end + 1),
            _ => None,
        };
        let is_below_a_block_key = self.key.is_some() && !self.is_in_a_flow;
        let vacant = vacant.map(|it| layout.text[..it.start].trim_end_matches(' ').len()..it.end);
        match (vacant, flow) {
            (Some(vacant), _) if is_below_a_block_key && (nested.is_array() || nested.is_object()) => {
                let step = if self.missing.is_empty() { layout.list_step() } else { layout.map_step() };
                let column = self.key.map_or(0, |key| key.at.column as usize - 1) + step;
                let lines = self.block(self.missing, &leaf, items, column, "- ");
                vec![vec![(vacant.clone(), String::new()), layout.lines_at(layout.next_line(vacant.end), lines)]]
            }
            (_, Some(flow)) => vec![self.flow_insertion(start, &flow, &nested)],
            (Some(vacant), _) => vec![vec![(vacant, format!(" {}", self.inline(&nested, false)))]],
            (None, None) => {
                let Some(block) = layout.block(self.first_line()) else { return vec![Vec::new()] };
                let lines_of = |items| self.block(self.missing, &leaf, items, block.column, block.dash);
                let lines = match self.missing.is_empty() && layout.has_spaced_items(self.first_line()) {
                    true => items.chunks(1).flat_map(|item| ["\n".to_owned(), lines_of(item)]).collect(),
                    false => lines_of(items),
                };
                // The empty lines at the end of a block scalar may be part of its text.
                let ends = [block.end, layout.past_empty_lines(block.end)];
                ends.map(|end| vec![layout.lines_at(end, lines.clone())]).into()
            }
        }
    }

    fn block(&self, keys: &[&str], leaf: &Value, items: &[Item], column: usize, dash: &str) -> String {
        let indent = " ".repeat(column);
        let (key, below, step) = match keys {
            [] => {
                let hanging = " ".repeat(column + dash.len());
                let item = |item: &Item| format!("{indent}{dash}{}", indented(&item.yaml, &hanging).trim_start());
                return items.iter().map(item).collect();
            }
            [key] if !leaf.is_array() => return format!("{indent}{key}: {}\n", one_line(leaf)),
            [key] => (key, &[][..], self.layout.list_step()),
            [key, below @ ..] => (key, below, self.layout.map_step()),
        };
        format!("{indent}{key}:\n{}", self.block(below, leaf, items, column + step, "- "))
    }

    /// Adds the items of a list, or the entries of a map, before the closing bracket.
    fn flow_insertion(&self, start: usize, flow: &Flow, added: &Value) -> Vec<Splice> {
        let layout = &self.layout;
        let has_own_lines = layout.indent_before(flow.end).is_some();
        let is_opened_up = flow.items.is_empty() && layout.format == Format::Json && layout.text.trim().contains('\n');
        let written = |value| self.inline(value, has_own_lines || is_opened_up);
        let entry = |(key, value)| format!("{}: {}", self.inline(&json!(key), false), written(value));
        let items = added.as_array().into_iter().flatten().map(written);
        let pieces: Vec<String> = items.chain(added.as_object().into_iter().flatten().map(entry)).collect();
        let last = flow.items.last();
        if !has_own_lines && !is_opened_up {
            let (at, comma) = last.map_or((start + 1, ""), |last| (last.end, ", "));
            return vec![insertion(at, format!("{comma}{}", pieces.join(", ")))];
        }
        let outer = layout.indent_of_line(flow.end);
        let of_items = flow.items.first().and_then(|first| layout.indent_before(first.start));
        let indent = of_items.map_or_else(|| format!("{outer}{}", " ".repeat(layout.map_step())), str::to_owned);
        let lines = indented(&pieces.join(",\n"), &indent);
        let lines = match has_own_lines {
            true => insertion(flow.end - outer.len(), lines),
            false => insertion(flow.end, format!("\n{lines}{outer}")),
        };
        let comma = last.filter(|last| layout.comma_after(last.end).is_none());
        comma.map(|last| insertion(last.end, ",".to_owned())).into_iter().chain([lines]).collect()
    }

    fn inline(&self, value: &Value, may_break: bool) -> String {
        const MAX_WIDTH: usize = 100;
        match self.layout.format {
            Format::Yaml => one_line(value),
            Format::Json if may_break && value.to_string().len() > MAX_WIDTH => format!("{value:#}"),
            Format::Json => value.to_string(),
        }
    }
}

#[cfg(test)]
mod tests;
