//! Finds where a list or a map ends in a file's text, and how the file indents. The tree has only where each starts.

use std::ops::Range;

use crate::syntax::{Format, Position, blank_comments};

const DEFAULT_STEP: usize = 2;

/// Offsets are in bytes, and lines are counted from 0.
pub struct Layout<'t> {
    pub text: &'t str,
    pub format: Format,
    /// The text as the parser saw it, which has spaces for the comments of JSON.
    code: String,
}

/// A list or a map in brackets.
pub struct Flow {
    /// Its items or entries, without the commas and comments between them.
    pub items: Vec<Range<usize>>,
    /// The offset of the closing bracket.
    pub end: usize,
}

/// A list or a map that is written by indentation.
pub struct Block<'t> {
    pub column: usize,
    /// What starts a list's first item, such as `- `.
    pub dash: &'t str,
    /// The offset after its last line. A comment is part of it if it is indented further than the entries are.
    pub end: usize,
}

#[derive(Clone, Copy)]
struct Line<'t> {
    start: usize,
    end: usize,
    indent: usize,
    content: &'t str,
}

impl Line<'_> {
    fn is_code(&self) -> bool {
        !self.content.is_empty() && !self.content.starts_with('#')
    }

    fn starts_with_word(&self, word: &str) -> bool {
        self.content.split_whitespace().next() == Some(word)
    }

    fn is_item(&self) -> bool {
        self.starts_with_word("-")
    }

    fn is_document_marker(&self) -> bool {
        self.indent == 0 && (self.starts_with_word("---") || self.starts_with_word("..."))
    }
}

impl<'t> Layout<'t> {
    pub fn new(text: &'t str, format: Format) -> Self {
        let mut code = text.to_owned();
        blank_comments(&mut code, format);
        Self { text, format, code }
    }

    pub fn offset(&self, at: Position) -> usize {
        let line: usize = self.code.split_inclusive('\n').take(at.line as usize - 1).map(str::len).sum();
        line + self.code[line..].chars().take(at.column as usize - 1).map(char::len_utf8).sum::<usize>()
    }

    fn lines(&self) -> impl Iterator<Item = Line<'t>> + Clone {
        self.text.split_inclusive('\n').scan(0, |end, line| {
            let (start, indent) = (*end, line.len() - line.trim_start_matches(' ').len());
            *end += line.len();
            Some(Line { start, end: *end, indent, content: line.trim() })
        })
    }

    fn line_start(&self, offset: usize) -> usize {
        self.text[..offset].rfind('\n').map_or(0, |at| at + 1)
    }

    pub fn next_line(&self, offset: usize) -> usize {
        self.text[offset..].find('\n').map_or(self.text.len(), |at| offset + at + 1)
    }

    pub fn past_empty_lines(&self, offset: usize) -> usize {
        let next = self.lines().find(|line| line.start >= offset && !line.content.is_empty());
        next.map_or(self.text.len(), |line| line.start)
    }

    /// Returns the insertion of whole lines at the start of a line, or after a last line that has no line end.
    pub fn lines_at(&self, offset: usize, lines: String) -> (Range<usize>, String) {
        (offset..offset, if self.text[..offset].ends_with('\n') { lines } else { format!("\n{lines}") })
    }

    pub fn indent_of_line(&self, offset: usize) -> &'t str {
        let before = &self.text[self.line_start(offset)..offset];
        &before[..before.len() - before.trim_start().len()]
    }

    /// Returns the indentation of the offset's line, if nothing else is before the offset.
    pub fn indent_before(&self, offset: usize) -> Option<&'t str> {
        Some(self.indent_of_line(offset)).filter(|indent| self.line_start(offset) + indent.len() == offset)
    }

    /// Whether only spaces follow the opening bracket with which the range starts.
    pub fn is_empty_on_one_line(&self, range: Range<usize>) -> bool {
        self.text[range].bytes().skip(1).all(|byte| byte == b' ')
    }

    /// Finds the comma after an item. The original text is searched too, since a trailing comma of JSON is blanked.
    pub fn comma_after(&self, offset: usize) -> Option<usize> {
        let find = |text: &str| text[offset..].trim_start().starts_with(',').then(|| text[offset..].find(','))?;
        find(&self.code).or_else(|| find(self.text)).map(|at| offset + at)
    }

    /// Returns the lines of an item in brackets, if they hold nothing but the item and its comma.
    pub fn own_lines(&self, item: &Range<usize>) -> Option<Range<usize>> {
        let (indent, end) = (self.indent_before(item.start)?, self.next_line(item.end));
        matches!(self.text[item.end..end].trim(), "" | ",").then_some(item.start - indent.len()..end)
    }

    /// How much further than its key the file indents a map.
    pub fn map_step(&self) -> usize {
        self.steps().find(|(step, is_list)| *step > 0 && !is_list).map_or(DEFAULT_STEP, |(step, _)| step)
    }

    /// How much further than its key the file indents the dashes of a list.
    pub fn list_step(&self) -> usize {
        self.steps().find(|(_, is_list)| *is_list).map_or_else(|| self.map_step(), |(step, _)| step)
    }

    fn steps(&self) -> impl Iterator<Item = (usize, bool)> {
        let code = self.lines().filter(Line::is_code);
        let below_keys = code.clone().zip(code.skip(1)).filter(|(key, _)| key.content.ends_with(':') && !key.is_item());
        below_keys.filter_map(|(key, below)| Some((below.indent.checked_sub(key.indent)?, below.is_item())))
    }

    /// Reads the block whose first entry is on this line, or is the next after it.
    pub fn block(&self, first_line: usize) -> Option<Block<'t>> {
        let lines = self.lines_of_block(first_line);
        let (first, last) = (lines.first()?, lines.last()?);
        let dash = first.content.find(|c| !"- ".contains(c)).map(|end| &first.content[..end]);
        let dash = dash.filter(|dash| first.is_item() && dash.trim_end() == "-").unwrap_or("- ");
        Some(Block { column: first.indent, dash, end: last.end })
    }

    /// Returns the lines of each item of a block list.
    pub fn block_items(&self, first_line: usize) -> Vec<Range<usize>> {
        let lines = self.lines_of_block(first_line);
        let items = lines.chunk_by(|_, next| next.indent > lines[0].indent || !next.is_item());
        items.map(|item| item[0].start..item[item.len() - 1].end).collect()
    }

    /// Whether an empty line is between each two items of a block list.
    pub fn has_spaced_items(&self, first_line: usize) -> bool {
        let items = self.block_items(first_line);
        let is_spaced =
            |pair: &[Range<usize>]| self.text[pair[0].end..pair[1].start].lines().any(|it| it.trim().is_empty());
        items.len() > 1 && items.windows(2).all(is_spaced)
    }

    /// Empty lines are left out, and so are comments that are not indented further than the entries.
    fn lines_of_block(&self, first_line: usize) -> Vec<Line<'t>> {
        let mut lines = self.lines().skip(first_line).skip_while(|line| !line.is_code()).peekable();
        let Some(&first) = lines.peek() else { return Vec::new() };
        let is_inside = |line: &Line<'_>| {
            let is_an_entry = line.indent == first.indent && (line.is_item() || !first.is_item());
            line.indent > first.indent
                || line.content.starts_with([']', '}'])
                || (is_an_entry && !line.is_document_marker())
        };
        let lines = lines.filter(|line| line.is_code() || (line.indent > first.indent && !line.content.is_empty()));
        lines.take_while(is_inside).collect()
    }

    /// Reads the list or map at the offset, if it starts with this bracket.
    pub fn flow(&self, start: usize, opening: char) -> Option<Flow> {
        let mut characters = self.code[start..].strip_prefix(opening)?.char_indices().peekable();
        let (mut items, mut item, mut depth) = (Vec::new(), None::<Range<usize>>, 0);
        let (mut last_token, mut follows_a_space) = (opening, false);
        while let Some((at, character)) = characters.next() {
            let mut last = (at, character);
            let is_skipped = match character {
                '#' if follows_a_space => {
                    characters.find(|(_, next)| *next == '\n');
                    true
                }
                // A quote inside a plain YAML scalar, as in `it's`, opens nothing.
                '"' | '\'' if "[{,:".contains(last_token) => loop {
                    last = characters.next()?;
                    let is_escape = (character, last.1) == ('"', '\\')
                        || ((character, last.1) == ('\'', '\'') && characters.peek()?.1 == '\'');
                    if is_escape {
                        characters.next();
                    } else if last.1 == character {
                        break false;
                    }
                },
                ']' | '}' if depth == 0 => {
                    items.extend(item);
                    return Some(Flow { items, end: start + 1 + at });
                }
                ',' if depth == 0 => {
                    items.extend(item.take());
                    last_token = character;
                    true
                }
                _ => {
                    depth += i32::from("[{".contains(character)) - i32::from("]}".contains(character));
                    character.is_ascii_whitespace()
                }
            };
            follows_a_space = is_skipped;
            if !is_skipped {
                let end = start + 1 + last.0 + last.1.len_utf8();
                (item, last_token) = (Some(item.map_or(start + 1 + at, |item| item.start)..end), character);
            }
        }
        None
    }
}
