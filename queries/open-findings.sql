-- The findings that are open, with their age
-- A finding stays open until a run of its history measures its cell without it, so an outage closes nothing.
-- :suite        only this suite
-- :environment  only this environment
-- :branch       only this branch
SELECT subject, identity, verdict, evidence_grade, waived,
       round(julianday('now') - julianday(first_seen_at), 1) AS age_days,
       first_commit, first_run, last_seen_at, finding_id, suite, environment, git_branch
FROM finding_periods
WHERE outcome = 'open'
  AND (:suite IS NULL OR suite = :suite) AND (:environment IS NULL OR environment = :environment)
  AND (:branch IS NULL OR git_branch = :branch)
ORDER BY first_seen_at, subject, identity;
