//! Fills the fields of a block that were left open, from what happened when its steps ran.

use super::case::Case;
use super::claim::{Component, Oracle};
use super::oracle::{self, Expectation};
use super::recipe::Recipe;

/// For a report without a block, only a fault that it tells of may fill the fields. Otherwise any exception would pass
/// for the reported one.
pub fn complete(case: &mut Case, recipe: &Recipe) {
    let told = case.plan.told.is_some().then(|| case.plan.claim_in_words());
    let told = told.as_ref();
    let input = case.oracle_input(recipe);
    let compared = input.and_then(|input| input.swapped()).filter(|_| told.is_some());
    let seen = input.into_iter().chain(compared).find_map(|input| oracle::expectation(&input, case.plan.oracle, told));
    let in_prose = || {
        Some(Expectation {
            oracle: Oracle::told_of_in(&told?.text, !recipe.interpreters.is_empty())?,
            signature: None,
            component: None,
        })
    };
    let Some(block) = &mut case.block else { return };
    for input in &mut block.inputs {
        case.attachments.get(&input.path).iter().for_each(|file| input.sha256 = file.sha256.as_str().into());
    }
    let Some(seen) = seen.or_else(in_prose) else { return };
    if block.expect.oracle.is_blank() {
        (block.expect.oracle, case.plan.oracle) = (seen.oracle.to_string().as_str().into(), Some(seen.oracle));
    }
    if let Some(signature) = seen.signature.filter(|_| block.expect.signature.is_blank()) {
        (block.expect.signature, case.plan.signature) = (signature.as_str().into(), Some(signature));
    }
    if let Some(component) = seen.component.filter(|_| block.claim.component.is_blank()) {
        (block.claim.component, case.plan.component) =
            (component.as_str().into(), Component::parse(&component, &case.tree.files));
    }
}
