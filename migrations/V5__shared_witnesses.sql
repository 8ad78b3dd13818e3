-- The finding of a shared step names the read after its write, which is a probe with the role `witness`. Without that
-- role here, any later run that lacked the finding seemed to have removed its witness, even in an outage.
DROP VIEW _answers;

-- The attempts that can be a cell's answer. Controls, later pages and repeated proofs are left out.
CREATE VIEW _answers AS
SELECT id >> 32 AS run, *
FROM events INDEXED BY events_by_cell
WHERE role IN ('check', 'assert', 'setup', 'teardown', 'proof', 'witness') AND stands_for IS NULL
  AND (role <> 'proof' OR occasion IS NULL);
