//! Logins that follow redirects and submit forms, and the cookies that they leave.

use serde_json::json;

use crate::docs::example;
use crate::oauth2::real_provider;
use crate::support::invoices::*;
use crate::support::{Project, Reply, Request, Server, free_port};

const PASSWORD: &str = "password-of-both-5e1c";

fn redirect(status: u16, to: &str) -> Reply {
    Reply::status(status).header("Location", to)
}

/// The provider shows a form, and then sends the user back to `return_to` with a code.
fn provider(request: &Request) -> Reply {
    match (request.route(), request.parameter("return_to")) {
        ("/authorize", Some(back)) => Reply::status(200).header("Set-Cookie", "flow=cookie-of-provider").text(&format!(
            "<form action=/search><input name=q></form><form method=post action='login?x=1'><input type=hidden name=return_to value='{back}'>\
             <input name=user><input type=password name=password></form>"
        )),
        ("/login", Some(back)) if request.parameter("password").unwrap() == PASSWORD && request.header("cookie") == Some("flow=cookie-of-provider") => {
            redirect(302, &format!("{back}?code=one-time-code-{}", request.parameter("user").unwrap()))
        }
        _ => Reply::status(200).text("wrong password"),
    }
}

fn application(provider: &str) -> impl Fn(&Request) -> Reply + use<> {
    let provider = provider.to_owned();
    move |request| match (request.route(), request.header("cookie").unwrap_or_default()) {
        ("/start", _) => redirect(
            302,
            &format!("{provider}/authorize?return_to=http://{}/callback", request.header("host").unwrap()),
        )
        .header("Set-Cookie", "state=cookie-of-target"),
        ("/callback", "state=cookie-of-target") => {
            let user = request.parameter("code").unwrap().replace("one-time-code-", "");
            redirect(303, "/me").header("Set-Cookie", &format!("sid=session-of-{user}"))
        }
        ("/me", cookies) if cookies.contains("sid=session-of-") => Reply::status(200),
        (_, cookies) if cookies.contains("sid=session-of-ann") => invoice(),
        (_, cookies) if cookies.contains("sid=session-of-bob") => Reply::status(404),
        _ => Reply::status(401),
    }
}

fn signing_in(target: &Server, provider: &str, edit: impl Fn(String) -> String) -> Project {
    let project = Project::empty();
    let suite = format!(
        "target: {{base_url: '{}', headers: {{X-Gateway-Key: '${{GATEWAY}}'}}}}
identities:
  ann:
    marker: ${{ANN_MARKER}}
    values: {{user: ann}}
    headers: {{X-Tenant: '${{GATEWAY}}'}}
    query: {{key: '${{GATEWAY}}'}}
    session: &sso
      follow_redirects: true
      providers: '{provider}'
      establishes: {{cookie: sid}}
      login:
        - {{path: /start, headers: {{X-Step-Key: '${{GATEWAY}}'}}, expect_status: 200}}
        - {{submit: {{user: '{{caller.user}}', password: '${{PASSWORD}}'}}, expect_status: 200}}
  bob: {{session: *sso, values: {{user: bob}}, liveness_probe: {{path: /me}}}}
{ONLY_ANN_READS}",
        target.url
    );
    project.write("veridor.yaml", edit(suite));
    project.set_secret("PASSWORD", PASSWORD);
    project.set_secret("GATEWAY", "gateway-key-91b3");
    for secret in ["one-time-code", "cookie-of-", "session-of-"] {
        project.never_shows(secret);
    }
    project
}

#[test]
fn a_login_goes_through_the_provider_which_gets_nothing_of_the_targets() {
    let provider = Server::start(provider);
    let target = Server::start(application(&provider.url));
    let project = signing_in(&target, &provider.url, |suite| suite);
    project.run(&["--require-complete"]).exits(0).warns("POST to the last page's form");
    let received = format!("{:?}", provider.requests());
    assert_eq!(provider.requests().len(), 4);
    assert!(!received.contains("gateway-key") && !received.contains("cookie-of-target"), "{received}");
    let received = format!("{:?}", target.requests());
    assert!(!received.contains(PASSWORD) && !received.contains("cookie-of-provider"), "{received}");

    project.set_secret("PASSWORD", "a-wrong-password");
    project.run(&[]).exits(3).prints("there is no cookie named `sid`");
}

#[test]
fn a_cookie_crosses_only_from_a_provider_that_shares_it_or_as_the_declared_credential() {
    let setting = |cookie: &str| Reply::status(200).header("Set-Cookie", cookie);
    for (provider_host, domain, establishes, is_shared) in [
        ("app.corp.localhost", "", "sid", false),
        ("app.corp.localhost", "", "idp", true),
        ("sso.corp.localhost", "; Domain=corp.localhost", "sid", true),
    ] {
        let provider = Server::start(move |_| setting(&format!("idp=cookie-of-provider{domain}")));
        let target = Server::start(move |request| match (request.route(), request.header("cookie")) {
            ("/start", _) => setting("sid=session-of-ann; Domain=corp.localhost"),
            (_, Some(cookies)) if cookies.contains("sid=session-of-ann") => invoice(),
            _ => Reply::status(401),
        });
        let identities = format!(
            "identities: {{anonymous: {{headers: {{}}}}, ann: {{session: {{establishes: {{cookie: {establishes}}}, login: [
               {{path: /start, expect_status: 200}}, {{url: 'http://{provider_host}:{}/', expect_status: 200}}]}}}}}}",
            provider.port
        );
        let base_url = format!("http://app.corp.localhost:{}", target.port);
        Project::from_yaml(&base_url, &[&identities, ONLY_ANN_READS]).run(&[]).exits(0);
        assert_eq!(Vec::from_iter(provider.requests().iter().map(|it| it.header("cookie"))), [None]);
        let has_crossed = format!("{:?}", target.requests()).contains("cookie-of-provider");
        assert_eq!(has_crossed, is_shared, "{provider_host} {establishes}");
    }
}

#[test]
fn a_form_is_found_inside_noscript_with_fields_that_lie_outside_it() {
    let provider = Server::start(|request| match request.parameter("return_to") {
        Some(back) if request.method == "GET" => provider(request).text(&format!(
            "<input form=f type=hidden name=return_to value='{back}'>\
             <noscript><form id=f method=post action=login><input name=user></form></noscript>"
        )),
        _ => provider(request),
    });
    let target = Server::start(application(&provider.url));
    signing_in(&target, &provider.url, |suite| suite).run(&["--require-complete"]).exits(0);
}

#[test]
fn neither_a_redirect_nor_a_form_leads_to_an_origin_that_is_not_named() {
    let (provider, stranger) = (Server::start(provider), Server::start(provider));
    let target = Server::start(application(&stranger.url));
    let project = signing_in(&target, &provider.url, |suite| suite);
    project.run(&[]).exits(3).prints("step 1 (GET /start) was redirected to an origin that is neither");

    let form =
        |action: &str| Reply::status(200).text(&format!("<form method=post action={action}><input name=user></form>"));
    let foreign = form(&stranger.url);
    target.deploy(move |_| foreign.clone());
    project.run(&[]).exits(3).prints("found a form that posts to an origin that is neither");
    assert_eq!(stranger.requests(), []);

    let (own, onward) = (form("/login"), redirect(307, &provider.url));
    target.deploy(move |request| if request.method == "POST" { onward.clone() } else { own.clone() });
    project.run(&[]).exits(3).prints("was told to send its payload on to another origin");
    assert_eq!(provider.requests(), []);
}

#[test]
fn a_login_that_goes_wrong_says_where_and_sends_no_code_twice() {
    let provider = Server::start(provider);
    let (target, working) = (Server::start(application(&provider.url)), application(&provider.url));
    let edited = |from: &str, to: &str| signing_in(&target, &provider.url, |suite| suite.replace(from, to)).run(&[]);
    edited("follow_redirects: true", "follow_redirects: false").exits(3).prints("expected 200 and got 302");
    edited("{user: '{caller.user}', password: '${PASSWORD}'}", "{email: a}")
        .exits(3)
        .prints("found no form with a field `email`");
    edited("{submit:", "{path: /x, submit:").rejects("the page's form says where the request goes");
    edited("{path: /start,", "{submit: {},").rejects("no page comes before this `submit`");

    target.take_requests();
    target.deploy(move |request| if request.route() == "/callback" { Reply::status(503) } else { working(request) });
    edited("", "").exits(3).prints("step 2 (POST to the last page's form) expected 200 and got 503");
    assert_eq!(target.requests().iter().filter(|it| it.route() == "/callback").count(), 2, "one for each identity");

    target.deploy(|_| redirect(302, "/start"));
    edited("", "").exits(3).prints("was redirected more than 20 times");
}

#[test]
fn a_secure_cookie_reaches_every_local_host_and_any_past_date_ends_it() {
    for (expires, exit) in [("Fri, 1 Jan 2100 00:00:00 UTC", 0), ("Mon, 1 Jan 1970 00:00:01 +0000", 3)] {
        let server = Server::start(move |request| match (&*request.path, request.header("cookie")) {
            ("/login", _) => {
                Reply::status(200).header("Set-Cookie", &format!("sid=session-of-ann; Secure; Expires={expires}"))
            }
            (_, Some("sid=session-of-ann")) => invoice(),
            _ => Reply::status(401),
        });
        let identities =
            "identities: {ann: {session: {login: {path: /login, expect_status: 200}}}, anonymous: {headers: {}}}";
        Project::from_yaml(&format!("http://app.localhost:{}", server.port), &[identities, ONLY_ANN_READS])
            .run(&[])
            .exits(exit);
    }
}

#[test]
fn a_capsule_keeps_the_domain_of_an_address_and_describes_a_part_as_a_part() {
    let (_server, project) = scene(
        |request| match request.json()["email"].as_str() {
            Some("bob@example.com") => Reply::status(200).header("Set-Cookie", "sid=session-of-bob"),
            _ if request.header("cookie") == Some("sid=session-of-bob") => invoice(),
            _ => correct(request),
        },
        |suite| {
            let json = json!({"email": "{caller.user}@example.com", "password": "{caller.user}-shared-suffix"});
            let login = json!({"method": "POST", "path": "/login", "json": json, "expect_status": 200});
            suite["identities"]["bob"] = json!({"values": {"user": "bob"}, "session": {"login": login}});
        },
    );
    project.never_shows("shared-suffix");
    project.run(&[]).exits(1);
    project.veridor(&["capsule", "--output", "proof.json"]).exits(0);
    let capsule = project.read_json("proof.json");
    assert_eq!(capsule["identities"]["bob"]["session"]["login"][0]["json"]["email"], "{caller.user}@example.com");
    assert!(capsule["variables"].to_string().contains("session.login.json.password: {caller.user}…"));
}

#[test]
#[ignore = "needs django-oauth-toolkit in target/venv"]
fn an_authorization_code_comes_from_a_real_provider() {
    let port = free_port();
    let notes = ONLY_ANN_READS.replace("/invoices/", "/api/notes/");
    let project =
        Project::from_yaml(&format!("http://127.0.0.1:{port}"), &[&example("logins", "An authorization code"), &notes]);
    let _provider = real_provider(&project, port);
    project.run(&["--require-complete"]).exits(0).prints("2/2 probes matched");
    assert_eq!(project.sql("SELECT identity, liveness FROM identities"), ["ann live", "bob live"]);
    let anns = project.sql("SELECT method, status FROM probes WHERE role = 'login' AND identity = 'ann'");
    assert_eq!(anns, ["GET 302", "GET 200", "POST 302", "GET 200", "POST 302", "POST 200"]);

    project.set_secret("BOB_PASSWORD", "a-wrong-password");
    project.run(&[]).exits(3).prints("the login of bob failed: step 3");
}
