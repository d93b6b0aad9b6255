-- One row per variable and stated unit, with the counts that validation checks.
-- The readings are too many to fetch, or to join one by one, so they are tallied first.
WITH tallies AS (
    SELECT
        admission_id, variable, unit, has_unknown_unit, dropped_because, note, is_converted, is_unusual,
        COUNT(*) AS n,
        COUNT(known_at) AS n_timed,
        SUM(CASE WHEN is_unusual THEN LN(value) END) AS log_total
    FROM judged_readings
    GROUP BY admission_id, variable, unit, has_unknown_unit, dropped_because, note, is_converted, is_unusual
)

SELECT
    tally.variable,
    tally.unit,
    tally.has_unknown_unit,
    COUNT(DISTINCT admission.subject_id) AS n_patients,
    CAST(SUM(n) AS BIGINT) AS n_rows,
    CAST(SUM(IF(tally.admission_id IS NULL, n, 0)) AS BIGINT) AS n_without_admission,
    CAST(SUM(IF(tally.admission_id IS NOT NULL AND admission.admission_id IS NULL, n, 0)) AS BIGINT)
        AS n_of_unknown_admission,
    CAST(SUM(n - n_timed) AS BIGINT) AS n_without_time,
    CAST(SUM(IF(dropped_because = 'marked as an error', n, 0)) AS BIGINT) AS n_marked_as_error,
    CAST(SUM(IF(dropped_because = 'no number', n, 0)) AS BIGINT) AS n_without_number,
    CAST(SUM(IF(dropped_because = 'out of range', n, 0)) AS BIGINT) AS n_out_of_range,
    CAST(SUM(IF(note = 'not mapped', n, 0)) AS BIGINT) AS n_not_mapped,
    CAST(SUM(IF(note = 'a copy', n, 0)) AS BIGINT) AS n_copies,
    CAST(SUM(IF(note = 'a bound', n, 0)) AS BIGINT) AS n_bounds,
    CAST(SUM(IF(note = 'a placeholder', n, 0)) AS BIGINT) AS n_placeholders,
    CAST(SUM(IF(note = 'found by patient', n, 0)) AS BIGINT) AS n_found_by_patient,
    CAST(SUM(IF(is_converted, n, 0)) AS BIGINT) AS n_converted,
    CAST(SUM(IF(is_unusual, n, 0)) AS BIGINT) AS n_unusual,
    -- Their geometric mean, which tells the likely unit. Engines' sums differ in the last digits.
    CAST(ROUND(CAST(SUM(log_total) / NULLIF(SUM(IF(is_unusual, n, 0)), 0) AS DECIMAL(12, 6)), 3) AS DOUBLE)
        AS log_of_unusual
FROM tallies AS tally
LEFT JOIN (SELECT admission_id, MIN(subject_id) AS subject_id FROM admissions GROUP BY admission_id) AS admission
    ON admission.admission_id = tally.admission_id
GROUP BY tally.variable, tally.unit, tally.has_unknown_unit
