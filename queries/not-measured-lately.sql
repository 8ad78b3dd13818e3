-- The cells that are planned, and that no recent run measured
-- A cell is planned if the newest whole, finished run or map has it. A skipped route is left out.
-- :days         what counts as recent (default: 7)
-- :suite        only this suite
-- :environment  only this environment
-- :branch       only this branch
WITH newest AS MATERIALIZED (
    SELECT run_id, suite, environment, git_branch, max(started_at) AS since
    FROM runs
    WHERE state = 'finished' AND NOT partial
      AND (:suite IS NULL OR suite = :suite) AND (:environment IS NULL OR environment = :environment)
      AND (:branch IS NULL OR git_branch = :branch)
    GROUP BY suite, environment, git_branch, verb
),
-- That run and any partial ones after it answer for most cells, so that older runs are read only for the rest.
recent AS MATERIALIZED (
    SELECT suite, environment, git_branch, subject, identity, max(started_at) FILTER (WHERE measured) AS measured_at,
           max(run_id IN (SELECT run_id FROM newest) AND reason IS NOT 'skipped') AS is_planned,
           max(CASE WHEN NOT measured THEN coalesce(reason, 'identity_dead') END) AS reason
    FROM matrix
    WHERE run_id IN (
        SELECT runs.run_id FROM newest JOIN runs USING (suite, environment)
        WHERE runs.git_branch IS newest.git_branch AND started_at >= since
    )
    GROUP BY suite, environment, git_branch, subject, identity
),
planned AS MATERIALIZED (
    SELECT *, coalesce(measured_at, (
        SELECT max(started_at) FROM matrix
        WHERE (suite, environment, subject, identity) = (recent.suite, recent.environment, recent.subject, recent.identity)
          AND git_branch IS recent.git_branch AND measured
    )) AS last_measured_at
    FROM recent
    WHERE is_planned
)
SELECT subject, identity, last_measured_at, round(julianday('now') - julianday(last_measured_at), 1) AS days,
       reason, suite, environment, git_branch
FROM planned
WHERE last_measured_at IS NULL OR julianday('now') - julianday(last_measured_at) > coalesce(:days, 7)
ORDER BY last_measured_at, subject, identity;
