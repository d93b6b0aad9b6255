-- One row per variable, with the counts that validation checks.
-- The readings are too many to fetch, or to join one by one, so they are tallied first.
WITH tallies AS (
    SELECT admission_id, variable, dropped_because, COUNT(*) AS n, COUNT(known_at) AS n_timed
    FROM judged_readings
    GROUP BY admission_id, variable, dropped_because
)

SELECT
    tally.variable,
    CAST(SUM(n) AS BIGINT) AS n_rows,
    CAST(SUM(IF(tally.admission_id IS NULL, n, 0)) AS BIGINT) AS n_without_admission,
    CAST(SUM(IF(tally.admission_id IS NOT NULL AND admission.admission_id IS NULL, n, 0)) AS BIGINT)
        AS n_of_unknown_admission,
    CAST(SUM(n - n_timed) AS BIGINT) AS n_without_time,
    CAST(SUM(IF(dropped_because = 'marked as an error', n, 0)) AS BIGINT) AS n_marked_as_error,
    CAST(SUM(IF(dropped_because = 'no number', n, 0)) AS BIGINT) AS n_without_number,
    CAST(SUM(IF(dropped_because = 'out of range', n, 0)) AS BIGINT) AS n_out_of_range
FROM tallies AS tally
LEFT JOIN (SELECT DISTINCT admission_id FROM admissions) AS admission
    ON admission.admission_id = tally.admission_id
GROUP BY tally.variable
