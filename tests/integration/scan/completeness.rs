//! Tests that a scan names what it does not read, and that a gate does not pass over it.

use super::{GUARDED, scan, sources};

const GATE: [&str; 2] = ["--fail-on", "lead"];
const FASTAPI: &str = "from fastapi import FastAPI\r\n@app.get('/notes/{id}')\r\ndef note(id): pass\r\n";

fn gate<'f>(flags: &[&'f str]) -> Vec<&'f str> {
    [&GATE, flags].concat()
}

#[test]
fn routes_of_other_frameworks_and_languages_are_named_and_fail_a_gate_until_they_are_ignored() {
    for (name, file, text) in [
        ("Remix", "app/routes/notes.$id.ts", "export const loader = async () => null;"),
        ("Remix", "web/note.tsx", "import type { Route } from './+types/note';\nexport async function action() {}"),
        ("ts-rest", "api.ts", "import {\n  initServer,\n} from '@ts-rest/express';"),
        ("NestJS", "cats.ts", "import { Controller } from '@nestjs/common'; @Controller() export class Cats {}"),
        ("SvelteKit", "routes/notes/+server.ts", "export const GET = () => {};"),
        ("Nuxt", "server/api/note.ts", "export default defineEventHandler(() => 1);"),
        ("Astro", "pages/note.ts", "import type { APIRoute } from 'astro';\nexport const GET: APIRoute = () => {};"),
        ("Astro", "site/src/pages/api/[id].js", "export async function GET({ params }) {}"),
        ("Lambda", "note.js", "exports.handler = async (event) => event.pathParameters.id;"),
        (
            "TanStack",
            "note.ts",
            "import '@tanstack/react-router';\ncreateFileRoute('/x')({ server: { handlers: {} } });",
        ),
        ("Bun", "bun.ts", "Bun.serve({ routes: {} });"),
        ("Node", "plain.js", "require('http').createServer((req) => req.url === '/x');"),
        ("Go", "internal/vendor/handlers.go", "func f(w http.ResponseWriter) {}"),
        ("GraphQL", "graph.js", "const { ApolloServer } = require('@apollo/server');"),
        ("Fastify", "fast.js", "require('fastify')().get('/fast', async () => 1);"),
        ("Python", "backend/main.py", FASTAPI),
        ("Python", "shop/urls.py", "urlpatterns = [path('notes/<id>', views.note)]"),
        ("Go", "main.go", "func main() { mux.HandleFunc(\"GET /notes/{id}\", note) }"),
        ("Ruby", "config/routes.rb", "Rails.application.routes.draw do\nend"),
        ("PHP", "routes/api.php", "<?php Route::get('/notes', fn () => 1);"),
        ("Java", "Notes.java", "@RestController\nclass Notes {}"),
        ("C#", "Program.cs", "app.MapGet(\"/notes\", () => 1);"),
        ("Rust", "main.rs", "Router::new().route(\"/notes\", get(notes))"),
    ] {
        let project = sources(&[("app.js", GUARDED), (file, text)]);
        let found = scan(&project, &GATE).exits(3).prints(&format!("the routes in {name} were not read"));
        assert_eq!(found.list("/unread", &["name", "ignored"]), [format!("{name} false")]);
        assert_eq!(found.document["unread"][0]["files"][0], file);
        scan(&project, &gate(&["--ignore", &name.to_lowercase()])).exits(0);
    }
}

#[test]
fn scripts_tests_comments_and_client_routers_are_no_routes() {
    let project = sources(&[
        ("app.js", GUARDED),
        ("tools/release.py", "import requests\n@mock.patch('os.getcwd')\ndef main(): requests.get('/x')"),
        ("tests/fake_server.py", FASTAPI),
        ("vendor/lib/server.go", "func f(w http.ResponseWriter) {}"),
        ("tool.go", "func main() { fmt.Println(os.Getenv(\"HOME\")) }"),
        ("ui/routes/contact.jsx", "import { Form } from 'react-router-dom';\nexport async function loader() {}"),
        ("client.go", "func main() { resty.New().R().Get(\"/health\") }"),
        ("types.ts", "import type { FastifyRequest } from 'fastify';"),
        ("app/routes/state.ts", "export const action = { type: 'x' };"),
        ("client.ts", "import { initClient } from '@ts-rest/core';\n// import Fastify from 'fastify';"),
    ]);
    assert_eq!(scan(&project, &GATE).exits(0).list("/unread", &["name"]), [""; 0]);
}

#[test]
fn every_format_names_unread_routes_and_points_to_learn() {
    let project = sources(&[("app.js", GUARDED), ("main.py", FASTAPI)]);
    for format in ["text", "markdown", "sarif"] {
        project.veridor(&["scan", "src", "--format", format]).exits(0).prints("Python").prints("veridor learn");
    }
    scan(&project, &["--require-complete"]).exits(3);
    scan(&project, &gate(&["--allow-unmeasured"])).exits(0);
}

#[test]
fn a_name_ignores_only_what_it_names_and_no_lead() {
    let unknown = "app.get('/old/:id', require('a-package').handler);\n";
    let project = sources(&[
        ("app.js", &format!("{GUARDED}{unknown}")),
        ("a/[x]/main.py", FASTAPI),
        ("b/main.py", FASTAPI),
        ("made/broken.ts", "export const = ;"),
    ]);
    let names = ["GET /old/*", "./a/[x]/", "b/*.py", "**/broken.ts"];
    let ignoring = |left_out: usize| {
        let kept = names.iter().enumerate().filter(|(index, _)| *index != left_out);
        scan(&project, &gate(&Vec::from_iter(kept.flat_map(|(_, name)| ["--ignore", name]))))
    };
    (0..names.len()).for_each(|left_out| _ = ignoring(left_out).exits(3));
    ignoring(names.len()).exits(0);
    scan(&project, &["--ignore", "pyhton"]).prints("--ignore pyhton names nothing");

    let flaw = "app.delete('/x/:id', (req) => prisma.book.delete({ where: { id: req.params.id } }));";
    let project = sources(&[("app.js", &format!("{GUARDED}// veridor-ignore: tested by learn\n{unknown}"))]);
    project.veridor(&["scan", "src", "--require-complete"]).exits(0).prints("ignored 1 endpoint");
    scan(&sources(&[("app.js", &format!("{GUARDED}{flaw}"))]), &gate(&["--ignore", "app.js"])).exits(1);
}

#[test]
fn outgoing_requests_caches_and_files_are_no_unknown_stores() {
    let calls = [
        "fetch(`https://chat.example/${req.body.channelId}`)",
        "require('axios').post(process.env.HOOK, req.body)",
        "require('got').get(req.body.url)",
        "new (require('ioredis'))().set(req.body.cacheId, req.body.value)",
        "require('@vercel/kv').kv.get(req.body.name)",
        "require('node:fs/promises').writeFile(req.body.fileId, req.body.text)",
        "new (require('@aws-sdk/client-s3').S3)().putObject({ Key: req.body.name })",
    ];
    let query = "prisma.book.delete({ where: { id: req.params.id, ownerId: req.user.id } })";
    let routes =
        calls.iter().enumerate().map(|(at, call)| format!("app.post('/{at}/:id', (req) => [{query}, {call}]);\n"));
    let alone = "app.post('/notice', (req) => fetch(process.env.HOOK, { body: req.body.text }));\n";
    let source = format!("{GUARDED}{}{alone}", routes.collect::<String>());
    let found = scan(&sources(&[("app.js", &source)]), &["--require-complete"]).exits(0);
    assert_eq!(found.document["summary"]["analyzed"], calls.len() + 1);

    let proxy = "app.get('/notes/:id', async (req, res) => res.json(await fetch(`http://notes/${req.params.id}`)));";
    scan(&sources(&[("app.js", &format!("{GUARDED}{proxy}"))]), &["--require-complete"])
        .exits(3)
        .prints("it reaches no database, and gives the caller's id to `fetch`");
}
