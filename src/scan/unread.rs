//! Finds the routes that the scan cannot read: those of other frameworks, and those in other languages.

use std::path::Path;

use regex::Regex;
use serde::Serialize;

use super::files::{is_a_test, relative, text_of, walk};
use super::js::EXTENSIONS;

#[derive(Serialize)]
pub struct UnreadRoutes {
    /// The framework or the language.
    pub name: &'static str,
    /// The files that declare such routes.
    pub files: Vec<String>,
    /// Whether `--ignore` names the framework, the language or each of the files.
    pub ignored: bool,
    /// The files in which an edit may change those routes unseen. In another language, that is every file.
    #[serde(skip)]
    pub affected_by: Vec<String>,
}

/// Each framework of JavaScript, with the packages that only its servers import.
const BY_PACKAGE: [(&str, &str); 10] = [
    ("ts-rest", "@ts-rest/(express|fastify|next|nest|serverless)"),
    (
        "GraphQL",
        r"@apollo/server|apollo-server(-\w+)?|graphql-(yoga|http)|(express|type)-graphql|mercurius|@pothos/core",
    ),
    ("Koa", "@koa/router|koa-router|koa-route"),
    ("hapi", "@hapi/hapi"),
    ("Elysia", "elysia"),
    ("restify", "restify"),
    ("AdonisJS", "@adonisjs/core/services/router|@ioc:Adonis/Core/Route"),
    ("oRPC", "@orpc/server"),
    ("Convex", "[./]+/_generated/server"),
    ("Feathers", "@feathersjs/(express|koa)"),
];

/// Each framework of JavaScript, with patterns that must all occur in a file's path or text.
const BY_CONVENTION: [(&str, &[&str]); 10] = [
    (
        "Remix",
        &[
            r#"\A.*\bapp/(routes/|root\.)|@remix-run/|/\+types/|FunctionArgs\b[^;]*["']react-router["']"#,
            r"^\s*export\s+(((async\s+)?function\s+|\{[^}]*\b)(loader|action)\b|const\s+(loader|action)\s*(:|=\s*[\w(]))",
        ],
    ),
    ("NestJS", &["@nestjs/", r"@(Controller|Resolver)\("]),
    ("SvelteKit", &[r"\A.*\+((page|layout)\.)?server\.\w+$"]),
    ("Nuxt", &[r"^[^/*\n]*\b(define(Cached)?EventHandler|default\s+eventHandler)\b\s*[(<]"]),
    (
        "Astro",
        &[
            r#"\bAPI(Route|Context)\b[^;]*["']astro["']|["']astro:actions["']|\A.*\bsrc/pages/"#,
            r"^\s*export\s+((async\s+)?function|const)\s+(GET|POST|PUT|PATCH|DELETE|ALL|server)\b",
        ],
    ),
    ("TanStack", &["@tanstack/", r"\bcreate(ServerFn|ServerFileRoute|APIFileRoute)\(|\bserver:\s*\{[^}]*\bhandlers\b"]),
    ("Lambda", &[r"\bAPIGatewayProxy(Event|Handler)|\bevent\.(pathParameters|queryStringParameters|httpMethod)\b"]),
    (
        "Fastify",
        &[r#"^[^/*\n]*["']fastify(-plugin)?["']"#, r#"\.route\(|\.(get|post|put|patch|delete)(<[^(]*>)?\(\s*["'`]/"#],
    ),
    ("Bun", &[r"^[^/*\n]*\bBun\.serve\(", r"\broutes\b|\.pathname\b"]),
    (
        "Node",
        &[r"^[^/*\n]*\bcreateServer\(\s*(async\s*)?(\(|function\b)", r"\.url(\s*===|\.(startsWith|match|split)\()"],
    ),
];

/// Each language, with its extension and the patterns of which any declares a route in its common frameworks.
const BY_LANGUAGE: [(&str, &[&str], &[&str]); 9] = [
    (
        "Python",
        &["py"],
        &[
            r#"^\s*@[\w.]+\.(get|post|put|patch|delete|route|api_route)\(\s*(path=)?[rf]?["'][/"']"#,
            r"^urlpatterns\b|router\.add_(get|post|put|patch|delete)\(|\.add_(url_rule|api_route|route|routes|resource)\(",
            r"^\s*(from|import)\s+(aiohttp\.web|aiohttp\s+import\s+web|fastapi|flask|starlette|sanic|litestar|falcon|bottle|tornado\.web)\b",
        ],
    ),
    (
        "Go",
        &["go"],
        &[
            r#"\.(HandleFunc|Handle|Route|GET|POST|PUT|PATCH|DELETE|Get|Post|Put|Patch|Delete)\(\s*"([A-Z]+ )?/[^"]*"\s*,"#,
            r"\bhttp\.ResponseWriter\b|\*(gin\.Context|fiber\.Ctx)\b|\becho\.Context\b",
        ],
    ),
    (
        "Ruby",
        &["rb"],
        &[
            r"\.routes\.draw\b|<\s*(ActionController::|Grape::API|Sinatra::)",
            r#"^\s*(get|post|put|patch|delete)\s+["']/.*\bdo\b"#,
        ],
    ),
    ("PHP", &["php"], &[r"\bRoute::\w+\(|#\[Route\(", r"\$_(GET|POST|REQUEST)\b|\$app->(get|post|put|patch|delete)\("]),
    ("Java", &["java"], &[r"^\s*@((Rest)?Controller|(Request|Get|Post|Put|Patch|Delete)Mapping|Path|WebServlet)\b"]),
    ("Kotlin", &["kt"], &[r"^\s*@((Rest)?Controller|Path)\b", r"\bio\.ktor\.server\.routing\b"]),
    ("C#", &["cs"], &[r"\[(ApiController|Http(Get|Post|Put|Patch|Delete))\b", r"\.Map(Get|Post|Put|Patch|Delete)\("]),
    ("Rust", &["rs"], &[r#"\.route\(\s*"/"#, r#"#\[(get|post|put|patch|delete)\("/"#]),
    ("Elixir", &["ex"], &[r"^\s*use\s+(Phoenix\.Router|Plug\.Router|\w+,\s*:router)"]),
];

struct Detector {
    extensions: &'static [&'static str],
    patterns: Vec<Regex>,
    found: UnreadRoutes,
}

impl Detector {
    fn new(name: &'static str, extensions: &'static [&'static str], patterns: &[&str]) -> Self {
        let compiled = |pattern: &&str| Regex::new(&format!("(?mR){pattern}").replace(r"\b", r"(?-u:\b)"));
        Self {
            extensions,
            patterns: patterns.iter().map(|pattern| compiled(pattern).expect("the pattern is valid")).collect(),
            found: UnreadRoutes { name, files: Vec::new(), ignored: false, affected_by: Vec::new() },
        }
    }

    fn all() -> Vec<Self> {
        let by_package = BY_PACKAGE.iter().map(|(name, packages)| {
            let import = format!(r#"^[^/*\n]*(\bfrom|\brequire\()\s*["']({packages})(/[^"']*)?["']"#);
            Self::new(name, &EXTENSIONS, &[&import])
        });
        let by_convention = BY_CONVENTION.iter().map(|(name, patterns)| Self::new(name, &EXTENSIONS, patterns));
        let by_language =
            BY_LANGUAGE.iter().map(|(name, extensions, any)| Self::new(name, extensions, &[&any.join("|")]));
        by_convention.chain(by_package).chain(by_language).collect()
    }

    fn reads(&self, path: &str) -> bool {
        path.rsplit_once('.')
            .is_some_and(|(stem, extension)| self.extensions.contains(&extension) && !stem.ends_with(".d"))
    }

    fn add(&mut self, path: &str, path_and_text: &str) {
        let has_routes = self.patterns.iter().all(|pattern| pattern.is_match(path_and_text));
        self.found.files.extend(has_routes.then(|| path.to_owned()));
        self.found.affected_by.extend((has_routes || self.extensions != EXTENSIONS).then(|| path.to_owned()));
    }
}

fn is_a_dependency(path: &str) -> bool {
    // A vendored file lies in a folder of its own package.
    let mut from_the_folder = path.split('/').skip_while(|part| !["vendor", "site-packages"].contains(part));
    from_the_folder.nth(2).is_some()
}

pub fn find(root: &Path) -> Vec<UnreadRoutes> {
    let mut detectors = Detector::all();
    for entry in walk(root).flatten().filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file())) {
        let path = relative(root, entry.path());
        if detectors.iter().any(|detector| detector.reads(&path)) && !is_a_test(&path) && !is_a_dependency(&path) {
            let path_and_text = format!("{path}\n{}", text_of(entry.path(), &path).unwrap_or_default());
            let readers = detectors.iter_mut().filter(|detector| detector.reads(&path));
            readers.for_each(|detector| detector.add(&path, &path_and_text));
        }
    }
    detectors.into_iter().map(|detector| detector.found).filter(|found| !found.files.is_empty()).collect()
}
