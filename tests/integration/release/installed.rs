//! The binaries that `.ci/install` built from the package and from git, whose sources are gone by now.

use crate::support::app::App;
use crate::support::in_repository;

#[test]
#[ignore = "needs Gitea and what .ci/install leaves"]
fn each_runs_the_demo_and_a_gate_on_gitea() {
    let gitea = App::start("gitea");
    for source in ["package", "git"] {
        let project = gitea.project();
        let binary = in_repository(&format!("target/installed/{source}/bin/veridor"));
        let veridor = |arguments: &[&str]| project.start(project.command(&binary).args(arguments)).wait();
        veridor(&["demo"]).exits(0).prints("vulnerable (confirmed)");

        project.write("veridor.yaml", crate::gitea::SUITE);
        veridor(&["run", "--require-complete"]).exits(0).prints("6/6 probes matched");
        gitea.script("open");
        assert_eq!(veridor(&["run"]).exits(1).findings(), ["bob vulnerable confirmed VERIDOR-AUTHZ-001"; 2]);
        veridor(&["drift", "--since", "1h", "--fail-on-drift", "opened"]).exits(1);
        veridor(&["query", "open-findings"]).exits(0).prints("private-repository");
        gitea.script("close");
    }
}
