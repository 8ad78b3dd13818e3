//! Tests how leads are grouped and ranked.

use super::{GUARDED, scan, sources};

const ROUTES: &str = "const page = (slug) => prisma.page.findFirst({ where: { slug } });
const checkAccess = (id) => fetch(process.env.POLICY + id);
for (const n of ['1', '2', '3']) app.get(`/pages/${n}/:slug`, async (req, res) => res.json(await page(req.params.slug)));
app.put('/vans/:id', async ({ params: { id } }) => { await checkAccess(id); await prisma.van.update({ where: { id } }); });
app.put('/cars/:id', async ({ params: { id } }) => { await checkAccess(id); await prisma.car.update({ where: { id } }); });
app.put('/books/:id', async (req) => { await checkAccess(req.body.clubId); await prisma.book.update({ where: { id: req.params.id }, data: { by: req.user.name } }); });
";

#[test]
fn leads_that_share_a_query_or_a_suspected_guard_are_one_group_and_the_likeliest_flaw_is_first() {
    let project = sources(&[("app.js", &format!("{GUARDED}{ROUTES}"))]);
    let found = scan(&project, &[]).exits(0);
    assert_eq!(
        found.list("/groups", &["shares", "name", "line"]),
        ["query update book 8", "guard checkAccess 4", "public no guard 3"]
    );
    let groups = found.document["groups"].as_array().unwrap();
    let mut grouped = Vec::from_iter(groups.iter().flat_map(|group| group["leads"].as_array().unwrap()));
    grouped.dedup();
    assert_eq!((grouped.len(), found.list("/leads", &["id"]).len()), (6, 6));
    let text = project
        .veridor(&["scan", "src"])
        .prints("6 leads (6 unverified) in 3 groups")
        .prints("likewise  app.js:3 read page: GET /pages/2/{slug}, GET /pages/3/{slug}")
        .prints("likewise  app.js:7 update car: PUT /cars/{id}")
        .prints("checkAccess (app.js:4) may be its guard");
    assert_eq!(text.stdout.matches("unverified lead:").count(), 3);
}

#[test]
fn declaring_the_guard_of_a_group_settles_that_group_alone() {
    let declared = ROUTES.replace("const checkAccess", "// veridor-guard\nconst checkAccess");
    let found = scan(&sources(&[("app.js", &format!("{GUARDED}{declared}"))]), &[]);
    assert_eq!(found.list("/groups", &["name"]), ["update book", "no guard"]);
}

#[test]
fn leads_by_an_id_or_behind_a_session_do_not_look_public() {
    let routes = "const page = (id) => prisma.page.findFirst({ where: { id } });
        for (const n of ['1', '2']) app.get(`/${n}/:id`, async (req, res) => res.json(await page(req.params.id)));
        app.get('/a/:slug', async ({ user, params: { slug } }, res) => user.id && res.json(await prisma.club.findFirst({ where: { slug } })));";
    let project = sources(&[("app.js", &format!("{GUARDED}{routes}"))]);
    assert_eq!(scan(&project, &[]).list("/groups", &["shares", "name"]), ["query read page", "query read club"]);
    project.veridor(&["scan", "src"]).prints("likewise  GET /2/{id}");
}
