-- The waivers that are about to expire, or have
-- The waivers are those of each history's newest whole run. A waiver holds through its last day, when days_left is 0.
-- :days         how far to look ahead (default: 30)
-- :suite        only this suite
-- :environment  only this environment
-- :branch       only this branch
WITH newest AS (
    SELECT run_id, suite, environment, git_branch, max(started_at)
    FROM runs
    WHERE verb = 'run' AND state = 'finished' AND NOT partial
      AND (:suite IS NULL OR suite = :suite) AND (:environment IS NULL OR environment = :environment)
      AND (:branch IS NULL OR git_branch = :branch)
    GROUP BY suite, environment, git_branch
)
SELECT subject, identity, verdict, expires, CAST(julianday(expires) - julianday(date('now')) AS INTEGER) AS days_left,
       state, reason, suite, environment, git_branch
FROM newest
JOIN waivers USING (run_id)
WHERE days_left <= coalesce(:days, 30)
ORDER BY expires, subject, identity;
