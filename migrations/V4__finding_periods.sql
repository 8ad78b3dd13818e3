-- These views decide when and how a finding ends, from the runs in the order of time, so that the answer
-- does not depend on which ledger recorded each run. src/judge/diff.rs applies the same rules to two runs, and
-- tests/integration/findings_model.rs holds the two together.
--
-- SQLite expands a view or a step wherever it is named, and rejects a statement that grows past 1,000 tables. A query
-- must be able to name `finding_periods` ten times, so each step is named once, and some lookups go to the tables
-- although a view would be shorter.
DROP VIEW finding_periods;
DROP VIEW _expectations;

-- The attempts that can be a cell's answer. Controls, later pages and repeated proofs are left out.
CREATE VIEW _answers AS
SELECT id >> 32 AS run, *
FROM events INDEXED BY events_by_cell
WHERE role IN ('check', 'assert', 'setup', 'teardown', 'proof') AND stands_for IS NULL
  AND (role <> 'proof' OR occasion IS NULL);

-- The declaration of each run.
CREATE VIEW _plans AS
SELECT plan.id >> 32 AS run, d.json
FROM events AS plan INDEXED BY events_by_cell
CROSS JOIN documents AS d ON d.id = plan.document
WHERE plan.subject IS NULL AND plan.identity IS NULL AND plan.kind = 'plan';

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
-- filter on the history limits the work.
CREATE VIEW _finding_spans AS
WITH listed AS (
    SELECT r.*, group_concat(json_extract(e.detail, '$.id')) AS findings
    FROM run_index AS r INDEXED BY run_index_by_history
    LEFT JOIN events AS e INDEXED BY events_other_than_probes
           ON e.kind = 'finding' AND e.kind <> 'probe' AND e.id BETWEEN r.run << 32 AND (r.run << 32) + r.events - 1
    GROUP BY r.suite, r.environment, r.git_branch, r.started_at, r.run_id
),
numbered AS (
    SELECT suite, environment, git_branch, verb, run, run_id, started_at, events,
           row_number() OVER history AS position, first_value(run) OVER history AS oldest_run,
           lead(run) OVER history AS next_run, findings IS lead(findings, 1, '') OVER history AS is_repeated
    FROM listed
    WINDOW history AS (PARTITION BY suite, environment, git_branch, verb ORDER BY started_at, run_id ROWS UNBOUNDED PRECEDING)
),
-- Nothing ends within a streak of runs that have the same findings, so its last run stands for all of them.
streaks AS (
    SELECT *, coalesce(lag(next_run) OVER history, oldest_run) AS first_run,
           position - lag(position, 1, 0) OVER history AS runs
    FROM numbered
    WHERE NOT is_repeated
    WINDOW history AS (PARTITION BY suite, environment, git_branch, verb ORDER BY position)
),
sightings AS (
    SELECT r.suite, r.environment, r.git_branch, r.verb, json_extract(e.detail, '$.verdict') AS verdict,
           e.subject, e.identity, e.id AS event, r.started_at AS started_ms, r.run_id, r.first_run, r.runs
    FROM streaks AS r
    CROSS JOIN events AS e INDEXED BY events_other_than_probes
            ON e.kind = 'finding' AND e.kind <> 'probe' AND e.id BETWEEN r.run << 32 AND (r.run << 32) + r.events - 1
),
ordered AS (
    SELECT *, sum(runs) OVER finding AS runs_so_far, first_value(first_run) OVER finding AS oldest_run,
           lead(first_run) OVER finding AS next_run
    FROM sightings
    WINDOW finding AS (PARTITION BY suite, environment, git_branch, verb, verdict, subject, identity
                       ORDER BY started_ms, run_id ROWS UNBOUNDED PRECEDING)
),
-- Only the runs between one sighting and the next are examined. The first that ends the finding closes the stretch.
last_sightings AS (
    SELECT s.*, ended.run AS ended_run
    FROM ordered AS s
    CROSS JOIN events AS f ON f.id = s.event
    LEFT JOIN run_index AS next ON next.run = s.next_run
    LEFT JOIN run_index AS ended ON ended.run = (
        SELECT n.run FROM run_index AS n INDEXED BY run_index_by_history
        CROSS JOIN events AS start ON start.id = n.run << 32
        CROSS JOIN events AS seal ON seal.id = (n.run << 32) + n.events - 1 AND seal.kind = 'seal'
        WHERE (n.suite, n.environment) = (s.suite, s.environment) AND n.git_branch IS s.git_branch
          AND n.started_at BETWEEN s.started_ms AND coalesce(next.started_at, 1 << 62)
          AND (n.started_at > s.started_ms OR n.run_id > s.run_id) AND n.verb = s.verb
          AND (next.run IS NULL OR n.started_at < next.started_at OR n.run_id < next.run_id)
          AND CASE
            WHEN json_extract(start.detail, '$.partial')
                 AND NOT EXISTS (SELECT 1 FROM events WHERE id >> 32 = +n.run AND subject = s.subject) THEN 0
            WHEN json_extract(seal.detail, '$.state') IS NOT 'finished' THEN 0
            ELSE 'unmeasured' <> (
                -- The words sort so that `removed` outweighs `unmeasured`, which outweighs `well measured`.
                SELECT min(CASE
                    WHEN a.id IS NULL THEN CASE
                        WHEN json_extract(start.detail, '$.partial')
                             AND NOT EXISTS (SELECT 1 FROM events WHERE id >> 32 = +n.run AND subject = c.subject)
                            THEN 'unmeasured'
                        -- An identity's own probe may be declared and not sent.
                        WHEN c.subject_name GLOB '* (*_probe)' AND EXISTS (
                            SELECT 1 FROM _plans AS plan
                            CROSS JOIN json_each(plan.json, '$.identities') AS member
                            WHERE plan.run = +n.run AND c.subject_name IN (
                                iif(json_type(member.value, '$.liveness_probe') IS NULL, NULL, member.key || ' (liveness_probe)'),
                                iif(json_type(member.value, '$.marker_probe') IS NULL, NULL, member.key || ' (marker_probe)'))
                        ) THEN 'unmeasured'
                        ELSE 'removed' END
                    -- The absence of a leaked marker means nothing if the run lost it or saw it nowhere. That does not
                    -- hold for a marker that was deleted or redefined, which no later run can show.
                    WHEN c.is_own AND EXISTS (
                        SELECT 1 FROM json_each(f.detail, '$.exposed') AS marker
                        WHERE CASE WHEN marker.value NOT GLOB '/*' AND (EXISTS (
                            SELECT 1 FROM events AS status INDEXED BY events_by_cell
                            WHERE status.id >> 32 = +n.run AND status.subject IS NULL AND status.kind = 'identity'
                              AND instr(json_extract(status.detail, '$.lost_markers'), json_quote(marker.value))
                        ) OR NOT EXISTS (
                            SELECT 1 FROM events AS probe NOT INDEXED
                            CROSS JOIN texts AS list ON list.id = probe.sightings
                            WHERE probe.id BETWEEN n.run << 32 AND seal.id AND probe.role NOT IN ('wait', 'login', 'page')
                              AND instr(list.text, '"marker":' || json_quote(marker.value))
                        )) THEN (
                            SELECT count(*) = 2 AND count(DISTINCT defined.value) = 1
                            FROM _plans AS plan
                            CROSS JOIN json_tree(json_extract(plan.json, '$.identities')) AS defined
                            WHERE plan.run IN (+n.run, s.event >> 32) AND defined.path GLOB '$.*.markers'
                              AND json_extract(defined.value, '$.name') = marker.value
                        ) END
                    ) THEN 'unmeasured'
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
                                 FROM _plans AS plan
                                 CROSS JOIN json_each(plan.json, '$.identities') AS member
                                 WHERE plan.run = +n.run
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
                    -- Another finding on the cell leaves open what this one was about. So does a witness that is
                    -- still denied, although the run does not blame the write.
                    WHEN EXISTS (
                        SELECT 1 FROM events AS other INDEXED BY events_by_cell
                        WHERE other.id >> 32 = +n.run AND other.subject = c.subject AND other.identity = c.identity
                          AND other.kind = 'finding'
                          AND (json_extract(other.detail, '$.verdict') = 'inconclusive'
                               OR NOT c.is_own AND json_extract(other.detail, '$.verdict') = 'unexpected_denial'
                               OR json_extract(f.detail, '$.leak')
                                  AND json_extract(other.detail, '$.marker_state') = 'unverified'
                               OR json_extract(f.detail, '$.rule') = 'VERIDOR-FIELD-001' AND a.fields IS NULL
                                  AND instr(json_extract(other.detail, '$.declared'), ', without field '))
                    ) THEN 'unmeasured'
                    WHEN s.verdict <> 'vulnerable' OR NOT c.is_own THEN 'well measured'
                    -- The key is one value, because SQLite scans the whole list for a row of values that is not in it.
                    WHEN json_array(n.run, c.subject_name, c.identity_name) IN (
                        SELECT json_array(e.id >> 32, json_extract(cell.value, '$.check_id'), json_extract(cell.value, '$.identity'))
                        FROM events AS e INDEXED BY events_other_than_probes
                        CROSS JOIN json_each(e.detail, '$.unproven') AS cell
                        WHERE e.kind = 'conclusion' AND e.kind <> 'probe'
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
    WHERE ended.run NOT NULL OR s.next_run IS NULL
)
SELECT suite, environment, git_branch, verb, verdict, subject, identity,
       coalesce(lag(next_run) OVER finding, oldest_run) AS first_run, event AS last_event,
       runs_so_far - lag(runs_so_far, 1, 0) OVER finding AS runs, ended_run
FROM last_sightings
WINDOW finding AS (PARTITION BY suite, environment, git_branch, verb, verdict, subject, identity ORDER BY runs_so_far);

-- Adds how each stretch ended. Declarations are read only where its two runs declare different things, and each of
-- them once.
CREATE VIEW finding_periods AS
WITH spans AS MATERIALIZED (
    SELECT first_run, last_event, runs, ended_run, identity,
           (SELECT document FROM events INDEXED BY events_by_cell
            WHERE id >> 32 = last_event >> 32 AND subject IS NULL AND identity IS NULL AND kind = 'plan') AS old_document,
           (SELECT document FROM events INDEXED BY events_by_cell
            WHERE id >> 32 = +ended_run AND subject IS NULL AND identity IS NULL AND kind = 'plan') AS new_document
    FROM _finding_spans
    WHERE verb = 'run' AND verdict <> 'inconclusive'
),
-- Each cell of a stretch, once for the run with the finding and once for the run that ended it.
sides AS (
    SELECT s.first_run, s.last_event, s.runs, s.ended_run, c.*, c.is_own AND c.identity <> s.identity AS is_fabricated,
           side.key AS is_new, side.value AS document, row_number() OVER (PARTITION BY side.value) = 1 AS reads_document
    FROM spans AS s
    CROSS JOIN _finding_cells AS c ON c.finding = s.last_event
    CROSS JOIN json_each(iif(s.old_document <> s.new_document, json_array(s.old_document, s.new_document), '[null]')) AS side
),
-- One cell of each declaration brings in a row for each check, step and identity's own probe, and a window hands these
-- to the cells of the same name. SQLite does not reliably index a join between two steps.
declared AS (
    SELECT s.*, item.value IS NULL AS is_cell,
           max(item.value) OVER (PARTITION BY s.document, coalesce(json_extract(item.value, '$.id'), s.subject_name)) AS item,
           max(iif(item.value IS NULL, json_extract(d.json, '$.target'), NULL)) OVER (PARTITION BY s.document) AS target,
           max(iif(item.value IS NULL, json_extract(d.json, '$.identities'), NULL)) OVER (PARTITION BY s.document) AS identities
    FROM sides AS s
    LEFT JOIN documents AS d ON d.id = iif(s.reads_document, s.document, NULL)
    CROSS JOIN json_each(iif(d.id IS NULL, '[null]', (
        SELECT json_group_array(json(item)) FROM (
            SELECT NULL AS item
            UNION ALL
            SELECT value FROM json_each(d.json, '$.checks')
            UNION ALL
            SELECT json_extract(step.value, '$.check')
            FROM json_each(d.json, '$.sequences') AS sequence
            CROSS JOIN json_each(sequence.value) AS part ON part.key IN ('steps', 'teardown')
            CROSS JOIN json_each(part.value) AS step
            UNION ALL
            SELECT json_object('id', member.key || ' (' || probe.key || ')', 'request', json(probe.value))
            FROM json_each(d.json, '$.identities') AS member
            CROSS JOIN json_each(member.value) AS probe ON probe.key IN ('liveness_probe', 'marker_probe')
        )
    ))) AS item
),
pairs AS (
    SELECT first_run, last_event, runs, ended_run, subject, identity, subject_name, identity_name, is_own, is_fabricated,
           max(sent) FILTER (WHERE NOT is_new) AS old_sent, max(sent) FILTER (WHERE is_new) AS new_sent,
           max(expected) FILTER (WHERE NOT is_new) AS old, max(expected) FILTER (WHERE is_new) AS new,
           max(witness) FILTER (WHERE NOT is_new) AS old_witness, max(witness) FILTER (WHERE is_new) AS new_witness,
           max(identities) FILTER (WHERE NOT is_new) AS old_identities, max(identities) FILTER (WHERE is_new) AS new_identities
    FROM (
        SELECT *, json_extract(item, '$.witness') AS witness,
               (SELECT json_remove(value, '$.at') FROM json_each(item, '$.expect') WHERE key = identity_name) AS expected,
               json_array(
                   json_extract(item, '$.request'),
                   json(coalesce(json_extract(item, '$.request.denied_when'), json_extract(target, '$.denied_when'), '[]')),
                   json(coalesce(json_extract(item, '$.request.served_when'), json_extract(target, '$.served_when'), '[]')),
                   json((SELECT json_extract(value, '$.headers', '$.query', '$.basic', '$.login', '$.client_cert', '$.origin', '$.values')
                         FROM json_each(identities) WHERE key = identity_name AND NOT is_fabricated))
               ) AS sent
        FROM declared
        WHERE is_cell
    )
    GROUP BY last_event, subject, identity
),
periods AS (
    SELECT p.first_run, p.last_event, p.runs, p.ended_run, f.detail,
           CASE WHEN p.ended_run IS NULL THEN 'open' WHEN max(a.id IS NULL) THEN 'removed'
           -- A step that showed an effect now comes before the write.
           WHEN min(a.id) < max(a.id) FILTER (WHERE p.is_own AND a.role <> 'check') THEN 'redeclared'
           WHEN max(CASE
        WHEN a.id IS NULL THEN 0
        -- A leaked marker that still arrives, and is no longer a finding, was granted since.
        WHEN p.is_own AND json_extract(f.detail, '$.leak') AND EXISTS (
            SELECT 1 FROM events AS probe INDEXED BY events_by_cell
            CROSS JOIN texts AS list ON list.id = probe.sightings
            LEFT JOIN json_each(f.detail, '$.exposed') AS marker
            WHERE probe.id >> 32 = +p.ended_run AND probe.subject = f.subject AND probe.identity = f.identity
              AND (p.is_fabricated OR instr(list.text, '"marker":' || json_quote(marker.value)))
        ) THEN 1
        -- The write that took effect has another witness, or the same reader no longer looks after this sender.
        WHEN p.old_witness NOT NULL AND json_type(f.detail, '$.witnesses') NOT NULL AND (
            p.old_witness IS NOT p.new_witness OR NOT EXISTS (
                SELECT 1 FROM texts AS after
                CROSS JOIN events AS read INDEXED BY events_by_cell ON read.id >> 32 = +p.ended_run AND read.subject = after.id
                CROSS JOIN texts AS reader ON reader.id = read.identity
                WHERE after.text = p.subject_name || ' (after ' || p.identity_name || ')'
                  AND reader.text = json_extract(f.detail, '$.witnesses[0].identity'))
        ) THEN 1
        -- The request or the credentials were edited. The order of keys does not count.
        WHEN p.old_sent <> p.new_sent AND EXISTS (
            SELECT 1 FROM (SELECT fullkey, type, atom FROM json_tree(p.old_sent)
                           UNION ALL SELECT fullkey, type, atom FROM json_tree(p.new_sent))
            GROUP BY fullkey, type, atom HAVING count(*) = 1
        ) THEN 1
        -- A marker that leaked, or that the expectation names, was deleted or is defined differently.
        WHEN p.old_identities <> p.new_identities AND EXISTS (
            SELECT 1 FROM json_tree(json_array(json(p.old_identities), json(p.new_identities))) AS marker
            WHERE marker.path GLOB '$[[]?].*.markers' AND instr(
                json_array(json_extract(f.detail, '$.exposed'),
                           json(iif(p.is_fabricated, NULL, json_extract(p.old, '$.contains_marker', '$.excludes_marker')))),
                json_quote(json_extract(marker.value, '$.name')))
            GROUP BY marker.value HAVING count(*) = 1
        ) THEN 1
        WHEN p.is_fabricated OR p.old IS NULL OR p.old = p.new THEN 0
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
        ) END) THEN 'redeclared' ELSE 'resolved' END AS outcome
    FROM pairs AS p
    CROSS JOIN events AS f ON f.id = p.last_event
    LEFT JOIN events AS a ON a.id = (
        SELECT max(id) FROM _answers WHERE run = +p.ended_run AND subject = p.subject AND identity = p.identity
    )
    GROUP BY p.last_event
),
-- The rows are kept, so that a subquery that reads the view for each row of another table computes it only once.
result AS MATERIALIZED (
    SELECT last.suite, last.environment, last.git_branch, CAST(json_extract(p.detail, '$.id') AS TEXT) AS finding_id,
           CAST(json_extract(p.detail, '$.check_id') AS TEXT) AS subject,
           CAST(json_extract(p.detail, '$.identity') AS TEXT) AS identity,
           CAST(json_extract(p.detail, '$.rule') AS TEXT) AS rule, CAST(json_extract(p.detail, '$.verdict') AS TEXT) AS verdict,
           CAST(json_extract(p.detail, '$.evidence_grade') AS TEXT) AS evidence_grade,
           CAST(json_extract(p.detail, '$.waived') AS INTEGER) AS waived,
           first.run_id AS first_run, first.git_commit AS first_commit,
           CAST(strftime('%Y-%m-%dT%H:%M:%fZ', first.started_at / 1000.0, 'unixepoch') AS TEXT) AS first_seen_at,
           last.run_id AS last_run,
           CAST(strftime('%Y-%m-%dT%H:%M:%fZ', last.started_at / 1000.0, 'unixepoch') AS TEXT) AS last_seen_at, p.runs,
           ended.run_id AS ended_run, ended.git_commit AS ended_commit,
           CAST(strftime('%Y-%m-%dT%H:%M:%fZ', ended.started_at / 1000.0, 'unixepoch') AS TEXT) AS ended_at,
           CAST(p.outcome AS TEXT) AS outcome
    FROM periods AS p
    CROSS JOIN run_index AS first ON first.run = p.first_run
    CROSS JOIN run_index AS last ON last.run = p.last_event >> 32
    LEFT JOIN run_index AS ended ON ended.run = p.ended_run
)
SELECT * FROM result;
