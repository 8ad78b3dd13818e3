//! Builds a Markdown page in which a user's text stays text, within the size of a job summary.

use std::io::{self, Write};

use crate::exit::Exit;
use crate::report::rows::markdown_text;
use crate::text::{counted, shortened};

/// The rest of the 1 MiB is room for the lines that say what was cut, and for a second report in the same summary.
const MAX_PAGE_BYTES: usize = 900 * 1024;
const MAX_TEXT_LENGTH: usize = 1_000;

#[derive(Default)]
pub struct Page(String);

impl Page {
    pub fn heading(&mut self, what: &str, word: &str, exit: Exit) {
        self.0 += &format!("## Veridor {what}: {word} (exit {})\n", u8::from(exit));
    }

    /// The text must start with a word of Veridor's own, so that a user's text cannot begin a heading or a list.
    pub fn paragraph(&mut self, plain: &str) {
        self.0 += &format!("\n{}\n", text(plain));
    }

    /// Adds as many lines as fit the budget, and then says how many were left out.
    pub fn lines(&mut self, opening: &str, lines: impl ExactSizeIterator<Item = String>, noun: &str) {
        let (total, mut shown) = (lines.len(), 0);
        self.0 += if total > 0 { opening } else { "" };
        for line in lines {
            if self.0.len() + line.len() > MAX_PAGE_BYTES {
                break;
            }
            self.0 += &line;
            shown += 1;
        }
        if shown < total {
            self.0 += &format!(
                "\n**Cut to fit a job summary: {} of {} left out.** The JSON has them all.\n",
                total - shown,
                counted(total, noun)
            );
        }
    }

    pub fn list(&mut self, items: Vec<(&str, String)>) {
        self.lines("\n", items.iter().map(|(label, plain)| format!("- **{label}** {}\n", text(plain))), "note");
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        out.write_all(self.0.trim_start().as_bytes())
    }

    pub fn table<const N: usize>(
        &mut self,
        noun: &str,
        columns: [&str; N],
        rows: impl ExactSizeIterator<Item = [String; N]>,
    ) {
        let opening = format!("\n| {} |\n|{}\n", columns.join(" | "), "---|".repeat(N));
        self.lines(&opening, rows.map(|row| format!("| {} |\n", row.map(|cell| text(&cell)).join(" | "))), noun);
    }
}

pub fn text(plain: &str) -> String {
    markdown_text(&shortened(plain, MAX_TEXT_LENGTH))
}
