-- The runs that every export includes: the accepted baselines, and the runs that record each acceptance.
SELECT run_id FROM _baselines UNION SELECT accepted_in FROM _baselines;
