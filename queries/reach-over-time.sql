-- How many checks and routes served each identity, day by day
-- The counts come from each day's last whole run. `served` is a lower bound wherever `unmeasured` is not 0.
-- :since        the start (default: 30 days ago)
-- :until        the end
-- :suite        only this suite
-- :environment  only this environment
-- :branch       only this branch
WITH daily AS MATERIALIZED (
    SELECT run_id, max(started_at)
    FROM runs
    WHERE state = 'finished' AND NOT partial
      AND started_at > coalesce(:since, strftime('%Y-%m-%dT%H:%M:%fZ', 'now', '-30 days'))
      AND (:until IS NULL OR started_at <= :until)
      AND (:suite IS NULL OR suite = :suite) AND (:environment IS NULL OR environment = :environment)
      AND (:branch IS NULL OR git_branch = :branch)
    GROUP BY suite, environment, git_branch, verb, date(started_at)
)
SELECT date(started_at) AS day, identity,
       sum(measured AND access = 'served') AS served, sum(measured AND access <> 'served') AS withheld,
       sum(NOT measured AND reason IS NOT 'skipped') AS unmeasured,
       git_commit, run_id, verb, suite, environment, git_branch
FROM matrix
WHERE run_id IN (SELECT run_id FROM daily)
GROUP BY run_id, identity
ORDER BY suite, environment, git_branch, verb, identity, day;
