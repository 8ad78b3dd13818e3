-- The same rows as cells_of_run.sql, for one subject only.
SELECT subject, identity, role = 'proof', status, access, reason, scan_complete, request_version, sightings
FROM events
WHERE id >> 32 = :run AND subject = (SELECT id FROM texts WHERE text = :subject)
  AND role IN ('check', 'cell', 'assert', 'proof')
ORDER BY +id;
