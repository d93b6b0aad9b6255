-- One row per variable and stated unit, with the counts that validation checks.
SELECT
    tally.variable,
    tally.unit,
    tally.has_unknown_unit,
    COUNT(DISTINCT admission.subject_id) AS n_patients,
    CAST(SUM(n) AS BIGINT) AS n_rows,
    CAST(SUM(IF(tally.admission_id IS NULL AND COALESCE(note NOT IN ('outside any stay', 'not mapped'), TRUE), n, 0)) AS BIGINT)
        AS n_without_admission,
    CAST(SUM(IF(note = 'outside any stay', n, 0)) AS BIGINT) AS n_outside_stays,
    CAST(SUM(IF(tally.admission_id IS NOT NULL AND admission.admission_id IS NULL, n, 0)) AS BIGINT)
        AS n_of_unknown_admission,
    CAST(SUM(IF(note = 'a withdrawal', 0, n - n_timed)) AS BIGINT) AS n_without_time,
    CAST(SUM(IF(placement = 'far outside' OR first_known_at >= extent.wrong_from, n, 0)) AS BIGINT) AS n_far_outside,
    CAST(SUM(IF(placement = 'before', n, 0)) AS BIGINT) AS n_before_start,
    CAST(SUM(IF(placement = 'after', n, 0)) AS BIGINT) AS n_after_end,
    CAST(SUM(n_replaced) AS BIGINT) AS n_corrected,
    CAST(SUM(IF(note = 'irrigant', n, 0)) AS BIGINT) AS n_irrigant,
    CAST(SUM(IF(dropped_because = 'marked as an error', n, 0)) AS BIGINT) AS n_marked_as_error,
    CAST(SUM(IF(dropped_because = 'no number', n, 0)) AS BIGINT) AS n_without_number,
    CAST(SUM(IF(dropped_because = 'out of range', n, 0)) AS BIGINT) AS n_out_of_range,
    CAST(SUM(IF(note = 'not mapped', n, 0)) AS BIGINT) AS n_not_mapped,
    CAST(SUM(IF(note = 'no unit', n, 0)) AS BIGINT) AS n_without_unit,
    CAST(SUM(IF(note = 'a copy', n, 0)) AS BIGINT) AS n_copies,
    CAST(SUM(IF(note = 'a bound', n, 0)) AS BIGINT) AS n_bounds,
    CAST(SUM(IF(note = 'a placeholder', n, 0)) AS BIGINT) AS n_placeholders,
    CAST(SUM(IF(note = 'found by patient', n, 0)) AS BIGINT) AS n_found_by_patient,
    CAST(SUM(IF(is_converted, n, 0)) AS BIGINT) AS n_converted,
    CAST(SUM(IF(is_unusual, n, 0)) AS BIGINT) AS n_unusual,
    -- Their geometric mean, which tells the likely unit. Engines' sums differ in the last digits.
    CAST(ROUND(CAST(SUM(log_total) / NULLIF(SUM(IF(is_unusual, n, 0)), 0) AS DECIMAL(12, 6)), 3) AS DOUBLE)
        AS log_of_unusual
FROM reading_tallies AS tally
LEFT JOIN (SELECT admission_id, MIN(subject_id) AS subject_id FROM admissions GROUP BY admission_id) AS admission
    ON admission.admission_id = tally.admission_id
LEFT JOIN (SELECT admission_id, MIN(wrong_from) AS wrong_from FROM stay_ends GROUP BY admission_id) AS extent
    ON extent.admission_id = tally.admission_id
GROUP BY tally.variable, tally.unit, tally.has_unknown_unit
