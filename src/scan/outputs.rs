//! The files that a scan writes on request, and which existing files they may replace.

use std::path::PathBuf;

use super::document::Document;
use super::render;
use crate::error::{Error, Result};
use crate::generate::write_for_path;
use crate::output::{self, OutputFile};
use crate::syntax::Comments;
use crate::text::counted;

const OPENAPI_FLAG: &str = "--openapi-out";
const CHECKS_FLAG: &str = "--checks-out";

pub fn given(openapi: &Option<PathBuf>, checks: &Option<PathBuf>) -> Vec<OutputFile> {
    OutputFile::given([(OPENAPI_FLAG, openapi), (CHECKS_FLAG, checks)])
}

/// An earlier scan's OpenAPI description may be replaced. Its checks may not, because the user fills them in.
pub fn reject_replacing_edits(output: &OutputFile) -> Result<()> {
    let text = if output.path.is_file() { std::fs::read(&output.path).unwrap_or_default() } else { Vec::new() };
    if text.is_empty()
        || (output.what == OPENAPI_FLAG && String::from_utf8_lossy(&text).contains(render::OPENAPI_TITLE))
    {
        return Ok(());
    }
    Err(Error::new(
        format!("{} {} exists already", output.what, output.path.display()),
        "choose another path, or replace it with --force",
    ))
}

/// Returns a notice of what was written and what was left out.
pub fn write(file: &OutputFile, document: &Document) -> Result<String> {
    let path = &file.path;
    let (left_out, what) = if file.what == CHECKS_FLAG {
        let (suite, left_out) = render::checks(document);
        output::write(path, |out| suite.write(out, path))?;
        (left_out, "lead")
    } else {
        let (description, left_out) = render::openapi(document);
        output::write(path, |out| write_for_path(out, path, &description, &Comments::default()))?;
        (left_out, "endpoint")
    };
    let without = if left_out > 0 {
        format!(", without {} that plain HTTP does not reach under a known path", counted(left_out, what))
    } else {
        String::new()
    };
    Ok(format!("wrote {}{without}", path.display()))
}
