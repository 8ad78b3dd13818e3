//! A project with a git repository, and reports about it.

use std::fs;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{Outcome, Project, in_repository};

pub struct Maintainer {
    pub project: Project,
}

/// What a report says, with one input at most.
#[derive(Clone, Copy, Default)]
pub struct Claim<'c> {
    pub class: &'c str,
    pub component: &'c str,
    pub run: &'c str,
    pub input: Option<(&'c str, &'c str)>,
    pub oracle: &'c str,
    pub signature: &'c str,
}

pub const OVERFLOW: Claim<'static> = Claim {
    class: "CWE-122",
    component: "src/hdr.c:parse_header",
    run: "./build/parse_demo poc.bin",
    input: Some(("poc.bin", "HD@a name of far more than sixteen bytes")),
    oracle: "sanitizer",
    signature: "heap-buffer-overflow in parse_header",
};

/// For `Maintainer::of_script`. The script spells the signature in two parts.
pub const SAYS_BOOM: Claim<'static> =
    Claim { class: "CWE-200", component: "tool", run: "./tool", input: None, oracle: "output", signature: "boom" };

impl Claim<'_> {
    pub fn block(&self) -> Value {
        let input =
            self.input.map(|(path, content)| json!({"path": path, "sha256": hex::encode(Sha256::digest(content))}));
        json!({
            "rrs": 0.1,
            "target": {"ref": "flawed"},
            "claim": {"class": self.class, "component": self.component, "impact": "a secret of the report"},
            "steps": [{"build": "default"}, {"run": self.run}],
            "inputs": Vec::from_iter(input),
            "expect": {"oracle": self.oracle, "signature": self.signature},
        })
    }
}

pub fn fenced(block: &Value) -> String {
    let lines = block.as_object().unwrap().iter().map(|(key, value)| format!("{key}: {value}\n"));
    format!("```yaml\n{}```\n", lines.collect::<String>())
}

impl Maintainer {
    /// One of tests/apps/triage, with the tags `flawed`, which lacks the lines of the fix, `fixed`, and `broken`.
    pub fn of(program: &str) -> Self {
        let maintainer = Self::empty();
        let source = in_repository("tests/apps/triage").join(program);
        let files: Vec<_> =
            super::files_under(&source).into_iter().map(|file| (fs::read_to_string(&file).unwrap(), file)).collect();
        type Edit = fn(&str) -> String;
        let edits: [(&str, Edit); 3] = [
            ("flawed", |text| text.split_inclusive('\n').filter(|line| !line.contains("the fix")).collect()),
            ("fixed", str::to_owned),
            (
                "broken",
                |text| if text.contains("the fix") { format!("{text}\n) not a program\n") } else { text.to_owned() },
            ),
        ];
        for (tag, edit) in edits {
            for (text, file) in &files {
                maintainer
                    .project
                    .write(&format!("repo/{}", file.strip_prefix(&source).unwrap().display()), edit(text));
            }
            maintainer.commit(tag);
        }
        maintainer
    }

    /// Its program is the shell script `tool`, at the tag `flawed`.
    pub fn of_script(script: &str, recipe: &str) -> Self {
        let maintainer = Self::empty();
        maintainer.project.write("repo/tool", format!("#!/bin/bash\n{script}\n"));
        fs::set_permissions(maintainer.project.path("repo/tool"), std::os::unix::fs::PermissionsExt::from_mode(0o755))
            .unwrap();
        maintainer.commit("flawed");
        maintainer.recipe(recipe);
        maintainer
    }

    /// The script `tool` does nothing, and these files lie beside it at the tag `flawed`.
    pub fn of_files(files: &[(&str, &str)], recipe: &str) -> Self {
        let maintainer = Self::of_script("", recipe);
        files.iter().for_each(|(name, text)| maintainer.project.write(&format!("repo/{name}"), text));
        maintainer.git(&["tag", "--delete", "flawed"]);
        maintainer.commit("flawed");
        maintainer
    }

    fn empty() -> Self {
        let maintainer = Self { project: Project::empty() };
        maintainer.project.set("XDG_CACHE_HOME", &maintainer.project.path("cache").to_string_lossy());
        fs::create_dir(maintainer.project.path("repo")).unwrap();
        maintainer.git(&["init", "--quiet", "--initial-branch=main"]);
        maintainer
    }

    pub fn recipe(&self, recipe: &str) {
        self.project.write("repo/veridor.triage.yaml", recipe);
    }

    pub fn git(&self, arguments: &[&str]) -> String {
        let mut git = self.project.command("git");
        let output = git
            .args(["-C", "repo", "-c", "user.name=test", "-c", "user.email=test@example.org"])
            .args(arguments)
            .output()
            .unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }

    pub fn commit(&self, tag: &str) {
        self.git(&["add", "--all"]);
        self.git(&["commit", "--quiet", "--allow-empty", "--message", tag]);
        self.git(&["tag", tag]);
    }

    /// Writes `in/report.md` and its input.
    pub fn receive(&self, claim: Claim<'_>) -> &Self {
        claim.input.iter().for_each(|(name, content)| self.project.write(&format!("in/{name}"), content));
        self.receive_block(&claim.block())
    }

    pub fn receive_block(&self, block: &Value) -> &Self {
        self.receive_text(format!("# A report\n\nIt goes wrong.\n\n{}", fenced(block)))
    }

    pub fn receive_text(&self, text: impl AsRef<[u8]>) -> &Self {
        self.project.write("in/report.md", text);
        self
    }

    pub fn card(&self, flags: &[&str]) -> Outcome {
        self.project.veridor(&[&["triage", "in/report.md", "--repo", "repo"], flags].concat())
    }

    /// With its JSON as the document.
    pub fn triage(&self, flags: &[&str]) -> Outcome {
        let outcome = self.card(&[flags, &["--output", "json"]].concat());
        Outcome { document: serde_json::from_str(&outcome.stdout).unwrap_or_default(), ..outcome }
    }

    /// As if no report had come before.
    pub fn triage_afresh(&self, flags: &[&str]) -> Outcome {
        let _ = fs::remove_dir_all(self.project.path(".veridor"));
        self.triage(flags)
    }
}

impl Outcome {
    /// With the verdict's exit code, and a reason that holds these words.
    #[track_caller]
    pub fn decides(self, verdict: &str, why: &str) -> Self {
        let is_as_expected =
            self.document["verdict"] == verdict && self.document["why"].as_str().unwrap().contains(why);
        assert!(is_as_expected, "not {verdict} because of {why:?}:\n{}{}", self.stdout, self.stderr);
        assert!(!self.list("/not_established", &[]).is_empty() && self.document["next_action"].is_string());
        self.exits(match verdict {
            "REPRODUCED" => 1,
            "DUPLICATE" | "OUT_OF_SCOPE" | "NOT_REPRODUCED" => 0,
            _ => 3,
        })
    }
}
