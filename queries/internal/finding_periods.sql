-- The periods in which one history had each finding. Open periods come first, then the most recent ones.
SELECT finding_id, subject, identity, verdict, evidence_grade, waived, outcome, runs,
       first_run, first_commit, first_seen_at, last_run, last_seen_at, ended_run, ended_commit, ended_at
FROM finding_periods
WHERE suite = :suite AND environment = :environment AND git_branch IS :branch
ORDER BY outcome <> 'open', waived, verdict <> 'vulnerable', coalesce(ended_at, first_seen_at) DESC, subject, identity;
