-- Access that opened, and for how long
-- `hours` is from the run that found it open to the run that found it closed, or else to now. `hours_at_most` counts
-- from the run before, since it may have opened just after that. Access that was open from the first run and has
-- closed has neither figure. Access that was always open is not listed here, but in open-findings.
-- An answer that leaves the cell's finding open closes nothing, so that access closes when the finding ends.
-- :since        only those that were still open after this
-- :until        only those that had opened by this
-- :suite        only this suite
-- :environment  only this environment
-- :branch       only this branch
WITH moves AS MATERIALIZED (
    SELECT *, kind IN ('reach_opened', 'marker_appeared') AS opens, row_number() OVER cell AS position,
           lead(after_at) OVER cell AS next_at, lead(after_commit) OVER cell AS next_commit,
           lead(after_run) OVER cell AS next_run
    FROM transitions
    WHERE kind NOT IN ('status_changed', 'guard_passed')
      AND (:suite IS NULL OR suite = :suite) AND (:environment IS NULL OR environment = :environment)
      AND (:branch IS NULL OR git_branch = :branch)
    WINDOW cell AS (PARTITION BY suite, environment, git_branch, subject, identity, marker ORDER BY after_at, after_run)
),
of_answers AS (
    SELECT *, iif(opens, after_at, NULL) AS opened_at, iif(opens, next_at, after_at) AS changed_at,
           iif(opens, next_commit, after_commit) AS changed_commit, iif(opens, next_run, after_run) AS changed_run
    FROM moves
    WHERE opens OR position = 1
),
windows AS (
    SELECT w.*, iif(f.finding_id IS NULL, changed_at, f.ended_at) AS closed_at,
           iif(f.finding_id IS NULL, changed_commit, f.ended_commit) AS closed_commit,
           iif(f.finding_id IS NULL, changed_run, f.ended_run) AS closed_run
    FROM of_answers AS w
    LEFT JOIN finding_periods AS f
           ON (f.suite, f.environment, f.subject, f.identity) = (w.suite, w.environment, w.subject, w.identity)
          AND f.git_branch IS w.git_branch AND f.verdict = 'vulnerable'
          AND f.last_seen_at < changed_at AND coalesce(f.ended_at > changed_at, 1)
)
SELECT subject, identity, coalesce('marker ' || marker, 'served') AS exposure,
       round((julianday(coalesce(closed_at, 'now')) - julianday(opened_at)) * 24, 1) AS hours,
       iif(opens, round((julianday(coalesce(closed_at, 'now')) - julianday(before_at)) * 24, 1), NULL) AS hours_at_most,
       iif(opens, after_commit, NULL) AS opened_commit, closed_commit,
       opened_at, closed_at, iif(opens, after_run, NULL) AS opened_run, closed_run,
       suite, environment, git_branch
FROM windows
WHERE coalesce(closed_at > :since, 1) AND coalesce(opened_at <= :until, 1)
ORDER BY opened_at DESC, subject, identity, exposure;
