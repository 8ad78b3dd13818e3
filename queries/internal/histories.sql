-- One row for each history and each verb that probed in it. The history with the newest run comes first.
SELECT suite, environment, git_branch, verb, count(*),
       sum(run IN (SELECT run FROM run_index WHERE verb IN ('run', 'map') ORDER BY started_at DESC LIMIT 20))
FROM run_index
WHERE verb IN ('run', 'map')
GROUP BY suite, environment, git_branch, verb
ORDER BY max(started_at) DESC;
