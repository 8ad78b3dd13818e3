//! Turns a block into a `StepPlan`, and lists what the reporter must still supply.

use super::attachments::Attachments;
use super::claim::{Component, Oracle, Signature, module_file};
use super::interpreter;
use super::recipe::Recipe;
use super::report_block::{Block, Question, Step};
use super::sha256;
use super::step_plan::{Command, Program, StepPlan};
use super::untrusted_dir::inner_path;
use crate::capsule;
use crate::text::{listed, shortened};

const MAX_STEPS: usize = 32;
const COMPILED_EXTENSIONS: [&str; 4] = ["c", "cc", "cpp", "cxx"];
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
        plan.script = plan.commands.iter().find_map(Command::script).map(str::to_owned);
        (plan, questions)
    }

    /// Asks for the fields of `claim` and `expect` that are blank.
    pub fn questions_about_blanks(&self, plan: &StepPlan) -> Vec<Question> {
        let Block { claim, expect, .. } = self.block;
        applying([
            (claim.class.is_blank(), "`claim.class`, such as CWE-122".to_owned()),
            (
                claim.component.is_blank() && plan.oracle != Some(Oracle::Authorization),
                "`claim.component`, as FILE:FUNCTION".to_owned(),
            ),
            (expect.oracle.is_blank(), ask_for_an_oracle("`expect.oracle`")),
            (
                plan.signature.is_none() && plan.oracle.is_some_and(Oracle::needs_signature),
                "`expect.signature`: what exactly happens, such as `heap-buffer-overflow in parse_header`".to_owned(),
            ),
        ])
    }

    /// Asks for another expectation, if this one cannot be tested.
    pub fn questions_about_the_expectation(&self, plan: &StepPlan, can_compare: bool) -> Vec<Question> {
        let (named, signature) = (self.block.expect.oracle.get(), plan.signature.as_deref());
        let is = |wanted| plan.oracle == Some(wanted);
        let known = format!("a known `expect.oracle` in place of `{}`", shortened(named.unwrap_or_default(), 40));
        applying([
            (is(Oracle::Output) && signature.is_none(), "`expect.signature`: the text that shows the flaw".to_owned()),
            (named.is_some() && plan.oracle.is_none(), ask_for_an_oracle(&known)),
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
        ])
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
        let stdin = step.stdin.get().map(|name| self.input_for_stdin(name)).transpose()?;
        if let Some(source) = self.attachments.get(&arguments[0]).filter(|input| is_compiled(&input.path)) {
            if self.recipe.compile.is_none() {
                return Err(format!(
                    "a step in place of `{written}`, unless the maintainer adds `compile` to the recipe"
                ));
            }
            // The program lies outside the tree, so that its frames never pass for the project's.
            arguments[0] = format!("../program-{}", &sha256::of_bytes(&source.path)[..8]);
            let source = Some(source.path.clone());
            return Ok(Command { written, arguments, stdin, source, replaced_interpreter: None, program: None });
        }
        let called = arguments[0].clone();
        let program = self.program(&mut arguments).ok_or_else(|| ask_for_a_project_program(&written, self.recipe))?;
        let is_a_script =
            program.is_interpreted && arguments[1] != "-m" && self.attachments.get(&program.path).is_some();
        let replaced_interpreter = Some(called)
            .filter(|called| program.is_interpreted && interpreter::is_another_version(called, &arguments[0]));
        Ok(Command {
            written,
            arguments,
            stdin,
            source: None,
            replaced_interpreter,
            program: (!is_a_script).then_some(program),
        })
    }

    /// Finds the file that these arguments run, and rewrites them so that they cannot mean any other program.
    fn program(&self, arguments: &mut [String]) -> Option<Program> {
        let is_committed = inner_path(&arguments[0]).is_some_and(|path| self.files.contains(&path));
        let interpreter = interpreter::find(&arguments[0], &self.recipe.interpreters);
        let interpreter = interpreter.filter(|own| **own == arguments[0] || !is_committed);
        let is_interpreted = interpreter.is_some();
        interpreter.iter().for_each(|own| arguments[0].clone_from(own));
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

pub fn is_compiled(file: &str) -> bool {
    file.rsplit_once('.').is_some_and(|(_, extension)| COMPILED_EXTENSIONS.contains(&extension))
}

fn applying(conditions: impl IntoIterator<Item = (bool, Question)>) -> Vec<Question> {
    conditions.into_iter().filter(|(applies, _)| *applies).map(|(_, question)| question).collect()
}

pub fn ask_for_an_oracle(wanted: &str) -> Question {
    format!("{wanted}: one of {}", listed(Oracle::names()))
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
    let compiled =
        if recipe.compile.is_some() { ", or with a declared C or C++ input, which the recipe compiles" } else { "" };
    format!(
        "a step in place of `{command}` that starts with an executable file of the project or its build\
         {interpreters}{compiled}"
    )
}
