//! Tests the guards that a user declares, by a comment or with `--guard`.

use super::{GUARDED, scan, sources};

const DELETE: &str = "await prisma.book.delete({ where: { id: req.params.id } });";

/// The paths that have a lead. In each source, `ask` puts a question that the scan cannot follow.
fn leads(source: &str, flags: &[&str]) -> Vec<String> {
    let ask = "const ask = (...question) => fetch(process.env.POLICY + question).then((answer) => answer.ok);\n";
    let source = format!("{GUARDED}{ask}{}", source.replace("DELETE", DELETE));
    let found = scan(&sources(&[("app.js", &source)]), flags).exits(0).document;
    found["leads"]
        .as_array()
        .unwrap()
        .iter()
        .map(|lead| lead["endpoint"]["path"].as_str().unwrap().to_owned())
        .collect()
}

/// Declares `name` in both ways, and checks that only the routes under `/open` keep their lead.
fn assert_only_open_routes_are_left(name: &str, source: &str) {
    let routes =
        Vec::from_iter(source.split('\'').filter(|text| text.ends_with(":id")).map(|it| it.replace(":id", "{id}")));
    let open = Vec::from_iter(routes.iter().filter(|path| path.starts_with("/open")).cloned());
    assert_eq!(leads(&source.replace("veridor-guard", ""), &[]), routes);
    assert_eq!(leads(source, &[]), open);
    assert_eq!(leads(&source.replace("veridor-guard", ""), &["--guard", name]), open);
}

#[test]
fn a_guard_that_throws_ties_the_keys_that_it_is_given_once_it_is_awaited() {
    assert_only_open_routes_are_left(
        "insist",
        "// veridor-guard: asks the policy service
        /** Throws unless the user may. */
        async function insist(user, id) { if (!(await ask(user.id, id))) throw new Error(); }
        app.post('/shut/:id', async (req) => { await insist(req.user, req.params.id); DELETE });
        app.post('/open-unawaited/:id', async (req) => { insist(req.user, req.params.id); DELETE });
        app.post('/open-other/:id', async (req) => { await insist(req.user, req.body.clubId); DELETE });
        app.post('/open-own/:id', async (req) => { await insist(req.user, req.user.team.id); DELETE });
        app.post('/open-caught/:id', async (req) => { await insist(req.user, req.params.id).catch(() => {}); DELETE });",
    );
}

#[test]
fn a_guard_that_answers_ties_only_where_its_answer_is_obeyed() {
    for (name, result, refuses) in [
        ("canEdit", "ask(id)", "!answer"),
        ("vet", "(await ask(id)) ? true : false", "!answer"),
        ("vet", "(await ask(id)) ? { role: 1 } : null", "!answer"),
        ("vet", "(await ask(id)) ? null : new Response()", "answer"),
        ("vet", "(await ask(id)) ? { ok: true } : { ok: false }", "!answer.ok"),
    ] {
        let ask = format!("const answer = await {name}({{ id: req.params.id }});");
        let source = format!(
            "const {name} = async ({{ id }}) => {result}; // veridor-guard
            app.post('/shut/:id', async (req) => {{ {ask} if ({refuses}) return; DELETE }});
            app.post('/open/:id', async (req) => {{ {ask} DELETE }});"
        );
        assert_only_open_routes_are_left(name, &source);
    }
}

#[test]
fn middleware_and_wrappers_tie_the_keys_that_they_read_or_all_if_they_read_none() {
    assert_only_open_routes_are_left(
        "on",
        "// veridor-guard
        const on = (name) => async (req, res, next) => ((await ask(req.params[name])) ? next() : res.sendStatus(403));
        app.post('/shut/:id', on(`id`), async (req) => { DELETE });
        app.post('/open/:id', on(`clubId`), async (req) => { DELETE });",
    );
    assert_only_open_routes_are_left(
        "insiders",
        "// veridor-guard
        const insiders = (handler) => { const wrapped = async (req) => (await ask(req.user.id)) && handler(req); return wrapped; };
        app.post('/shut/:id', insiders(async (req) => { DELETE }));
        app.post('/open/:id', async (req) => { DELETE });",
    );
}

#[test]
fn a_packages_guard_is_declared_by_its_name() {
    let source = "const { vet, gate } = require('policies');
        app.post('/call/:id', async (req) => { await vet(req.params.id); DELETE });
        app.post('/middleware/:id', gate({}), async (req) => { DELETE });
        app.post('/wrapper/:id', gate(async (req) => { DELETE }));";
    assert_eq!(leads(source, &["--guard", "vet"]), ["/middleware/{id}", "/wrapper/{id}"]);
    assert_eq!(leads(source, &["--guard", "gate"]), ["/call/{id}"]);
}

#[test]
fn a_declaration_without_effect_is_named() {
    let project = sources(&[("app.js", &format!("{GUARDED}// veridor-guard\nconst limit = 1;\nconst f = () => 1;"))]);
    project
        .veridor(&["scan", "src", "--guard", "chekAccess"])
        .prints("no endpoint calls `chekAccess`")
        .prints("the veridor-guard above app.js:4 is on no function");
}
