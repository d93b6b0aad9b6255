-- One row per event, and per correction of one.
SELECT
    admission_id, charted_at, stored_at, COALESCE(variable, '(unnamed)') AS variable, value, unit, note,
    CAST(NULL AS TIMESTAMP) AS replaced_at
FROM event_readings
WHERE event_id IS NULL AND NOT is_blank
UNION ALL
SELECT * FROM corrections
