-- The views that format 2 changes. A reader lays the current views over an older ledger, which stays as it is.

DROP VIEW transitions;
-- Each reading looks up the one before it in its history, so a filter on the later run or on the cell limits the work.
CREATE VIEW transitions AS
WITH answers AS (
    SELECT *, access = 'other' AND (status IN (400, 409, 415, 422) OR status BETWEEN 300 AND 399) AS is_past_the_guard
    FROM _cells
),
crossings AS MATERIALIZED (
    SELECT * FROM _crossings
),
sought AS MATERIALIZED (
    SELECT i.run, marker.value AS marker
    FROM _identities AS i
    CROSS JOIN json_each(i.markers) AS marker
    WHERE marker.value NOT IN (SELECT value FROM json_each(i.lost_markers))
),
-- A marker's presence always counts; its absence only from a complete scan that could have found it.
neighbours AS MATERIALIZED (
    SELECT x.marker, c.event,
           (SELECT p.event FROM _cells AS p
            WHERE (p.suite, p.environment, p.subject, p.identity) = (c.suite, c.environment, c.subject, c.identity)
              AND p.git_branch IS c.git_branch AND (p.started_ms, p.run_id) < (c.started_ms, c.run_id)
              AND ((p.run, p.subject, p.identity, x.marker) IN crossings
                   OR p.measured AND p.scan_complete AND (p.run, x.marker) IN sought)
            ORDER BY p.started_ms DESC, p.run_id DESC LIMIT 1) AS earlier,
           (SELECT p.event FROM _cells AS p
            WHERE (p.suite, p.environment, p.subject, p.identity) = (c.suite, c.environment, c.subject, c.identity)
              AND p.git_branch IS c.git_branch AND (p.started_ms, p.run_id) > (c.started_ms, c.run_id)
              AND ((p.run, p.subject, p.identity, x.marker) IN crossings
                   OR p.measured AND p.scan_complete AND (p.run, x.marker) IN sought)
            ORDER BY p.started_ms, p.run_id LIMIT 1) AS later,
           c.subject, c.identity
    FROM crossings AS x
    CROSS JOIN _cells AS c ON (c.run, c.subject, c.identity) = (x.run, x.subject, x.identity)
),
of_markers AS (
    SELECT 'marker_appeared' AS kind, marker, earlier AS before_event, event AS after_event FROM neighbours
    WHERE earlier NOT NULL AND ((earlier >> 32, subject, identity, marker) IN crossings) IS NOT TRUE
    UNION ALL
    SELECT 'marker_gone', marker, event, later FROM neighbours
    WHERE later NOT NULL AND ((later >> 32, subject, identity, marker) IN crossings) IS NOT TRUE
)
SELECT a.suite, a.environment, a.git_branch, subject.text AS subject, identity.text AS identity,
       CAST(CASE WHEN a.access = 'served' AND b.access <> 'served' THEN 'reach_opened'
                 WHEN a.access <> 'served' AND b.access = 'served' THEN 'reach_closed'
                 WHEN b.access = 'refused' AND a.is_past_the_guard THEN 'guard_passed'
                 ELSE 'status_changed' END AS TEXT) AS kind,
       CAST(NULL AS TEXT) AS marker,
       before.run_id AS before_run, a.run_id AS after_run, before.git_commit AS before_commit,
       a.git_commit AS after_commit, before.started_at AS before_at, a.started_at AS after_at,
       b.status AS before_status, a.status AS after_status, b.access AS before_access, a.access AS after_access,
       CAST(b.request_version <> a.request_version AS INTEGER) AS request_edited
FROM answers AS a
JOIN texts AS subject ON subject.id = a.subject
CROSS JOIN events AS b ON b.id = (
    SELECT p.event FROM _cells AS p
    WHERE (p.suite, p.environment, p.subject, p.identity) = (a.suite, a.environment, a.subject, a.identity)
      AND p.git_branch IS a.git_branch AND (p.started_ms, p.run_id) < (a.started_ms, a.run_id) AND p.measured
    ORDER BY p.started_ms DESC, p.run_id DESC LIMIT 1
)
CROSS JOIN _index AS before ON before.run = b.id >> 32
CROSS JOIN texts AS identity ON identity.id = a.identity
WHERE a.measured AND (a.status <> b.status OR (a.access = 'served') <> (b.access = 'served')
                      OR b.access = 'refused' AND a.is_past_the_guard)
UNION ALL
SELECT after.suite, after.environment, after.git_branch, subject.text, identity.text,
       CAST(m.kind AS TEXT), CAST(m.marker AS TEXT),
       before.run_id, after.run_id, before.git_commit, after.git_commit, before.started_at, after.started_at,
       b.status, a.status, b.access, a.access, CAST(b.request_version <> a.request_version AS INTEGER)
FROM of_markers AS m
CROSS JOIN events AS a ON a.id = m.after_event
CROSS JOIN events AS b ON b.id = m.before_event
CROSS JOIN _index AS after ON after.run = a.id >> 32
CROSS JOIN _index AS before ON before.run = b.id >> 32
CROSS JOIN texts AS subject ON subject.id = a.subject
CROSS JOIN texts AS identity ON identity.id = a.identity;

DROP VIEW _expectations;
-- What each run declared of a check or a step: the expectation, and how its identity signs in.
CREATE VIEW _expectations AS
SELECT plan.run, json_extract(checks.value, '$.id') AS subject, expectation.key AS identity,
       json_remove(expectation.value, '$.at', '$.allows_marker')
           || json_remove(member.value, '$.at', '$.shape', '$.liveness_probe', '$.marker_probe', '$.tenant', '$.roles') AS declared
FROM _records AS plan
CROSS JOIN documents AS d ON d.id = plan.document
CROSS JOIN json_tree(d.json) AS checks
CROSS JOIN json_each(checks.value, '$.expect') AS expectation
CROSS JOIN json_each(d.json, '$.identities') AS member ON member.key = expectation.key
WHERE plan.kind = 'plan' AND checks.type = 'object'
  AND (checks.path = '$.checks' OR checks.key = 'check' AND checks.path GLOB '$.sequences[[]*].steps[[]*]');
