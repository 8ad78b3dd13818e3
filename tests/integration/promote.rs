//! `map --promote`.

use serde_json::{Value, json};

use crate::support::table::*;
use crate::support::{ANN_TOKEN, BOB_TOKEN, MARKER};

const FLAWED: [Row; 4] = [
    OPEN,
    ("GET /invoices", "200+ann 200+ann 200+ann 401"),
    ("GET /billing", "200 200 403 302"),
    ("GET /errors/{id}", "404 404+ann 404 401"),
];
const CORRECT: [Row; 4] = [
    CLOSED,
    ("GET /invoices", "200+ann 200 200+ann 401"),
    ("GET /billing", "403 403 403 302"),
    ("GET /errors/{id}", "200+ann 404 404 401"),
];

#[test]
fn the_stubs_fail_on_the_flaws_and_pass_once_they_are_fixed() {
    for file in ["stubs.yaml", "out/stubs.json"] {
        let table = Table::new(&FLAWED);
        table.map(&["--promote", file]).exits(0).warns("wrote 4 check stubs");
        let red = table.project.run(&["--config", file]).exits(1);
        let vulnerable: Vec<String> = red
            .list("/findings", &["verdict", "check_id", "identity"])
            .iter()
            .filter_map(|line| Some(line.strip_prefix("vulnerable ")?.to_owned()))
            .collect();
        assert_eq!(
            vulnerable,
            ["get-invoices-id bob", "get-invoices bob", "get-errors-id bob", "get-billing ann", "get-billing bob"]
        );
        table.deploy(&CORRECT);
        // Nobody is served the billing page any more, so a redirect from it shows nothing.
        assert_eq!(
            table.project.run(&["--config", file]).exits(3).list("/liveness/unproven", &["identity"]),
            ["anonymous"]
        );
        let green = table.project.run(&["--config", file, "--allow-unmeasured"]).exits(0);
        assert!(green.list("/notes", &["code"]).contains(&"unreviewed".to_owned()));
    }
}

#[test]
fn a_file_is_replaced_only_while_it_is_all_guesses() {
    let table = Table::new(&FLAWED);
    table.map(&["--promote", "stubs.yaml"]).exits(0);
    table.map(&["--promote", "stubs.yaml"]).exits(0);
    table.take_traffic();
    let reviewed = table.project.read("stubs.yaml").replacen("    _generated_by:", "    _was:", 1);
    for (name, content) in
        [("stubs.yaml", &*reviewed), ("notes.txt", "mine"), ("staging.yaml", "identities: {a: {headers: {}}}")]
    {
        table.project.write(name, content);
        table.map(&["--promote", name]).rejects("more than unreviewed check stubs");
        assert_eq!(table.project.read(name), content);
    }
    table.map(&["--promote", "veridor.json"]).rejects("would overwrite the configuration");
    assert_eq!(table.take_traffic(), [""; 0]);
}

#[test]
fn secrets_that_were_written_out_become_variables_that_it_names() {
    let table = Table::new(&[OPEN]);
    table.configure(|file| {
        file["identities"]["ann"] =
            json!({"headers": {"Authorization": format!("Bearer {ANN_TOKEN}")}, "marker": MARKER})
    });
    table
        .map(&["--promote", "stubs.yaml"])
        .exits(0)
        .warns("first set VERIDOR_ANN_AUTHORIZATION (line 8), VERIDOR_ANN_MARKER");
    table.project.set("VERIDOR_ANN_AUTHORIZATION", ANN_TOKEN);
    table.project.set("VERIDOR_ANN_MARKER", MARKER);
    assert_eq!(
        table.project.run(&["--config", "stubs.yaml"]).exits(1).findings(),
        ["bob vulnerable confirmed VERIDOR-AUTHZ-001"]
    );
}

#[test]
fn the_target_and_every_kind_of_identity_carry_over() {
    let table = Table::new(&[OPEN]);
    table.project.write("conf/bob.token", BOB_TOKEN);
    table.project.set("SECRET", "some-secret-text");
    let step = json!({"url": format!("{}/login?a=1", table.server.url), "method": "POST", "expect_status": [200], "form": {"u": "{caller.user}", "p": "${SECRET}"}, "capture": {"t": "$.token"}});
    table.configure(|file| {
        file["target"]["environment"] = json!("staging");
        file["target"]["origins"] = json!({"own": table.server.url});
        file["target"]["headers"] = json!({"Accept": "application/json"});
        file["target"]["denied_when"] = json!([{"status": 302, "location": "/login"}, {"json_pointer": "/ok", "equals": false}]);
        (file["target"]["digests"], file["target"]["max_body_bytes"]) = (json!(false), json!(4096));
        let identities = &mut file["identities"];
        identities["ann"]["markers"] = json!({"mail": {"value": "${SECRET}", "natural": true}, "fresh": "auto"});
        identities["ann"]["marker_probe"] = json!({"path": "/invoices/1"});
        identities["bob"] = json!({"token": {"file": "bob.token", "ttl_seconds": 60}, "tenant": "t", "roles": ["r"], "origin": "own"});
        identities["basic"] = json!({"basic": {"username": "${SECRET}", "password": "${SECRET}"}, "headers": {"X-Tenant": "t"}});
        identities["odd"] = json!({"headers": {"X-Who": "${SECRET}", "X-Trace": "1"}, "credential_headers": ["X-Who"]});
        identities["guest"] = json!({"headers": {"X-Trace": "1"}, "credential_headers": []});
        identities["robot"] = json!({"oauth2": {"token_url": "/token", "grant": "password", "username": "${SECRET}", "password": "${SECRET}", "scope": ["a", "b"], "audience": "${SECRET}"}});
        identities["browser"] = json!({"values": {"user": 7}, "session": {
            "login": [step], "establishes": {"capture": "t"}, "reestablish": "check",
            "capture": {"csrf": {"from": "cookie", "name": "csrf"}}, "inject": [{"header": "Authorization", "value": "Bearer ${capture.t}"}],
        }});
    });
    table.project.write("conf/veridor.json", table.project.read("veridor.json"));
    let declared = |run: &str| {
        let query = format!(
            "SELECT d.json FROM _records AS e JOIN documents AS d ON d.id = e.document WHERE kind = 'plan' AND run_id = '{run}'"
        );
        let mut declaration: Value = table.project.sql(&query)[0].parse().unwrap();
        declaration["identities"]
            .as_object_mut()
            .unwrap()
            .values_mut()
            .for_each(|identity| identity["at"] = Value::Null);
        [declaration["target"].take(), declaration["identities"].take()]
    };
    // A login sends the value, which makes it a secret.
    let mapped = table.map(&["--config", "conf/veridor.json", "--promote", "conf/stubs.yaml"]).exits(3);
    let mapped = mapped.warns("VERIDOR_BROWSER_USER").run_id();
    for (name, value) in [("BROWSER_USER", "7"), ("BASIC_X_TENANT", "t"), ("ODD_X_TRACE", "1"), ("GUEST_X_TRACE", "1")]
    {
        table.project.set(&format!("VERIDOR_{name}"), value);
    }
    let run = table.project.run(&["--config", "conf/stubs.yaml"]).exits(1);
    assert_eq!((declared(&run.run_id()), &run.document["environment"]), (declared(&mapped), &json!("staging")));

    table.map(&["--config", "conf/veridor.json", "--promote", "elsewhere/stubs.yaml"]).exits(3);
    table.project.run(&["--config", "elsewhere/stubs.yaml"]).exits(1);
}

#[test]
fn variables_stay_variables_and_one_that_a_map_encodes_is_named() {
    let table = Table::new(&[("GET /invoices/{id}", "")]);
    table.deploy(&[("GET /invoices/a%2Fb", OPEN.1)]);
    table.project.set("BASE_URL", &table.server.url);
    table.project.set("ID", "a/b");
    table.configure(|file| {
        (file["target"]["base_url"], file["matrix"]["values"]["id"]) = (json!("${BASE_URL}"), json!("${ID}"))
    });
    table.map(&["--promote", "stubs.json"]).exits(0).warns("for `run` percent-encode ID");
    assert_eq!(table.project.read_json("stubs.json")["target"]["base_url"], "${BASE_URL}");
    table.project.set("ID", "a%2Fb");
    table.project.run(&["--config", "stubs.json"]).exits(1).prints("vulnerable (confirmed)");
}

#[test]
fn a_leaky_list_passes_once_it_is_filtered_or_refused() {
    let table = Table::new(&[("GET /users/{id}/invoices", OPEN.1)]);
    table.map(&["--promote", "stubs.json"]).exits(0);
    for (answers, code) in [(OPEN.1, 1), ("200+ann 200 200 401", 0), (CLOSED.1, 0)] {
        table.deploy(&[("GET /users/{id}/invoices", answers)]);
        table.project.run(&["--config", "stubs.json"]).exits(code);
    }
}
