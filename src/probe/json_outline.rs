//! Reduces streamed JSON to the parts that show whether a list has more pages, so a large answer is not held in memory.

/// A string or an array longer than this is shortened: the string to `"0"`, and each row of the array to `0`. A next
/// page's address or a list of links is always shorter.
const MAX_KEPT_BYTES: usize = 16 * 1024;

#[derive(Default)]
pub struct JsonOutline {
    /// Whether a top-level array is outlined. Its length is useful only when a header states the total.
    counts_a_bare_array: bool,
    has_ended: bool,
    depth: usize,
    is_in_a_string: bool,
    is_escaped: bool,
    /// The string, or the outermost array, that is being read.
    open: Option<Open>,
}

struct Open {
    /// The offset in the outline just after the opening quote or bracket.
    start: usize,
    depth: usize,
    commas: usize,
    is_too_long: bool,
}

impl JsonOutline {
    pub fn new(counts_a_bare_array: bool) -> Self {
        Self { counts_a_bare_array, ..Self::default() }
    }

    pub fn feed(&mut self, mut chunk: &[u8], outline: &mut Vec<u8>) {
        while let Some((&byte, rest)) = self.skip_dropped_bytes(chunk).split_first().filter(|_| !self.has_ended) {
            chunk = rest;
            // A byte order mark and white space may come before the opening bracket.
            if self.depth == 0 && !(byte == b'{' || (byte == b'[' && self.counts_a_bare_array)) {
                self.has_ended = byte.is_ascii_graphic();
            } else {
                self.take(byte, outline);
            }
        }
    }

    /// Inside a value that is being dropped, skips to the next byte that matters to the syntax.
    fn skip_dropped_bytes<'c>(&self, chunk: &'c [u8]) -> &'c [u8] {
        let next_syntax = match &self.open {
            Some(open) if open.is_too_long && !self.is_escaped => match self.is_in_a_string {
                true => memchr::memchr2(b'"', b'\\', chunk),
                false => chunk.iter().position(|byte| matches!(byte, b'"' | b'{' | b'}' | b'[' | b']' | b',')),
            },
            _ => Some(0),
        };
        &chunk[next_syntax.unwrap_or(chunk.len())..]
    }

    fn take(&mut self, byte: u8, outline: &mut Vec<u8>) {
        let is_syntax = !self.is_in_a_string;
        match byte {
            _ if self.is_escaped => self.is_escaped = false,
            b'"' => self.is_in_a_string = !self.is_in_a_string,
            b'\\' => self.is_escaped = self.is_in_a_string,
            b'{' | b'[' if is_syntax => self.depth += 1,
            b'}' | b']' if is_syntax => self.depth -= 1,
            _ => {}
        }
        self.has_ended = self.depth == 0;
        let Some(open) = &mut self.open else {
            outline.push(byte);
            let opened = Open { start: outline.len(), depth: self.depth, commas: 0, is_too_long: false };
            self.open = matches!(byte, b'"' | b'[').then_some(opened);
            return;
        };
        let is_a_string = outline[open.start - 1] == b'"';
        open.commas += usize::from(byte == b',' && is_syntax && self.depth == open.depth);
        open.is_too_long |= outline.len() - open.start > MAX_KEPT_BYTES;
        if (is_a_string && !self.is_in_a_string) || self.depth < open.depth {
            if open.is_too_long {
                outline.truncate(open.start);
                outline.extend(b"0,".repeat(open.commas).into_iter().chain(*b"0"));
            }
            outline.push(byte);
            self.open = None;
        } else if !open.is_too_long {
            outline.push(byte);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outline(json: &str, counts_a_bare_array: bool) -> String {
        let (mut reader, mut outline) = (JsonOutline::new(counts_a_bare_array), Vec::new());
        json.as_bytes().chunks(3).for_each(|chunk| reader.feed(chunk, &mut outline));
        String::from_utf8(outline).unwrap()
    }

    #[test]
    fn a_short_object_is_kept_and_what_is_none_is_not() {
        let json = r#"{"a": [1, {"b": "]\"\\"}], "next": "/x?a=[", "c": {"d": []}}"#;
        assert_eq!(outline(&format!("\u{feff} {json} more"), false), json);
        assert_eq!([outline("<p>{}</p>", true), outline("[1]", false), outline("[1]", true)], ["", "", "[1]"]);
    }

    #[test]
    fn long_rows_keep_their_number_and_a_long_string_only_its_place() {
        let long = r#"a,\"]"#.repeat(MAX_KEPT_BYTES);
        let json = format!(r#"{{"rows": [{{"a": "{long}", "b": [1, 2]}}, 7, "x"], "text": "{long}", "total": 4}}"#);
        assert_eq!(outline(&json, false), r#"{"rows": [0,0,0], "text": "0", "total": 4}"#);
    }
}
