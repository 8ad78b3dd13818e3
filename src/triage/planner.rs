//! Turns a block into a `StepPlan`, and lists what the reporter must still supply.

use super::attachments::Attachments;
use super::claim::{Component, Oracle, Signature, module_file};
use super::recipe::Recipe;
use super::report_block::{Block, Question, Step};
use super::step_plan::{Command, Program, StepPlan};
use super::untrusted_dir::inner_path;
use crate::capsule;
use crate::text::{listed, shortened};

const MAX_STEPS: usize = 32;
const SHELL_OPERATORS: [&str; 10] = ["|", "||", "&&", ";", "&", "<", ">", ">>", "2>", "2>&1"];

pub struct Planner<'p> {
    pub block: &'p Block,
    pub attachments: &'p Attachments,
    pub recipe: &'p Recipe,
    /// The files of the commit.
    pub files: &'p [String],
}

impl Planner<'_> {
    /// The questions name what keeps the plan from running.
    pub fn plan(&self) -> (StepPlan, Vec<Question>) {
        let Block { claim, expect, steps, .. } = self.block;
        let mut plan = StepPlan {
            oracle: expect.oracle.get().and_then(|name| name.parse().ok()),
            signature: expect.signature.get().map(str::to_owned),
            class: claim.class.get().map(str::to_owned),
            component: claim.component.get().map(|written| Component::parse(written, self.files)).unwrap_or_default(),
            ..StepPlan::default()
        };
        let mut questions = self.attachments.missing.clone();
        if steps.iter().any(|step| step.build.get().is_some_and(|name| name != "default")) {
            questions.push(
                "steps that need only `build: default`: the project is built by its maintainers' recipe".to_owned(),
            );
        }
        if plan.oracle == Some(Oracle::Authorization) {
            plan.capsule = self.capsule().map_err(|question| questions.push(question)).ok();
            return (plan, questions);
        }
        if steps.len() > MAX_STEPS {
            questions.push(format!("at most {MAX_STEPS} steps"));
        } else if steps.iter().all(|step| step.run.is_empty()) {
            questions.push("a `run` step: the command that shows the flaw".to_owned());
        }
        for step in steps.iter().take(MAX_STEPS).filter(|step| !step.run.is_empty() || step.build.is_blank()) {
            match self.command(step) {
                Ok(command) => plan.commands.push(command),
                Err(question) => questions.push(question),
            }
        }
        plan.script =
            plan.commands.iter().find(|command| command.program.is_none()).map(|command| command.arguments[1].clone());
        (plan, questions)
    }

    /// Asks for whatever the block's `claim` and `expect` lack.
    pub fn claim_questions(&self, plan: &StepPlan, can_compare: bool) -> Vec<Question> {
        let Block { claim, expect, .. } = self.block;
        let (oracle, signature) = (plan.oracle, plan.signature.as_deref());
        let is = |wanted| oracle == Some(wanted);
        let no_oracle = match expect.oracle.get() {
            Some(name) => format!("a known `expect.oracle` in place of `{}`", shortened(name, 40)),
            None => "`expect.oracle`".to_owned(),
        };
        let conditions = [
            (claim.class.is_blank(), "`claim.class`, such as CWE-122".to_owned()),
            (
                claim.component.is_blank() && !is(Oracle::Authorization),
                "`claim.component`, as FILE:FUNCTION".to_owned(),
            ),
            (oracle.is_none(), format!("{no_oracle}: one of {}", listed(Oracle::names()))),
            (
                signature.is_none() && oracle.is_some_and(Oracle::needs_signature),
                "`expect.signature`: what exactly happens, such as `heap-buffer-overflow in parse_header`".to_owned(),
            ),
            (
                is(Oracle::Exception)
                    && signature.is_some_and(|written| Signature::parse(written).exception_type().contains(' ')),
                "a signature that starts with the exception's type, such as `KeyError in parse`".to_owned(),
            ),
            (
                is(Oracle::Differential) && !can_compare,
                "a version that behaves otherwise, for the maintainer's --compare".to_owned(),
            ),
            (
                is(Oracle::Property) && self.recipe.property.is_none(),
                "another oracle: the project's recipe has no `property`".to_owned(),
            ),
        ];
        conditions.into_iter().filter(|(applies, _)| *applies).map(|(_, question)| question).collect()
    }

    fn command(&self, step: &Step) -> Result<Command, Question> {
        if step.run.is_empty() {
            return Err("steps that are each `build` or `run`".to_owned());
        }
        let written = shortened(&step.run.join(" "), 120).into_owned();
        let mut arguments = arguments_of(&step.run).ok_or_else(|| {
            format!(
                "`{written}` as a program and its arguments: no shell reads a step, \
                 and `stdin: FILE` takes the place of `<`"
            )
        })?;
        let program = self.program(&mut arguments).ok_or_else(|| ask_for_a_project_program(&written, self.recipe))?;
        let is_a_script =
            program.is_interpreted && arguments[1] != "-m" && self.attachments.get(&program.path).is_some();
        let stdin = step.stdin.get().map(|name| self.input_for_stdin(name)).transpose()?;
        Ok(Command { written, arguments, stdin, program: (!is_a_script).then_some(program) })
    }

    /// Finds the file that these arguments run, and rewrites them so that they cannot mean any other program.
    fn program(&self, arguments: &mut [String]) -> Option<Program> {
        let is_interpreted = self.recipe.interpreters.iter().any(|name| name.trim() == arguments[0]);
        if let [_, flag, module, ..] = arguments
            && is_interpreted
            && flag == "-m"
        {
            return module_file(module, "__main__", self.files)
                .map(|file| Program { path: file.clone(), is_interpreted });
        }
        let word = arguments.get_mut(usize::from(is_interpreted)).filter(|word| !word.starts_with('-'))?;
        let path = inner_path(word)?;
        // Otherwise a bare name would be looked for on the PATH, or taken for an interpreter's subcommand.
        if !is_interpreted || !path.contains(['.', '/']) {
            *word = format!("./{path}");
        }
        Some(Program { path, is_interpreted })
    }

    fn input_for_stdin(&self, name: &str) -> Result<String, Question> {
        let absent = || format!("`{}` among the `inputs`, as `stdin` names it", shortened(name, 120));
        self.attachments.get(name).map(|input| input.path.clone()).ok_or_else(absent)
    }

    fn capsule(&self) -> Result<String, Question> {
        let [input] = &self.attachments.files[..] else {
            return Err("one input, which is the capsule that `veridor capsule` writes".to_owned());
        };
        let serve = self.recipe.serve.as_ref().ok_or("another oracle: the project's recipe has no `serve`")?;
        let needed = capsule::variables_of(&input.path, &input.bytes)
            .map_err(|error| format!("a capsule that `veridor verify` accepts: {}", error.cause))?;
        match listed(
            needed
                .iter()
                .filter(|variable| !serve.variables.contains_key(&variable.name))
                .map(|variable| variable.described()),
        ) {
            none if none.is_empty() => Ok(input.path.clone()),
            unset => Err(format!(
                "a capsule that needs only the recipe's `serve.variables` ({}), unless the maintainer adds {unset}",
                listed(serve.variables.keys())
            )),
        }
    }
}

/// Splits a step into its arguments. Returns `None` if only a shell could run it.
fn arguments_of(run: &[String]) -> Option<Vec<String>> {
    let has_an_operator = |words: &[String]| words.iter().any(|word| SHELL_OPERATORS.contains(&word.as_str()));
    let words = match run {
        [line] if line.trim().contains('\n') => return None,
        [line] => shlex::split(line).filter(|words| !has_an_operator(words))?,
        list => list.to_vec(),
    };
    (!words.is_empty() && !words.iter().any(|word| word.contains('\0'))).then_some(words)
}

/// What to ask the reporter for when a step runs a program that is not the project's.
pub fn ask_for_a_project_program(command: &str, recipe: &Recipe) -> Question {
    let interpreters = match listed(&recipe.interpreters) {
        none if none.is_empty() => none,
        names => format!(", or with an interpreter ({names}) directly followed by such a file or by a declared input"),
    };
    format!(
        "a step in place of `{command}` that starts with an executable file of the project or its build{interpreters}"
    )
}
