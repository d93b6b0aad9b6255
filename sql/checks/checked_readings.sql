-- One row per variable, with the counts that validation checks.
-- The readings are too many to fetch, so they are counted where they lie.
SELECT
    reading.variable,
    COUNT(*) AS n_rows,
    COUNT(*) - COUNT(reading.admission_id) AS n_without_admission,
    COUNT(reading.admission_id) - COUNT(admission.admission_id) AS n_of_unknown_admission,
    COUNT(*) - COUNT(reading.known_at) AS n_without_time,
    COUNT(*) FILTER (WHERE reading.dropped_because = 'marked as an error') AS n_marked_as_error,
    COUNT(*) FILTER (WHERE reading.dropped_because = 'no number') AS n_without_number,
    COUNT(*) FILTER (WHERE reading.dropped_because = 'out of range') AS n_out_of_range
FROM judged_readings AS reading
LEFT JOIN (SELECT DISTINCT admission_id FROM admissions) AS admission
    ON admission.admission_id = reading.admission_id
GROUP BY reading.variable
