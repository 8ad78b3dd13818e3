//! What the ledger says about each identity on each step of a run.

use serde::Deserialize;

const QUERY: &str = "
SELECT json_object(
    'subject', subject, 'identity', identity, 'operation', method || ' ' || path,
    'outsider_was_answered', json(iif(identity <> 'alice' AND count(status) > 0, 'true', 'false')),
    'is_a_boundary', json(iif(identity = 'bob' AND min(access <> 'served' AND access <> 'unknown') AND (run_id, subject) IN (
        SELECT run_id, subject FROM probes WHERE identity = 'alice' AND access = 'served'
    ), 'true', 'false')),
    'verdict', verdict, 'grade', evidence_grade
) AS cell
FROM probes LEFT JOIN findings USING (run_id, subject, identity)
WHERE run_id = :run AND (role IN ('check', 'assert') OR verdict IS NOT NULL)
GROUP BY subject, identity, finding_id
ORDER BY min(at)";

#[derive(Debug, Deserialize)]
pub struct Cell {
    pub subject: String,
    pub identity: String,
    /// The method and the path as declared.
    pub operation: String,
    pub outsider_was_answered: bool,
    /// Whether it is bob who was refused, where alice was served.
    pub is_a_boundary: bool,
    /// This and the grade are absent if the cell has no finding.
    pub verdict: Option<String>,
    pub grade: Option<String>,
}

impl Cell {
    pub fn shape(&self) -> String {
        operation_shape(&self.operation)
    }

    pub fn is_vulnerable(&self) -> bool {
        self.verdict.as_deref() == Some("vulnerable")
    }
}

/// `veridor` runs the binary with some arguments beside the run's ledger, and returns what it printed.
pub fn cells(run_id: &str, veridor: impl FnOnce(&[&str]) -> String) -> Vec<Cell> {
    let rows = veridor(&["sql", QUERY, "--param", &format!("run={run_id}"), "--format", "json"]);
    let rows: Vec<serde_json::Value> = serde_json::from_str(&rows).unwrap();
    rows.iter().map(|row| serde_json::from_str(row["cell"].as_str().unwrap()).unwrap()).collect()
}

/// Drops the query, and puts one `*` for neighbouring segments that are references, numbers or a user's name. A suite may
/// name a repository as `${repo}`, `${owner}/${repo}` or `alice/${repo}`, and all three are the same operation.
pub fn operation_shape(operation: &str) -> String {
    let without_query = operation.split_once('?').map_or(operation, |(start, _)| start);
    let varies =
        |segment: &str| segment.contains('{') || segment.parse::<u32>().is_ok() || ["alice", "bob"].contains(&segment);
    let mut segments: Vec<&str> =
        without_query.split('/').map(|segment| if varies(segment) { "*" } else { segment }).collect();
    segments.dedup_by(|next, previous| *next == "*" && *previous == "*");
    segments.join("/")
}

/// Counts the operations on which alice was served and bob refused, and the writes among them. Operations that differ
/// only in their query or in neighbouring parameters count as one.
pub fn boundaries(cells: &[Cell]) -> (usize, usize) {
    let held = cells.iter().filter(|cell| cell.is_a_boundary && cell.verdict.is_none());
    let operations: std::collections::HashSet<String> = held.map(Cell::shape).collect();
    (operations.len(), operations.iter().filter(|it| !it.starts_with("GET ") && !it.starts_with("HEAD ")).count())
}
