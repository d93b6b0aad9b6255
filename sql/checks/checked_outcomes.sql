-- One row, with the counts of labels that validation checks.
SELECT
    COUNT(*) AS n_rows,
    COUNT(*) - COUNT(label) AS n_blank,
    COUNT(*) FILTER (WHERE label NOT IN (0, 1)) AS n_miscoded
FROM outcomes
