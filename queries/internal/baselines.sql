-- The names given to runs, newest first. A NULL filter matches every name.
SELECT name, run_id, accepted_at, reason, suite, superseded
FROM baselines
WHERE (:name IS NULL OR name = :name) AND (:suite IS NULL OR suite = :suite) AND (:all OR NOT superseded)
ORDER BY accepted_at DESC, superseded;
