-- How long each finding that is gone had lasted
-- `hours` is from the run in which a finding began to the run that ended it. Only the outcome `resolved` is a fix.
-- :since        only those that ended after this
-- :until        and up to this
-- :suite        only this suite
-- :environment  only this environment
-- :branch       only this branch
SELECT subject, identity, verdict, outcome,
       round((julianday(ended_at) - julianday(first_seen_at)) * 24, 1) AS hours,
       first_commit, ended_commit, first_seen_at, ended_at, finding_id, suite, environment, git_branch
FROM finding_periods
WHERE ended_at > coalesce(:since, '') AND (:until IS NULL OR ended_at <= :until)
  AND (:suite IS NULL OR suite = :suite) AND (:environment IS NULL OR environment = :environment)
  AND (:branch IS NULL OR git_branch = :branch)
ORDER BY ended_at DESC, subject, identity;
