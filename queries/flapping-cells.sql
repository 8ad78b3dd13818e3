-- The cells whose answer keeps changing
-- A change after an edit of the request does not count. Look for a cache, a race, or servers that differ.
-- :changes      the fewest runs with a change (default: 3)
-- :since        the start (default: 30 days ago)
-- :until        the end
-- :suite        only this suite
-- :environment  only this environment
-- :branch       only this branch
SELECT subject, identity, count(DISTINCT after_run) AS changes,
       count(DISTINCT after_run) FILTER (WHERE kind IN ('reach_opened', 'marker_appeared', 'guard_passed')) AS openings,
       min(after_at) AS first_at, max(after_at) AS last_at, suite, environment, git_branch
FROM transitions
WHERE NOT request_edited AND after_at > coalesce(:since, strftime('%Y-%m-%dT%H:%M:%fZ', 'now', '-30 days'))
  AND (:until IS NULL OR after_at <= :until)
  AND (:suite IS NULL OR suite = :suite) AND (:environment IS NULL OR environment = :environment)
  AND (:branch IS NULL OR git_branch = :branch)
GROUP BY suite, environment, git_branch, subject, identity
HAVING changes >= coalesce(:changes, 3)
ORDER BY changes DESC, subject, identity;
