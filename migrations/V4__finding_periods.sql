-- These views decide when and how a finding ends, from the runs in the order of time, so that the answer
-- does not depend on which ledger recorded each run. src/judge/diff.rs applies the same rules to two runs, and
-- tests/integration/findings_model.rs holds the two together.
DROP VIEW finding_periods;
DROP VIEW _expectations;

-- The attempts that can be a cell's answer. Controls, later pages and repeated proofs are left out.
CREATE VIEW _answers AS
SELECT id >> 32 AS run, *
FROM events INDEXED BY events_by_cell
WHERE role IN ('check', 'assert', 'setup', 'teardown', 'proof') AND stands_for IS NULL
  AND (role <> 'proof' OR occasion IS NULL);

-- The cells that a later run must measure to end a finding: its sender's, and those of the reads that showed an effect.
CREATE VIEW _finding_cells AS
SELECT f.id AS finding, cell.key = 0 AS is_own, subject.id AS subject, identity.id AS identity,
       subject.text AS subject_name, identity.text AS identity_name
FROM events AS f
CROSS JOIN json_each('[' || json_object(
    'check_id', json_extract(f.detail, '$.check_id'),
    'identity', coalesce(json_extract(f.detail, '$.stands_for'), json_extract(f.detail, '$.identity'))
) || coalesce(',' || substr(json_extract(f.detail, '$.witnesses'), 2), ']')) AS cell
CROSS JOIN texts AS subject ON subject.text = json_extract(cell.value, '$.check_id')
CROSS JOIN texts AS identity ON identity.text = json_extract(cell.value, '$.identity');

-- Each stretch of runs in which a history had a finding, and the run that ended it. No step is materialized, so a
-- filter on the history, the verb or the verdict limits the work.
CREATE VIEW _finding_spans AS
WITH sightings AS (
    SELECT r.suite, r.environment, r.git_branch, r.verb, json_extract(e.detail, '$.verdict') AS verdict,
           e.subject, e.identity, e.id AS event, r.started_at AS started_ms, r.run_id
    FROM run_index AS r
    CROSS JOIN events AS e INDEXED BY events_other_than_probes
            ON e.kind = 'finding' AND e.kind <> 'probe' AND e.id BETWEEN r.run << 32 AND (r.run << 32) + r.events - 1
),
ordered AS (
    SELECT *, row_number() OVER finding AS position, first_value(event) OVER finding AS oldest_event,
           lead(event) OVER finding AS next_event
    FROM sightings
    WINDOW finding AS (PARTITION BY suite, environment, git_branch, verb, verdict, subject, identity
                       ORDER BY started_ms, run_id ROWS UNBOUNDED PRECEDING)
),
-- Only the runs between one sighting and the next are examined. The first that ends the finding closes the stretch.
last_sightings AS (
    SELECT s.*, ended.run AS ended_run
    FROM ordered AS s
    CROSS JOIN events AS f ON f.id = s.event
    LEFT JOIN run_index AS next ON next.run = s.next_event >> 32
    LEFT JOIN run_index AS ended ON ended.run = (
        SELECT n.run FROM run_index AS n INDEXED BY run_index_by_history
        CROSS JOIN _runs AS later ON later.run = n.run
        WHERE (n.suite, n.environment) = (s.suite, s.environment) AND n.git_branch IS s.git_branch
          AND n.started_at BETWEEN s.started_ms AND coalesce(next.started_at, 1 << 62)
          AND (n.started_at > s.started_ms OR n.run_id > s.run_id) AND n.verb = s.verb
          AND (next.run IS NULL OR n.started_at < next.started_at OR n.run_id < next.run_id)
          AND CASE
            WHEN later.partial AND NOT EXISTS (SELECT 1 FROM _answers WHERE run = +n.run AND subject = s.subject) THEN 0
            WHEN later.state <> 'finished' THEN 0
            ELSE 'unmeasured' <> (
                -- The words sort so that `removed` outweighs `unmeasured`, which outweighs `well measured`.
                SELECT min(CASE
                    WHEN a.id IS NULL THEN CASE
                        WHEN later.partial AND NOT EXISTS (SELECT 1 FROM _answers WHERE run = +n.run AND subject = c.subject)
                            THEN 'unmeasured'
                        -- An identity's own probe may be declared and not sent.
                        WHEN c.subject_name GLOB '* (*_probe)' AND EXISTS (
                            SELECT 1 FROM _records AS plan
                            CROSS JOIN documents AS d ON d.id = plan.document
                            CROSS JOIN json_each(d.json, '$.identities') AS member
                            CROSS JOIN json_each(member.value) AS probe
                            WHERE plan.run = n.run AND plan.kind = 'plan'
                              AND member.key || ' (' || probe.key || ')' = c.subject_name
                        ) THEN 'unmeasured'
                        ELSE 'removed' END
                    -- A leak to a fabricated credential is measured by the control that has the sender's shape.
                    WHEN c.identity <> s.identity AND c.is_own THEN iif((
                        SELECT sightings NOT NULL OR access <> 'unknown' AND scan_complete FROM events
                        WHERE id = coalesce(
                            (SELECT max(id) FROM events
                             WHERE id >> 32 = +n.run AND subject = c.subject AND stands_for = c.identity),
                            (SELECT max(control.id) FROM events AS control
                             CROSS JOIN texts AS imitated ON imitated.id = control.stands_for
                             WHERE control.id >> 32 = +n.run AND control.subject = c.subject AND (
                                 SELECT count(*) = 2 AND count(DISTINCT json_extract(member.value, '$.shape')) = 1
                                 FROM _records AS plan
                                 CROSS JOIN documents AS d ON d.id = plan.document
                                 CROSS JOIN json_each(d.json, '$.identities') AS member
                                 WHERE plan.run = n.run AND plan.kind = 'plan'
                                   AND member.key IN (imitated.text, c.identity_name)
                                   AND json_extract(member.value, '$.shape') NOT NULL))
                        )), 'well measured', 'unmeasured')
                    WHEN a.access = 'unknown' THEN 'unmeasured'
                    WHEN NOT a.scan_complete AND c.is_own AND json_extract(f.detail, '$.leak') THEN 'unmeasured'
                    WHEN EXISTS (
                        SELECT 1 FROM events AS status INDEXED BY events_by_cell
                        WHERE status.id >> 32 = +n.run AND status.subject IS NULL AND status.identity = c.identity
                          AND status.kind = 'identity' AND json_extract(status.detail, '$.liveness') = 'dead'
                    ) THEN 'unmeasured'
                    -- Another finding on the cell leaves open what this one was about.
                    WHEN EXISTS (
                        SELECT 1 FROM events AS other INDEXED BY events_by_cell
                        WHERE other.id >> 32 = +n.run AND other.subject = c.subject AND other.identity = c.identity
                          AND other.kind = 'finding'
                          AND (json_extract(other.detail, '$.verdict') = 'inconclusive'
                               OR json_extract(f.detail, '$.leak')
                                  AND json_extract(other.detail, '$.marker_state') = 'unverified'
                               OR json_extract(f.detail, '$.rule') = 'VERIDOR-FIELD-001' AND a.fields IS NULL
                                  AND instr(json_extract(other.detail, '$.declared'), ', without field '))
                    ) THEN 'unmeasured'
                    WHEN s.verdict <> 'vulnerable' OR NOT c.is_own THEN 'well measured'
                    -- The key is one value, because SQLite scans the whole list for a row of values that is not in it.
                    WHEN json_array(n.run, c.subject_name, c.identity_name) IN (
                        SELECT json_array(e.run, json_extract(cell.value, '$.check_id'), json_extract(cell.value, '$.identity'))
                        FROM _records AS e
                        CROSS JOIN json_each(e.detail, '$.unproven') AS cell
                        WHERE e.kind = 'conclusion'
                    ) THEN 'unmeasured'
                    -- The object may be gone if nobody is served and somebody must be. That identity has a finding,
                    -- whose `declared` starts with `served` or with statuses that are all 2xx.
                    WHEN NOT EXISTS (SELECT 1 FROM _answers WHERE run = +n.run AND subject = c.subject AND access = 'served')
                         AND EXISTS (
                             SELECT 1 FROM (
                                 SELECT json_extract(detail, '$.declared') || ',' AS declared
                                 FROM events INDEXED BY events_by_cell
                                 WHERE id >> 32 = +n.run AND subject = c.subject AND kind = 'finding'
                                 UNION ALL
                                 SELECT json_extract(f.detail, '$.declared') || ',' WHERE a.role IN ('assert', 'setup')
                             )
                             WHERE substr(declared, 1, instr(declared, ',')) GLOB '*served,'
                                OR substr(declared, 1, instr(declared, ',')) GLOB '2*[0-9],'
                                   AND substr(declared, 1, instr(declared, ',')) NOT GLOB '* [^2o]*'
                         ) THEN 'unmeasured'
                    ELSE 'well measured' END)
                FROM _finding_cells AS c
                LEFT JOIN events AS a ON a.id = (
                    SELECT max(id) FROM _answers WHERE run = +n.run AND subject = c.subject AND identity = c.identity
                )
                WHERE c.finding = s.event
            ) END
        ORDER BY n.started_at, n.run_id LIMIT 1
    )
    WHERE ended.run NOT NULL OR s.next_event IS NULL
)
SELECT suite, environment, git_branch, verb, verdict, subject, identity,
       coalesce(lag(next_event) OVER finding, oldest_event) AS first_event, event AS last_event,
       position - lag(position, 1, 0) OVER finding AS runs, ended_run
FROM last_sightings
WINDOW finding AS (PARTITION BY suite, environment, git_branch, verb, verdict, subject, identity ORDER BY position);

-- Adds how each stretch ended. Declarations are read only where its two runs declare different things, and each of
-- them once. SQLite expands a step wherever it is named, so `spans` is named as seldom as possible.
CREATE VIEW finding_periods AS
WITH spans AS MATERIALIZED (
    SELECT *, (SELECT document FROM _records WHERE kind = 'plan' AND run = last_event >> 32) AS old_document,
           (SELECT document FROM _records WHERE kind = 'plan' AND run = ended_run) AS new_document
    FROM _finding_spans
    WHERE verb = 'run' AND verdict <> 'inconclusive'
),
-- Each of those declarations with one list of its checks, its steps and its identities' own probes.
suites AS MATERIALIZED (
    SELECT id AS document, json_extract(json, '$.target') AS target, json_extract(json, '$.identities') AS identities,
           (SELECT json_group_array(json(item)) FROM (
                SELECT value AS item FROM json_each(d.json, '$.checks')
                UNION ALL
                SELECT json_extract(step.value, '$.check')
                FROM json_each(d.json, '$.sequences') AS sequence
                CROSS JOIN json_each(sequence.value) AS part ON part.key IN ('steps', 'teardown')
                CROSS JOIN json_each(part.value) AS step
                UNION ALL
                SELECT json_object('id', member.key || ' (' || probe.key || ')', 'request', json(probe.value))
                FROM json_each(d.json, '$.identities') AS member
                CROSS JOIN json_each(member.value) AS probe ON probe.key IN ('liveness_probe', 'marker_probe')
           )) AS checks
    FROM documents AS d
    WHERE id IN (SELECT value FROM spans CROSS JOIN json_each(json_array(old_document, new_document))
                 WHERE old_document <> new_document)
),
requests AS (
    SELECT s.document, json_extract(item.value, '$.id') AS subject_name, s.identities,
           json_extract(item.value, '$.expect') AS expect,
           json_array(
               json_extract(item.value, '$.request'),
               json(coalesce(json_extract(item.value, '$.request.denied_when'), json_extract(s.target, '$.denied_when'), '[]')),
               json(coalesce(json_extract(item.value, '$.request.served_when'), json_extract(s.target, '$.served_when'), '[]'))
           ) AS request
    FROM suites AS s
    CROSS JOIN json_each(s.checks) AS item
),
-- Each cell of an ended stretch, as the run with the finding declared it and as the run that ended it did. A window
-- pairs the cells with `requests`, because SQLite does not reliably index a join between two steps.
sides AS (
    SELECT *, max(identities) OVER declared AS its_identities, max(expect) OVER declared AS its_expect,
           max(request) OVER declared AS its_request
    FROM (
        SELECT side.value AS document, c.subject_name, NULL AS identities, NULL AS expect, NULL AS request,
               side.key AS is_new, s.first_event, s.last_event, s.runs, s.ended_run, c.subject, c.identity,
               c.identity_name, c.is_own, c.is_own AND c.identity <> s.identity AS is_fabricated
        FROM spans AS s
        CROSS JOIN _finding_cells AS c ON c.finding = s.last_event
        CROSS JOIN json_each(iif(s.old_document = s.new_document, '[null]', json_array(s.old_document, s.new_document))) AS side
        WHERE s.ended_run NOT NULL
        UNION ALL
        SELECT *, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL FROM requests
    )
    WINDOW declared AS (PARTITION BY document, subject_name)
),
pairs AS (
    SELECT first_event, last_event, runs, ended_run, subject, identity, is_own, is_fabricated,
           max(sent) FILTER (WHERE NOT is_new) AS old_sent, max(sent) FILTER (WHERE is_new) AS new_sent,
           max(expected) FILTER (WHERE NOT is_new) AS old, max(expected) FILTER (WHERE is_new) AS new,
           max(its_identities) FILTER (WHERE NOT is_new) AS old_identities,
           max(its_identities) FILTER (WHERE is_new) AS new_identities
    FROM (
        SELECT *, (SELECT json_remove(value, '$.at') FROM json_each(its_expect) WHERE key = identity_name) AS expected,
               json_array(json(its_request), json((
                   SELECT json_extract(value, '$.headers', '$.query', '$.basic', '$.login', '$.client_cert', '$.origin', '$.values')
                   FROM json_each(its_identities) WHERE key = identity_name AND NOT is_fabricated
               ))) AS sent
        FROM sides
        WHERE last_event NOT NULL
    )
    GROUP BY last_event, subject, identity
),
periods AS (
    SELECT first_event, last_event, runs, ended_run, 'open' AS outcome FROM spans WHERE ended_run IS NULL
    UNION ALL
    SELECT p.first_event, p.last_event, p.runs, p.ended_run, CASE WHEN max(a.id IS NULL) THEN 'removed' WHEN max(CASE
        -- A leaked marker that still arrives, and is no longer a finding, was granted since.
        WHEN p.is_own AND json_extract(f.detail, '$.leak') AND EXISTS (
            SELECT 1 FROM events AS probe INDEXED BY events_by_cell
            CROSS JOIN texts AS list ON list.id = probe.sightings
            CROSS JOIN json_each(list.text) AS sighting
            WHERE probe.id >> 32 = +p.ended_run AND probe.subject = f.subject AND probe.identity = f.identity
              AND (p.is_fabricated
                   OR json_extract(sighting.value, '$.marker') IN (SELECT value FROM json_each(f.detail, '$.exposed')))
        ) THEN 1
        -- The request or the credentials were edited. The order of keys does not count.
        WHEN p.old_sent <> p.new_sent AND EXISTS (
            SELECT 1 FROM (SELECT fullkey, type, atom FROM json_tree(p.old_sent)
                           UNION ALL SELECT fullkey, type, atom FROM json_tree(p.new_sent))
            GROUP BY fullkey, type, atom HAVING count(*) = 1
        ) THEN 1
        WHEN p.is_fabricated OR p.old IS NULL THEN 0
        -- A marker that the expectation names is defined differently.
        WHEN p.old_identities <> p.new_identities AND EXISTS (
            SELECT 1 FROM json_each(json_array(json(p.old_identities), json(p.new_identities))) AS side
            CROSS JOIN json_each(side.value) AS member
            CROSS JOIN json_each(member.value, '$.markers') AS marker
            WHERE json_extract(marker.value, '$.name') IN (
                SELECT value FROM json_each(p.old, '$.contains_marker')
                UNION ALL SELECT value FROM json_each(p.old, '$.excludes_marker'))
            GROUP BY marker.value HAVING count(*) = 1
        ) THEN 1
        WHEN p.old = p.new THEN 0
        -- An assertion about a marker or a field was dropped.
        WHEN EXISTS (
            SELECT part.key, iif(part.type = 'object', item.key, NULL), item.type, item.value
            FROM json_each(p.old) AS part
            CROSS JOIN json_each(part.value) AS item
            WHERE part.key IN ('contains_marker', 'excludes_marker', 'contains_fields', 'excludes_fields')
            EXCEPT
            SELECT part.key, iif(part.type = 'object', item.key, NULL), item.type, item.value
            FROM json_each(p.new) AS part
            CROSS JOIN json_each(part.value) AS item
            WHERE part.type IN ('array', 'object')
        ) THEN 1
        -- The old expectation rejects the actual answer, and also some answer that the new one accepts.
        ELSE (
            SELECT max(is_actual) AND (NOT min(is_actual) OR json_type(p.new, '$.status') IS NULL AND (
                       json_type(p.old, '$.status') NOT NULL
                       OR json_extract(p.old, '$.access') IS NOT json_extract(p.new, '$.access')))
            FROM (
                SELECT 1 AS is_actual, a.status AS status, a.access AS access
                UNION ALL
                SELECT 0, value, coalesce(json_extract(p.new, '$.access'),
                                          CASE WHEN value BETWEEN 200 AND 299 THEN 'served'
                                               WHEN value IN (401, 403, 404, 405, 410) THEN 'refused' ELSE 'other' END)
                FROM json_each(p.new, '$.status')
            )
            WHERE NOT coalesce(access = json_extract(p.old, '$.access'), (access = 'served') = (status BETWEEN 200 AND 299))
               OR json_type(p.old, '$.status') NOT NULL AND status NOT IN (SELECT value FROM json_each(p.old, '$.status'))
        ) END) THEN 'redeclared' ELSE 'resolved' END
    FROM pairs AS p
    CROSS JOIN events AS f ON f.id = p.last_event
    LEFT JOIN events AS a ON a.id = (
        SELECT max(id) FROM _answers WHERE run = +p.ended_run AND subject = p.subject AND identity = p.identity
    )
    GROUP BY p.last_event
)
SELECT last.suite, last.environment, last.git_branch, CAST(json_extract(f.detail, '$.id') AS TEXT) AS finding_id,
       subject.text AS subject, identity.text AS identity,
       CAST(json_extract(f.detail, '$.rule') AS TEXT) AS rule, CAST(json_extract(f.detail, '$.verdict') AS TEXT) AS verdict,
       CAST(json_extract(f.detail, '$.evidence_grade') AS TEXT) AS evidence_grade,
       CAST(json_extract(f.detail, '$.waived') AS INTEGER) AS waived,
       first.run_id AS first_run, first.git_commit AS first_commit, first.started_at AS first_seen_at,
       last.run_id AS last_run, last.started_at AS last_seen_at, p.runs,
       ended.run_id AS ended_run, ended.git_commit AS ended_commit, ended.started_at AS ended_at,
       CAST(p.outcome AS TEXT) AS outcome
FROM periods AS p
CROSS JOIN events AS f ON f.id = p.last_event
CROSS JOIN _index AS first ON first.run = p.first_event >> 32
CROSS JOIN _index AS last ON last.run = p.last_event >> 32
LEFT JOIN _index AS ended ON ended.run = p.ended_run
LEFT JOIN texts AS subject ON subject.id = f.subject
LEFT JOIN texts AS identity ON identity.id = f.identity;
