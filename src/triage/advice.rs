//! The advice that goes with a verdict: what it does not establish, and what to do next.

use super::case::{BlockSource, Case};
use super::claim::Oracle;
use super::comparison::{Comparison, ComparisonState};
use super::oracle::Outcome;
use super::recipe::Project;
use super::sandbox::SandboxKind;
use super::verdict::Verdict;
use crate::text::{listed, shortened};

pub fn not_established(verdict: Verdict, case: &Case, project: &Project) -> Vec<String> {
    let has_run = !case.facts.readings.is_empty();
    let own = match verdict {
        Verdict::UnsafeAttachment | Verdict::NeedsInfo => "whether the flaw exists, or anything about the reporter",
        Verdict::Duplicate => "that both reports have one cause, or that this one adds nothing",
        Verdict::Inconclusive => "whether the flaw exists",
        Verdict::NotReproduced => "that there is no flaw: another input, version or configuration may show it",
        Verdict::OutOfScope | Verdict::Reproduced => {
            "how severe it is, or that any other version or configuration has it"
        }
    };
    let mut caveats = vec![own.to_owned()];
    if case.has_matched() {
        caveats.extend(caveats_of_a_match(case, project));
    }
    let block = case.block.as_ref().filter(|_| has_run);
    let claimed = block.and_then(|block| block.target.reference.get());
    let is_another_commit = |claimed: &&str| {
        project.repository.resolve(claimed).ok().map(|named| named.commit)
            != case.revision.as_ref().map(|tried| tried.commit.clone())
    };
    let unapplied = block.map(|block| listed(block.unapplied_fields())).filter(|fields| !fields.is_empty());
    caveats.extend(
        [
            claimed.filter(is_another_commit).map(|claimed| {
                format!("anything about {}, which the report names: another commit was tried", shortened(claimed, 80))
            }),
            block
                .filter(|block| !block.config.default)
                .map(|_| "what happens in the reporter's configuration: the recipe's was built".to_owned()),
            unapplied
                .map(|fields| format!("the effect of fields that Veridor does not apply: {}", shortened(&fields, 200))),
            case.tree.lack().map(|lack| format!("anything about what was not exported: {lack}")),
            (case.plan.commands.iter().find_map(|command| command.replaced_interpreter.as_ref()).filter(|_| has_run))
                .map(|named| format!("what happens under `{}`: the recipe's interpreter ran", shortened(named, 80))),
            matches!(case.source, BlockSource::Model(_))
                .then(|| "that the block says what the reporter meant: a model proposed it from quotations".to_owned()),
            (!case.flags.is_empty())
                .then(|| "that this is what the reporter meant: flags gave steps or fields of the claim".to_owned()),
            (has_run && project.sandbox.kind() == SandboxKind::Local)
                .then(|| "that the steps did no harm: `--sandbox local` is no boundary".to_owned()),
        ]
        .into_iter()
        .flatten(),
    );
    caveats
}

fn caveats_of_a_match(case: &Case, project: &Project) -> impl Iterator<Item = String> {
    let forgeable = match (&case.plan.script, case.attachments.first_code_file()) {
        (Some(script), _) => Some(format!("the reporter's own script `{}` ran", shortened(script, 80))),
        (None, Some(input)) => {
            Some(format!("the input `{}` is code that a program may load", shortened(&input.path, 80)))
        }
        (None, None) => None,
    };
    let of_the_oracle = case.plan.oracle.map(|oracle| match oracle {
        Oracle::Sanitizer => "that it can be exploited, or that a build without the sanitizer crashes",
        Oracle::Crash | Oracle::Exception => "the claimed class and impact: only that the program ends this way",
        Oracle::Output | Oracle::Differential => {
            "the claimed class and impact, or that this behaviour is a flaw at all"
        }
        Oracle::Canary => "that the program is not meant to reach what its caller points it at",
        Oracle::Property => "the claimed class: only that the recipe's property is broken",
        Oracle::Authorization => "that the capsule's policy is yours: it declares its own, so read it",
    });
    let has_no_stack =
        case.plan.component.names_no_place() || case.facts.agreed().is_some_and(|reading| reading.frames.is_empty());
    let has_no_ref_name = project.recipe.policy.restricts_versions() && case.ref_names.is_empty();
    [
        forgeable.map(|cause| format!("that the evidence is the project's: {cause}, and could have forged it")),
        (!case.plan.compiled().is_empty()).then(|| {
            "that the library is at fault: the reporter's program shares its memory, and may break its rules".to_owned()
        }),
        of_the_oracle.map(str::to_owned),
        has_no_stack.then(|| "that the flaw lies in the claimed component: no stack shows that".to_owned()),
        has_no_ref_name.then(|| "that this version is supported: no tag or branch names the commit".to_owned()),
    ]
    .into_iter()
    .flatten()
}

pub fn next_action(verdict: Verdict, case: &Case, compare: Option<&Comparison>) -> String {
    let is_something_else = case.facts.agreed().is_some_and(|reading| reading.outcome == Outcome::SomethingElse);
    match (verdict, compare.map(|compare| compare.state)) {
        (Verdict::UnsafeAttachment, _) => {
            "Do not open the inputs outside a sandbox. Ask for them again, as plain files beside the report."
        }
        (Verdict::NeedsInfo, _) if case.block.is_none() || case.source == BlockSource::Maintainer => {
            "Give what is missing with --ref, --run, --input or --code-block, or ask the reporter for it."
        }
        (Verdict::NeedsInfo, _) => {
            "Ask the reporter for what is missing. `veridor preflight` writes a whole block for them."
        }
        (Verdict::Duplicate, _) => "Link it to the earlier report.",
        (Verdict::Inconclusive, _) if case.trial.as_ref().is_some_and(|trial| trial.failed_compilation().is_some()) => {
            "Check that the recipe's `compile` names your headers and library. If it does, ask for a whole program."
        }
        (Verdict::Inconclusive, _) if case.tree.lack().is_some() && case.facts.decide().1.contains("submodule") => {
            "Run `git submodule update --init --recursive` in a checkout of this version, and triage it again."
        }
        (Verdict::Inconclusive, _) if case.facts.failed_build.is_some() => {
            "Make the recipe build this version, and triage it again. A mirror or proxy needs `fetch_variables`."
        }
        (Verdict::Inconclusive, _) if case.facts.decide().1.contains("--signature") => {
            "Read what the report claims, and triage it again with that as --signature."
        }
        (Verdict::Inconclusive, _) => {
            "Read the logs, which --bundle-out keeps. Change the recipe or its limits, or try it by hand."
        }
        (Verdict::OutOfScope, _) => {
            "Tell the reporter which clause applies, and consider fixing it as an ordinary bug."
        }
        (Verdict::Reproduced, _) if case.plan.script.is_some() => {
            "Read the reporter's script before you believe this. Then fix the flaw."
        }
        (Verdict::Reproduced, Some(ComparisonState::AlreadyFixed)) => {
            "Decide whether the fix needs a backport or an advisory."
        }
        (Verdict::Reproduced, _) => "Read the report and fix the flaw. Then check the fix with --compare.",
        (Verdict::NotReproduced, Some(ComparisonState::OnlyThere)) => {
            "Triage it at the compared version, where it reproduces."
        }
        (Verdict::NotReproduced, _) if is_something_else => {
            "Look at what happened instead: it may be a flaw that the report describes wrongly."
        }
        (Verdict::NotReproduced, _) => {
            "Ask the reporter for the exact version and configuration, and to try `veridor preflight`."
        }
    }
    .to_owned()
}
