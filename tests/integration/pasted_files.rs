//! Each kind of input file, as it comes back from a chat or a web page.

use crate::demo::demo_project;
use crate::support::in_repository;

#[test]
fn a_code_fence_or_a_no_break_space_is_named_as_the_cause() {
    let project = demo_project();
    let fixture = |name: &str| std::fs::read_to_string(in_repository("fixtures").join(name)).unwrap();
    project.write("veridor.json", fixture("veridor.demo.json"));
    for (name, command) in [
        ("veridor.policy.yaml", "plan --config pasted.yaml"),
        ("openapi.demo.yaml", "coverage --openapi pasted.yaml"),
        ("formats/1/run.json", "report --from-run pasted.json"),
        ("formats/1/run.json", "report --from-drift pasted.json"),
        ("formats/1/run-baseline.json", "run --baseline pasted.json"),
        ("formats/1/capsule.json", "verify pasted.json"),
        ("veridor.demo.json", "mutate --tier 2 --i-understand-tier-2-runs-my-commands --hooks pasted.json"),
    ] {
        let words: Vec<&str> = command.split(' ').collect();
        let lines: Vec<String> =
            fixture(name).lines().filter(|line| !line.starts_with('#')).map(str::to_owned).collect();
        let text = lines.join("\n");
        for (pasted, cause) in
            [(format!("```\n{text}\n```"), "code fence"), (text.replacen(": ", ":\u{a0}", 1), "no-break space")]
        {
            project.write(words.last().unwrap(), pasted);
            project.veridor(&words).rejects(cause);
        }
    }
}
