//! The fields of a block as flags, for a reporter's `preflight` and for a maintainer whose report has no block.

use super::report_block::{Block, Input, Step};

/// Each takes the place of the block's.
#[derive(clap::Args)]
#[command(next_help_heading = "The block")]
pub struct Fields {
    /// Such as CWE-122
    #[arg(long)]
    class: Option<String>,
    /// Such as src/hdr.c:parse_header [default: the top of the stack]
    #[arg(long, value_name = "FILE:FUNCTION")]
    component: Option<String>,
    /// What an attacker gains
    #[arg(long, value_name = "TEXT")]
    impact: Option<String>,
    /// A program of the project and its arguments; repeatable
    #[arg(long, value_name = "COMMAND")]
    run: Vec<String>,
    /// A file beside the report, or without one in this directory; repeatable
    #[arg(long, value_name = "FILE")]
    input: Vec<String>,
    /// sanitizer, crash, exception, canary, output, property, differential or authorization [default: the one that fires]
    #[arg(long, value_name = "NAME")]
    oracle: Option<String>,
    /// Such as "heap-buffer-overflow in parse_header" [default: what happens]
    #[arg(long, value_name = "TEXT")]
    signature: Option<String>,
}

impl Fields {
    pub fn has_steps(&self) -> bool {
        !self.run.is_empty()
    }

    pub fn apply_to(&self, block: &mut Block) {
        let Self { class, component, impact, run, input, oracle, signature } = self;
        let (claim, expect) = (&mut block.claim, &mut block.expect);
        for (field, given) in [
            (&mut claim.class, class),
            (&mut claim.component, component),
            (&mut claim.impact, impact),
            (&mut expect.oracle, oracle),
            (&mut expect.signature, signature),
        ] {
            given.iter().for_each(|given| *field = given.as_str().into());
        }
        if !run.is_empty() {
            block.steps = Step::after_the_build(run.iter().cloned());
        }
        if !input.is_empty() {
            block.inputs = input.iter().map(|path| Input { path: path.clone(), ..Input::default() }).collect();
        }
    }

    /// The flags that give these fields again.
    pub fn as_arguments(&self) -> Vec<String> {
        let Self { class, component, impact, run, input, oracle, signature } = self;
        let flags = [
            ("class", class.as_slice()),
            ("component", component.as_slice()),
            ("impact", impact.as_slice()),
            ("run", run),
            ("input", input),
            ("oracle", oracle.as_slice()),
            ("signature", signature.as_slice()),
        ];
        flags.iter().flat_map(|(flag, values)| values.iter().map(move |value| format!("--{flag}={value}"))).collect()
    }
}
