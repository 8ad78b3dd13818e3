//! Tests which endpoints are found, which bucket each gets, and that broken or extreme source is survived.

use super::{LEAKY, scan, sources};
use crate::support::saved_in_other_ways;

#[track_caller]
fn lists(files: &[(&str, &str)], expected: &[&str]) {
    let mut found = scan(&sources(files), &[]).list("/endpoints", &["kind", "method", "path"]);
    found.sort();
    assert_eq!(found, expected);
}

#[test]
fn next_routes_pages_and_actions_in_a_monorepo() {
    lists(
        &[
            (".gitignore", "built/\n"),
            ("built/app/x/route.js", "export const GET = () => 1;"),
            ("apps/web/package.json", "{}"),
            ("apps/web/tsconfig.json", "{\"extends\": \"../../base\", // a comment\n}"),
            ("base.json", r#"{"compilerOptions": {"paths": {"$lib/*": ["./packages/api/src/*"]}}}"#),
            ("packages/api/package.json", r#"{"name": "@shop/api", "exports": {".": {"import": "./dist/index.js"}}}"#),
            ("packages/api/src/index.ts", "export * from './handlers.js';"),
            (
                "packages/api/src/handlers.ts",
                "export const handlers = { GET() {}, PUT() {} }; export function DELETE() {}",
            ),
            (
                "apps/web/src/app/(shop)/api/[id]/[...rest]/route.ts",
                "import { handlers } from '@shop/api'; export const { GET, PUT } = handlers;",
            ),
            ("apps/web/src/app/.well-known/test/route.ts", "export * from '$lib/handlers';"),
            ("apps/web/src/app/_private/route.ts", "export function GET() {}"),
            (
                "apps/web/src/app/route.ts",
                "const h = wrap(() => {}); export { h as POST }; export const dynamic = 'force-static';",
            ),
            ("apps/web/src/app/route.test.ts", "import express from 'express'; express().get('/in-a-test', () => {});"),
            (
                "apps/web/src/app/actions.ts",
                "'use server'; export type T = 1; export async function one() {} export const two = wrap(one);",
            ),
            ("apps/old/next.config.js", "module.exports = { basePath: '/old' };"),
            (
                "apps/old/pages/api/a/index.js",
                "export default (req, res) => ({ GET: a, POST: b })[req.method](req, res);",
            ),
            ("apps/old/pages/api/[b].js", "module.exports = (req, res) => res.end();"),
        ],
        &[
            "action POST one",
            "action POST two",
            "pages_api ALL /old/api/{b}",
            "pages_api GET /old/api/a",
            "pages_api POST /old/api/a",
            "route DELETE /.well-known/test",
            "route GET /api/{id}/{rest}",
            "route POST /",
            "route PUT /api/{id}/{rest}",
        ],
    );
}

#[test]
fn express_through_mounts_factories_parameters_and_return_values() {
    let app = r"const express = require('express'), h = (req, res) => res.end();
        exports.create = function () {
          const app = express();
          app.get('env');
          app.use(`/api/${process.env.VERSION || 'v1'}`, require('./routes')({}));
          require('./routes/given')(app);
          if (process.env.DEBUG) app.get(['/debug', /^\/raw\/(\d+)$/], h);
          for (const [verb, path] of [['put', '/t/:a-:b'], ['patch', '/t/:id(\\d+)?']]) app[verb](path, h);
          app.route('/both').get(h).post(h);
          return app;
        };";
    lists(
        &[
            ("app.js", app),
            (
                "routes/index.js",
                "const { Router } = require('express'); module.exports = () => Router().use('/users/:user', require('./users').router);",
            ),
            ("routes/users.js", "exports.router = require('express').Router().delete('/', [() => {}, () => {}]);"),
            ("routes/given.js", "module.exports = (app) => { app.all('/given', () => {}); };"),
            ("routes/loaded.js", "module.exports = (router) => { router.get('/by-a-loader', () => {}); };"),
        ],
        &[
            "express ALL /given",
            "express DELETE /api/v1/users/{user}",
            r"express GET /^\/raw\/(\d+)$/",
            "express GET /both",
            "express GET /by-a-loader",
            "express GET /debug",
            "express PATCH /t/{id}",
            "express POST /both",
            "express PUT /t/{a}-{b}",
        ],
    );
}

#[test]
fn hono_and_trpc_through_nested_routers() {
    let source = "import { Hono } from 'hono'; import { initTRPC } from '@trpc/server';
        const make = ({ base }) => new Hono().basePath(base).get('/:id{[0-9]+}', (c) => c.text('')).delete((c) => c.text(''));
        new Hono().route('/a', make({ base: '/b' })).on(['PUT', 'POST'], '/c', (c) => c.text(''));
        const t = initTRPC.create(), inner = t.router({ get: t.procedure.query(() => 1) });
        export const root = t.mergeRouters(t.router({ inner, plain: { set: t.procedure.mutation(() => 1) } }));";
    let expected = [
        "hono DELETE /a/b/{id}",
        "hono GET /a/b/{id}",
        "hono POST /c",
        "hono PUT /c",
        "trpc GET inner.get",
        "trpc POST plain.set",
    ];
    lists(&[("api.ts", source)], &expected);
}

#[test]
fn what_could_not_be_followed_is_never_excluded() {
    let source = "const app = require('express')(), { prisma } = require('./db'), gone = require('./gone'), notes = [];
        const Note = require('mongoose').model('Note');
        app.get('/health', (req, res) => res.json(req.query.echo));
        app.get('/mine', async (req, res) => res.json(await prisma.note.findMany({ where: { ownerId: req.user.id } })));
        app.get('/known/:id', async (req, res) => res.json(await prisma.note.findFirst({ where: { id: req.params.id, ownerId: req.user.id } })));
        app.get('/mongo/:id', async (req, res) => res.json([await prisma.note.count(), await Note.findById(req.params.id)]));
        app.get('/gone/:id', (req, res) => res.json(gone.note(req.params.id)));
        app.get('/memory/:id', (req, res) => res.json(notes.find((note) => note.id === req.params.id)));
        app.get('/foreign', require('a-package').handler);
        require('fastify')().get('/fast', async () => 1);";
    let project =
        sources(&[("app.js", source), ("db.js", "exports.prisma = new (require('@prisma/client').PrismaClient)();")]);
    let found = scan(&project, &[]).exits(0);
    let expected = [
        "excluded no data",
        "excluded no caller input",
        "analyzed",
        "not_analyzed it calls `model.findById` of mongoose, an unknown store",
    ];
    let expected = expected
        .into_iter()
        .chain(["not_analyzed it calls `gone.note` of ./gone, which was not found", "not_analyzed it searches a list"]);
    let expected: Vec<&str> =
        expected.chain(["not_analyzed its handler", "not_analyzed it is on an unknown router of fastify"]).collect();
    let buckets = found.list("/endpoints", &["bucket", "reason"]);
    assert!(
        buckets.len() == expected.len() && buckets.iter().zip(expected).all(|(own, start)| own.starts_with(start)),
        "{buckets:#?}"
    );
    scan(&project, &["--require-complete"]).exits(3).prints("5 endpoints not analyzed");
    scan(&project, &["--fail-on", "upheld"]).exits(3).prints("5 endpoints not analyzed");
    let lenient = scan(&project, &["--fail-on", "upheld", "--allow-unmeasured"]).stdout;
    assert!(!lenient.contains("5 endpoints not analyzed"), "{lenient}");
}

#[test]
fn finding_or_analyzing_nothing_is_exit_3_with_the_whole_report() {
    let found = scan(&sources(&[("util.ts", "export const one = 1;")]), &[]).exits(3).prints("no endpoint was found");
    assert_eq!(found.document["files_read"], 1);
    let project = sources(&[("app/health/route.ts", "export const GET = () => new Response('ok');")]);
    assert_eq!(
        scan(&project, &[]).exits(3).prints("no endpoint was analyzed").list("/endpoints", &["path"]),
        ["/health"]
    );
    project.veridor(&["scan", "nowhere"]).rejects("cannot read the directory");
}

#[test]
#[cfg(unix)]
fn broken_huge_deep_and_circular_sources_are_survived_and_named() {
    let doubling: String =
        (0..40).map(|level| format!("function f{level}(x) {{ return f{0}(x) + f{0}(x); }}\n", level + 1)).collect();
    let project = sources(&[
        ("app.js", LEAKY),
        ("broken.ts", "\n\nexport const = ;"),
        ("generated.js", &"var a = 1;\n".repeat(200_000)),
        ("brackets.js", &"[".repeat(500_000)),
        ("negations.js", &("!".repeat(200_000) + "x")),
        ("arrows.js", &("x=>".repeat(50_000) + "x")),
        ("sum.js", &("x+".repeat(200_000) + "x")),
        ("markup.jsx", &["<a>".repeat(50_000), "</a>".repeat(50_000)].concat()),
        ("one.ts", "export * from './two'; export { a } from './two';"),
        ("two.ts", "export * from './one'; export { a } from './one';"),
        (
            "app/cycle/route.ts",
            "import { a, b } from '../../one'; const again = (x) => again(x); export const GET = (r) => again(a(b(r)));",
        ),
        ("app/slow/route.ts", &format!("{doubling} export const GET = f0; function f40() {{}}")),
    ]);
    std::os::unix::fs::symlink("..", project.path("src/app/loop")).unwrap();
    let running =
        project.command(env!("CARGO_BIN_EXE_veridor")).args(["scan", "src", "--require-complete"]).output().unwrap();
    let printed = String::from_utf8(running.stdout).unwrap();
    assert_eq!(running.status.code(), Some(3), "{printed}");
    for named in [
        "3 leads",
        "broken.ts:3: it does not parse",
        "generated.js: it is larger than the limit of 1 MiB",
        "brackets.js: it is nested deeper",
        "negations.js: it is nested deeper",
        "arrows.js: it is nested deeper",
        "sum.js: it is nested deeper",
        "markup.jsx: it is nested deeper",
        "the link app/loop was not followed",
        "an import cycle closes where two.ts imports one.ts",
        "GET /slow (app/slow/route.ts:41): following it takes more than the limit",
    ] {
        assert!(printed.contains(named), "{named}:\n{printed}");
    }
}

#[test]
fn source_reads_the_same_however_it_was_saved() {
    let project = sources(&[]);
    for bytes in saved_in_other_ways(LEAKY) {
        project.write("src/app.js", bytes);
        assert_eq!(scan(&project, &[]).exits(0).list("/leads", &["model"]), ["parcel", "depot", "van"]);
    }
}

#[test]
fn routers_from_one_factory_keep_apart_and_a_computed_one_is_said_to_be_unknown() {
    let source = "const express = require('express'), make = () => express.Router(), app = make(), docs = make();
        docs.get(new RegExp('^x'), () => {});
        app.get('/own', () => {}).use('/docs', docs);
        require('fs').readdirSync('routes').forEach((file) => app.use('/auto', require(`./routes/${file}`)));";
    lists(&[("app.js", source)], &["express ALL /auto", "express GET /docs/^x/", "express GET /own"]);
}

#[test]
fn globals_unset_variables_tables_and_files_are_not_passed_over() {
    let bodies = [
        "globalThis.repo.get(id)",
        "lookup(id)",
        "unset.get(id)",
        "byId[id]",
        "byId[id] = 1",
        "res.sendFile('/data/' + id)",
        "require(process.env.M).get(id)",
    ];
    let routes = bodies.iter().enumerate().map(|(number, body)| {
        format!("app.get('/{number}/:id', ({{ params: {{ id }} }}, res) => res.json({body}));\n")
    });
    let source = format!("const app = require('express')(), byId = {{}}; let unset;\n{}", routes.collect::<String>());
    let found = scan(&sources(&[("app.js", &source)]), &[]).exits(3);
    assert_eq!(found.list("/endpoints", &["bucket"]), ["not_analyzed"; 7]);
}

#[test]
fn what_holds_itself_or_nests_its_assignments_does_not_hang_the_scan() {
    let routers = "const express = require('express'), app = express(), inner = express.Router(), steps = [];
        steps.push(steps, steps, steps, steps, steps, steps, steps, steps, steps, steps, steps, steps);
        app.get('/own', steps, () => {}).use(inner);
        ['/a', '/b', '/c', '/d'].forEach((path) => inner.use(path, inner));";
    let procedures = "const t = require('@trpc/server').initTRPC.create(), o = {};
        o.a = o.b = o.c = o.d = o;
        t.router(o);";
    let sums = ["a[".repeat(40), "] += 1".repeat(40)].join("0");
    let found = scan(&sources(&[("app.js", routers), ("rpc.js", procedures), ("sums.js", &sums)]), &[]).exits(3);
    let endpoints = found.list("/endpoints", &["path", "bucket"]);
    for expected in ["/own excluded", "/d not_analyzed", "d.d not_analyzed"] {
        assert!(endpoints.iter().any(|endpoint| endpoint == expected), "{expected}: {endpoints:?}");
    }
    assert_eq!(found.list("/skipped_files", &["file"]), ["sums.js"]);
}

#[test]
fn routers_nested_past_the_limits_are_not_analyzed() {
    let routers = "let router = require('express').Router().get('/deep', () => {});\n".to_owned()
        + &"router = require('express').Router().use('/a', router).use('/b', router).use('/c', router);\n".repeat(30);
    let procedures = "const t = require('@trpc/server').initTRPC.create(); let o = {deep: t.procedure.query(() => 1)};"
        .to_owned()
        + &"o = {a: o, b: o, c: o};".repeat(30)
        + "t.router(o);";
    for source in [routers, procedures] {
        let found = scan(&sources(&[("app.js", &source)]), &["--require-complete"]).exits(3);
        let buckets = found.list("/endpoints", &["bucket"]);
        assert!(!buckets.is_empty() && buckets.iter().all(|bucket| bucket == "not_analyzed"));
    }
}
