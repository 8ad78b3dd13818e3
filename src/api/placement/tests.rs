use super::*;
use crate::api::Security;

/// Each operation is a path, with `@` and a server after it if it has its own.
fn operations(written: &str) -> Vec<Operation> {
    let operation = |written: &str| {
        let mut parts = written.split('@');
        let (path, servers) = (parts.next().unwrap().to_owned(), parts.map(Server::parse).collect());
        Operation::new("GET".to_owned(), path, servers, Default::default(), Security::Unstated)
    };
    written.split(' ').map(operation).collect()
}

fn servers(written: &str) -> Vec<Server> {
    written.split_whitespace().map(Server::parse).collect()
}

/// Each origin is `NAME=URL`. The result has each operation's path, after its origin and a colon, or `?` and what the
/// suite would have to declare.
fn placed(base_url: &str, origins: &str, top_level: &str, written: &str) -> String {
    let (base_url, mut operations) = (base_url.parse().unwrap(), operations(written));
    let placement = Placement { base_url: Some(&base_url), base_path: None };
    let layout = Layout::of(placement, &servers(top_level), &operations);
    operations.iter_mut().for_each(|operation| layout.place(operation));
    let origins = origins.split_whitespace().map(|origin| origin.split_once('=').unwrap());
    let origins: Vec<(Name, Option<Url>)> = origins.map(|(name, url)| (name.into(), url.parse().ok())).collect();
    placement.assign_origins(&mut operations, &Vec::from_iter(origins.iter().map(|(name, url)| (name, url.as_ref()))));
    let shown = |Operation { request, .. }: &Operation| match &request.destination {
        Destination::BaseUrl => request.request_path.clone(),
        Destination::Origin(name) => format!("{name}:{}", request.request_path),
        Destination::Undeclared(server) => format!("?{server}"),
    };
    operations.iter().map(shown).collect::<Vec<_>>().join(" ")
}

#[test]
fn what_the_base_url_has_is_not_repeated() {
    let rows = [
        ["http://h/api/v1", "", "/api/v1/a /api/v1/b", "/a /b"],
        ["http://h/gateway/api/v1", "", "/api/v1/a /api/v1/b", "/a /b"],
        ["http://h/gateway/api", "", "/api/a /api/b", "/a /b"],
        ["http://h/api/v1", "/api", "/v1/a /v1/b", "/a /b"],
        ["http://h/api/v1", "/api/v1", "/api/v1/a /api/v1/b /c", "/a /b /c"],
        ["http://h/api/v1", "", "/api/v1/a /api/v2/a /health", "/a ?http://h ?http://h"],
        ["http://h/gateway/api/v1", "", "/api/v1/a /health", "/a ?http://h/gateway"],
        ["http://h/api", "", "/api/keys /a /b", "/api/keys /a /b"],
        ["http://h/api", "/api", "/api/keys /a", "/api/keys /a"],
        ["http://h/gateway/users", "", "/users /users/{id}", "/users /users/{id}"],
        ["http://h", "/api", "/api/a", "/api/api/a"],
    ];
    for [base_url, top_level, operations, expected] in rows {
        assert_eq!(placed(base_url, "", top_level, operations), expected, "{base_url} {top_level} {operations}");
    }
}

#[test]
fn an_own_server_chooses_among_the_declared_addresses() {
    let rows = [
        ["http://h", "", "https://api.test", "/a@/v2 /b@https://api.test/v2 /c@http://h/v3", "/v2/a /v2/b /v3/c"],
        ["http://h", "", "https://api.test", "/a@https://files.test/v1", "?files.test"],
        ["http://h", "", "https://api.test", "/a@https://files.test@https://api.test/v2", "/v2/a"],
        ["http://h", "f=http://files.test:81", "https://api.test", "/a@https://files.test", "?files.test"],
        ["http://h", "f=https://files.test", "https://api.test", "/a@https://files.test/v1", "f:/v1/a"],
        ["http://h", "f=https://files.test/v2", "https://api.test", "/a@https://files.test/v1", "?files.test"],
        ["http://h", "f=http://f.test g=http://f.test/v1", "", "/a@http://f.test/v1 /b", "g:/a /b"],
        ["http://h", "f.test=http://g/x/v1", "", "/a@https://f.test/v1 /b", "f.test:/a /b"],
        ["http://h", "f.test=${UNSET}", "", "/a@https://f.test/v1 /b", "f.test:/v1/a /b"],
        ["http://h", "f.test=http://h", "", "/a@https://f.test/v1 /b", "/v1/a /b"],
        ["http://h", "f=https://f.test", "https://api.test https://f.test", "/a@https://f.test /b", "f:/a /b"],
        ["http://h", "", "", "/a@https://api.test/v1 /b@https://api.test/v2", "/v1/a /v2/b"],
        ["http://h/v1", "", "/v1", "/a@/v2 /b", "?http://h /b"],
        ["http://h/v1", "root=http://h", "/v1", "/a@/v2 /b", "root:/v2/a /b"],
        ["http://h/v1", "root=http://h", "", "/a@http://h/v2 /b@http://h/v1 /c", "root:/v2/a /b /c"],
    ];
    for [base_url, origins, top_level, operations, expected] in rows {
        assert_eq!(placed(base_url, origins, top_level, operations), expected, "{base_url} {origins} {operations}");
    }
}

#[test]
fn a_token_url_leads_to_the_target_or_is_left_to_the_user() {
    let rows = [
        ["", "", "token", "/token"],
        ["", "https://api.test/api/v1", "token", "/api/token"],
        ["", "https://api.test/api/v1/", "token?p=1", "/api/v1/token?p=1"],
        ["", "https://api.test/v1", "https://api.test/oauth/token", "/oauth/token"],
        ["http://h/v1", "https://api.test/v1", "/v1/token", "/token"],
        ["http://h/v1", "https://api.test/v1", "https://api.test/oauth/token", "http://h/oauth/token"],
        ["http://h/gateway/v1", "/v1", "/token", "http://h/gateway/token"],
        ["http://h/gateway", "", "http://h/token", "http://h/token"],
        ["http://h", "https://api.test", "https://ann:hunter@id.test/token?key=1", "?https://id.test/token"],
        ["http://h", "https://api.test", "https://api.test@id.test/token", "?https://id.test/token"],
        ["http://h", "", "//id.test/token", "?http://id.test/token"],
        ["http://h", "", "/{tenant}/token", ""],
        ["http://h", "", "", ""],
    ];
    for [base_url, top_level, written, expected] in rows {
        let base_url = base_url.parse().ok();
        let placement = Placement { base_url: base_url.as_ref(), base_path: None };
        let found = match Layout::of(placement, &servers(top_level), &operations("/a")).token_url(written) {
            Some(TokenUrl::OnTarget(address)) => address,
            Some(TokenUrl::Elsewhere(url)) => format!("?{url}"),
            None => String::new(),
        };
        assert_eq!(found, expected, "{top_level} {written}");
    }
}

#[test]
fn a_common_prefix_leaves_each_path_a_literal_start() {
    let rows = [["/api/v1/a /api/v1/b/{id}", "/api/v1"], ["/api/a /api/a/{id}", "/api"], ["/api/a /apis/b", ""]];
    for [paths, expected] in rows {
        assert_eq!(common_prefix(paths.split(' ')), expected, "{paths}");
    }
}
