-- One row per valid reading, whatever its stay or hour.
SELECT admission_id AS stay_id, known_at, variable, value
FROM judged_readings
WHERE dropped_because IS NULL AND known_at IS NOT NULL AND admission_id IS NOT NULL
