-- How one run ended, and whether it is only one pass of a tier 2 mutation.
SELECT r.exit_code,
       (SELECT count(*) FROM findings WHERE run_id = r.run_id AND verdict <> 'inconclusive'),
       (SELECT count(*) FROM findings WHERE run_id = r.run_id AND verdict = 'inconclusive'),
       EXISTS (SELECT 1 FROM _records WHERE run = :run AND kind = 'conclusion'
               AND (json_array_length(detail, '$.unproven') > 0 OR NOT json_extract(detail, '$.liveness_checked')
                    OR (r.verb = 'mutate' AND json_extract(detail, '$.operators_left_out') IS NOT '[]'))),
       (SELECT json_extract(detail, '$.flags.observation') IS NOT NULL FROM events WHERE id = r.run << 32)
FROM _runs AS r
WHERE r.run = :run;
