-- For each of the listed runs: its exit code, and how many vulnerable and inconclusive findings it has.
SELECT r.run, r.exit_code,
       (SELECT count(*) FROM _records
        WHERE run = r.run AND kind = 'finding' AND json_extract(detail, '$.verdict') = 'vulnerable'),
       (SELECT count(*) FROM _records
        WHERE run = r.run AND kind = 'finding' AND json_extract(detail, '$.verdict') = 'inconclusive')
FROM json_each(:runs) AS listed
CROSS JOIN _runs AS r ON r.run = listed.value;
