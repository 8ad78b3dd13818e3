-- For each finding that was open in one history just before a run: its id, the run in which it began, and the date
-- that this run recorded for it if that date names a run outside the history, such as a baseline.
SELECT json_extract(f.detail, '$.id'), first.run_id, first.started_at, first.git_commit,
       CASE WHEN NOT EXISTS (
           SELECT 1 FROM run_index AS named
           WHERE named.run_id = json_extract(f.detail, '$.first_seen.run_id')
             AND (named.suite, named.environment) = (s.suite, s.environment) AND named.git_branch IS s.git_branch
       ) THEN json_extract(f.detail, '$.first_seen') END
FROM _finding_spans AS s
CROSS JOIN events AS f INDEXED BY events_by_cell
        ON f.id >> 32 = +s.first_run AND f.subject = s.subject AND f.identity = s.identity AND f.kind = 'finding'
       AND json_extract(f.detail, '$.verdict') = s.verdict
CROSS JOIN _index AS first ON first.run = s.first_run
LEFT JOIN _index AS ended ON ended.run = s.ended_run
WHERE s.suite = :suite AND s.environment = :environment AND s.git_branch IS :branch AND s.verb = :verb
  AND (:with_inconclusive OR s.verdict <> 'inconclusive')
  AND (first.started_ms, first.run_id) < (:ms, :run_id)
  AND (ended.run IS NULL OR (ended.started_ms, ended.run_id) > (:ms, :run_id));
