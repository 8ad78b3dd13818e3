//! Tests `scan --since` in real repositories.

use super::{GUARDED, LEAKY, scan, sources};
use crate::support::{Outcome, Project};

const FLAW: &str = "app.delete('/books/:id', (req) => prisma.book.delete({ where: { id: req.params.id } }));\n";

fn git(project: &Project, arguments: &str) {
    let settings = ["-c", "user.name=t", "-c", "user.email=t@example.invalid", "-c", "protocol.file.allow=always"];
    let ran = project.command("git").args(settings).args(arguments.split(' ')).output().unwrap();
    assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr));
}

fn commit(project: &Project) {
    git(project, "add src");
    git(project, "commit -qm change");
}

fn committed(files: &[(&str, &str)]) -> Project {
    let project = sources(files);
    git(&project, "init -q");
    commit(&project);
    project
}

fn since(project: &Project, reference: &str) -> Outcome {
    scan(project, &["--since", reference])
}

fn new_leads(found: &Outcome) -> Vec<String> {
    let leads = found.list("/leads", &["new", "operation", "model"]);
    leads.iter().filter_map(|lead| Some(lead.strip_prefix("true ")?.to_owned())).collect()
}

#[test]
#[ignore = "needs git"]
fn a_change_is_gated_on_the_leads_that_it_adds_and_its_endpoints_are_listed() {
    let project = committed(&[("app.js", LEAKY)]);
    since(&project, "HEAD").exits(0);
    let without_vans = LEAKY.split("app.get('/vans").next().unwrap();
    project.write("src/app.js", format!("{without_vans}{FLAW}"));
    let found = since(&project, "HEAD").exits(1).prints("--fail-on names 1 new lead");
    assert_eq!(new_leads(&found), ["delete book"]);
    assert_eq!(found.list("/since/removed_leads", &["model"]), ["van"]);
    assert_eq!(found.list("/since/added_endpoints", &["path"]), ["/books/{id}"]);
    assert_eq!(found.list("/since/removed_endpoints", &["path"]), ["/vans/{id}"]);
    scan(&project, &["--since", "HEAD", "--fail-on", "none"]).exits(0);

    let printed = |format| project.veridor(&["scan", "src", "--since", "HEAD", "--format", format]).exits(1);
    for page in [printed("text"), printed("markdown")] {
        assert!(!page.prints("/books/").prints("removed lead").prints("added endpoint").stdout.contains("/depots/"));
    }
    let sarif = printed("sarif").stdout;
    assert_eq!((sarif.matches("\"new\"").count(), sarif.matches("\"unchanged\"").count()), (1, 2));
    assert_eq!(project.sql("SELECT count(*) FROM leads GROUP BY run_id"), ["3"; 6]);
}

#[test]
#[ignore = "needs git"]
fn moved_lines_a_moved_file_and_a_renamed_parameter_add_nothing() {
    let project = committed(&[("app.js", LEAKY)]);
    let ids = since(&project, "HEAD").list("/leads", &["id"]);
    project.write("src/app.js", format!("\r\n\r\n{}", LEAKY.replace(", async", ",\n  async")));
    assert_eq!(since(&project, "HEAD").exits(0).list("/leads", &["id"]), ids);
    git(&project, "mv src/app.js src/server.js");
    project.write("src/server.js", LEAKY.replace(":id", ":key").replace("params.id", "params.key"));
    let found = since(&project, "HEAD").exits(0);
    for changed in ["removed_leads", "added_endpoints", "removed_endpoints"] {
        assert_eq!(found.document["since"][changed], serde_json::json!([]));
    }
}

#[test]
#[ignore = "needs git"]
fn a_second_flaw_in_a_flawed_endpoint_and_a_copy_of_one_are_new() {
    let project = committed(&[("app.js", &format!("{GUARDED}{FLAW}"))]);
    let worse = FLAW.replace("=> prisma", "=> prisma.note.deleteMany({ where: { bookId: req.params.id } }) && prisma");
    project.write("src/app.js", format!("{GUARDED}{worse}"));
    assert_eq!(new_leads(&since(&project, "HEAD").exits(1)), ["delete note"]);
    let twice = FLAW.replace("=> prisma", "=> prisma.book.deleteMany({ where: { id: req.params.id } }) &&\n prisma");
    project.write("src/app.js", format!("{GUARDED}{twice}"));
    assert_eq!(new_leads(&since(&project, "HEAD").exits(1)), ["delete book"]);
    project.write("src/app.js", format!("{GUARDED}{}", FLAW.replace("{ id:", "{ slug:")));
    assert_eq!(new_leads(&since(&project, "HEAD").exits(1)), ["delete book"]);
    project.write("src/app.js", format!("{GUARDED}{FLAW}"));
    project.write("src/copy.js", format!("{GUARDED}{FLAW}"));
    assert_eq!(new_leads(&since(&project, "HEAD").exits(1)), ["delete book"]);
}

#[test]
#[ignore = "needs git"]
fn a_guard_that_another_file_loses_is_found_and_a_later_commit_can_be_the_reference() {
    let route = "app.put('/x/:id', (req) => prisma.book.update({ where: require('./scope')(req) }));";
    let scope = |tie: &str| format!("module.exports = (req) => ({{ id: req.params.id, {tie} }});");
    let project = committed(&[("app.js", &format!("{GUARDED}{route}")), ("scope.js", &scope(""))]);
    project.write("src/scope.js", scope("ownerId: req.user.id"));
    commit(&project);
    assert_eq!(since(&project, "HEAD~1").exits(0).list("/since/removed_leads", &["model"]), ["book"]);
    git(&project, "tag fix");
    git(&project, "checkout -q HEAD~1");
    assert_eq!(new_leads(&since(&project, "fix").exits(1)), ["update book"]);
    assert_eq!(project.read("src/scope.js"), scope(""));
}

#[test]
#[ignore = "needs git"]
fn a_lead_whose_ignore_comment_is_deleted_is_new() {
    let project = committed(&[("app.js", &format!("{GUARDED}// veridor-ignore: for now\n{FLAW}"))]);
    since(&project, "HEAD").exits(0);
    project.write("src/app.js", format!("{GUARDED}{FLAW}"));
    assert_eq!(new_leads(&since(&project, "HEAD").exits(1)), ["delete book"]);
}

#[test]
#[ignore = "needs git"]
fn only_what_the_change_leaves_unanalyzed_is_exit_3() {
    let app = format!("{GUARDED}app.get('/old', require('a-package').handler);\n");
    let files = [
        ("app.js", &*app),
        ("api/urls.py", "urlpatterns = []"),
        ("api/views.py", "def note(): pass"),
        ("broken.ts", "export const = ;"),
    ];
    let project = committed(&files);
    since(&project, "HEAD").exits(0);
    for (file, text) in [
        ("app.js", format!("{app}app.get('/new', require('a-package').handler);")),
        ("app.js", app.replace("res.json(", "res.json(require('./gone').find(req.body.id), ")),
        ("api/views.py", "def note(): return 1".to_owned()),
        ("broken.ts", "export const = 1;".to_owned()),
    ] {
        project.write(&format!("src/{file}"), text);
        since(&project, "HEAD").exits(3);
        git(&project, "checkout -q src");
    }
    project.write("src/main.go", "func f(w http.ResponseWriter) {}");
    since(&project, "HEAD").exits(3).prints("the routes in Go were not read");
}

#[test]
#[ignore = "needs git"]
fn submodules_ignored_files_and_export_rules_are_the_same_on_both_sides() {
    let library = committed(&[("app.js", LEAKY)]);
    let project = committed(&[("app.js", LEAKY), ("made.js", LEAKY), (".gitattributes", "app.js export-ignore")]);
    project.write(".gitignore", "made.js");
    git(&project, "add .gitignore");
    git(&project, &format!("submodule add -q {} src/library", library.path("").display()));
    commit(&project);
    let found = since(&project, "HEAD").exits(0);
    assert_eq!((found.list("/leads", &["id"]).len(), found.list("/since/removed_leads", &["id"]).len()), (6, 0));
}

#[test]
#[ignore = "needs git"]
fn a_new_directory_is_all_new_and_a_missing_commit_is_an_error() {
    let project = committed(&[("app.js", GUARDED)]);
    project.write("other/app.js", LEAKY);
    project.veridor(&["scan", "other", "--since", "HEAD"]).exits(1).prints("3 new leads");
    for reference in ["--since=origin/main", "--since=--all", "--since="] {
        project.veridor(&["scan", "src", reference]).rejects("cannot find the commit");
    }
    sources(&[("app.js", LEAKY)]).veridor(&["scan", "src", "--since", "HEAD"]).rejects("not in a git repository");
}
