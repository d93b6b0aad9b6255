-- One row per event that has an id. A withdrawal need not name its variable again.
SELECT
    admission_id, charted_at, stored_at,
    COALESCE(variable, MIN(variable) OVER (PARTITION BY admission_id, event_id), '(unnamed)') AS variable,
    value, unit, note, event_id, known_time, position, is_blank
FROM event_readings
WHERE event_id IS NOT NULL
