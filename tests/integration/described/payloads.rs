//! An independent validator judges the payloads that are built for other people's descriptions.

mod outside_data {
    use serde_json::Value;

    use crate::support::boards::ACCOUNTS;
    use crate::support::{Project, Reply, Server, files_under, in_repository, shared};

    #[test]
    #[ignore = "needs the descriptions in ../shared/data, and jsonschema in target/venv"]
    fn nearly_every_payload_is_valid_and_none_names_a_host() {
        let (directory, server) = (shared("data/openapi"), Server::start(|_| Reply::status(404)));
        let mut files = files_under(&directory);
        files.retain(|it| it.parent() == Some(&directory) || it.ends_with("beacon-node-oapi.yaml"));
        let (mut bodies, mut rejected) = (0, 0);
        for file in files.iter().map(|it| it.to_str().unwrap()) {
            let project = Project::from_yaml(&server.url, &[ACCOUNTS]);
            project.veridor(&["learn", "--as", "ann", "--dry-run", "--openapi", file, "--json", "plan.json"]).exits(0);
            let mut validator = project.command(in_repository("target/venv/bin/python"));
            validator.arg(in_repository("tests/apps/check_payloads.py")).args([file, "plan.json"]);
            let verdict: Value = serde_json::from_str(&project.start(&mut validator).wait().exits(0).stdout).unwrap();
            println!("{file}: {verdict:#}");
            assert_eq!(verdict["hosts"], serde_json::json!([]), "{file}");
            bodies += verdict["bodies"].as_u64().unwrap() as usize;
            rejected += verdict["rejected"].as_object().unwrap().len();
        }
        assert!(bodies > 100 && rejected * 20 <= bodies, "{rejected} of {bodies} are rejected");
        assert_eq!(server.requests(), []);
    }
}
