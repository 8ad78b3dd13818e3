-- The earliest other report that reproduced at a commit with the same claim and inputs, or with the same top frames.
-- A report that the policy excluded does not hide a report with another claim, which may be in scope.
SELECT run_id, claim_sha256 IS :claim
FROM triages
WHERE git_commit = :commit
  AND report_sha256 <> :report
  AND ((claim_sha256 = :claim AND verdict IN ('REPRODUCED', 'OUT_OF_SCOPE'))
    OR (frames_sha256 = :frames AND verdict = 'REPRODUCED'))
ORDER BY triaged_at, run_id
LIMIT 1;
