//! The manual's form login, on Django's admin.

use crate::docs::example;
use crate::support::app::App;

#[test]
#[ignore = "needs Django, which .ci/run installs"]
fn a_form_login_is_green_then_confirmed_and_a_wrong_password_is_named() {
    let django = App::start("django");
    let project = django.project();
    project.write("veridor.yaml", example("logins", "A form login"));
    project.run(&["--require-complete"]).exits(0).prints("3/3 probes matched");

    django.script("open");
    assert_eq!(
        project.run(&["--require-complete"]).exits(1).findings(),
        ["bob vulnerable confirmed VERIDOR-AUTHZ-001"]
    );

    project.set_secret("BOB_PASSWORD", "not-his-password");
    project.run(&[]).exits(3).prints("the login of bob failed: step 2 (POST /admin/login/) expected 302 and got 200");
}

#[test]
#[ignore = "needs Django, which .ci/run installs"]
fn a_map_raises_nothing_until_the_object_is_opened() {
    let django = App::start("django");
    let project = django.project();
    project.write("veridor.yaml", format!("{}  values: {{id: '${{ALICE_ID}}'}}\n", crate::gitea::MAP));
    let candidates = || project.map(&django.file("openapi.yaml"), &["--require-complete"]).exits(0).candidates();
    assert_eq!(candidates(), [""; 0]);
    django.script("open");
    assert!(candidates().contains(&"marker_reach GET /api/users/{id}/ bob".to_owned()));
}
