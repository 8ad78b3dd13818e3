-- The columns of one run's attempts that a matrix needs, in recorded order, with ids in place of texts. A proof that
-- repeats a check adds to that cell's sightings, but is not its answer.
SELECT subject, identity, role = 'proof', status, access, reason, scan_complete, request_version, sightings
FROM events
WHERE id >= :run << 32 AND id < (:run + 1) << 32 AND role IN ('check', 'cell', 'assert', 'proof')
ORDER BY id;
