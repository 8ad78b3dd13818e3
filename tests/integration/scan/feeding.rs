//! Takes the source of a real Express application through `scan` and `run` to a confirmed finding.

use super::{scan, sources};
use crate::support::{ANN_TOKEN, BOB_TOKEN, MARKER, free_port, in_repository};

#[test]
#[ignore = "needs Node and the packages of tests/apps"]
fn the_description_feeds_coverage_and_map_and_a_lead_becomes_a_confirmed_finding() {
    let application = in_repository("tests/apps/parcels/app.js");
    let (project, port) =
        (sources(&[("app.js", &std::fs::read_to_string(&application).unwrap())]), free_port().to_string());
    [("OWNER_TOKEN", ANN_TOKEN), ("OUTSIDER_TOKEN", BOB_TOKEN), ("OWNER_MARKER", MARKER)]
        .iter()
        .for_each(|(name, value)| project.set(name, value));
    project.set("BASE_URL", &format!("http://127.0.0.1:{port}"));
    let _server = project.start(project.command("node").arg(application).arg(&port));

    let found = scan(&project, &["--openapi-out", "openapi.json", "--checks-out", "veridor.yaml"]).exits(0);
    assert_eq!(
        found.list("/endpoints", &["path", "bucket"]),
        ["/parcels/{id} analyzed", "/parcels/{id}/label analyzed"]
    );
    assert_ne!(project.run(&[]).code, Some(0));
    let filled = project.read("veridor.yaml").replace("REPLACE_ME", "7");
    project.write(
        "veridor.yaml",
        filled.lines().filter(|line| !line.contains("_generated_by")).collect::<Vec<_>>().join("\n")
            + "\nmatrix: {values: {id: 7}}",
    );
    let run = project.run(&["--wait-for-target", "30"]).exits(1);
    assert_eq!(
        run.list("/findings", &["check_id", "identity", "verdict", "evidence_grade"]),
        ["get-parcels-id-label outsider vulnerable confirmed"]
    );

    project.veridor(&["coverage", "--openapi", "openapi.json"]).exits(0).prints("1 of 2");
    let unprobed = &crate::docs::blocks("docs/scan.md", "sql")[1];
    assert_eq!(project.sql(unprobed).len(), 2);
    assert!(
        project
            .map("openapi.json", &[])
            .exits(0)
            .candidates()
            .contains(&"marker_reach GET /parcels/{id}/label outsider".to_owned())
    );
    assert!(project.sql(unprobed).is_empty());
}

#[test]
fn a_procedures_check_goes_to_where_its_router_is_served() {
    let route =
        "import { initTRPC } from '@trpc/server'; import { fetchRequestHandler } from '@trpc/server/adapters/fetch';
        const t = initTRPC.create({ transformer: superjson });
        const router = t.router({ notes: t.router({
          get: t.procedure.query(({ ctx, input }) => ctx.db.note.findUnique({ where: { id: input.id } })),
          drop: t.procedure.mutation(({ ctx, input }) => ctx.db.note.delete({ where: { id: input.note.id } })),
        }) });
        export const GET = (req) => fetchRequestHandler({ req, router });";
    let action = "'use server'; export const drop = (id) => prisma.note.delete({ where: { id } });";
    let project = sources(&[("app/rpc/[trpc]/route.ts", route), ("app/actions.ts", action)]);
    scan(&project, &["--checks-out", "veridor.json"]).exits(0).warns("without 1 lead that plain HTTP does not reach");
    let checks = &project.read_json("veridor.json")["checks"];
    assert_eq!(
        checks[0]["request"]["path"],
        "/rpc/notes.get?input=%7B%22json%22%3A%7B%22id%22%3A%22REPLACE_ME%22%7D%7D"
    );
    assert_eq!(checks[1]["request"]["json"]["json"]["note"]["id"], "REPLACE_ME");
    project.veridor(&["plan"]).exits(0);
}
