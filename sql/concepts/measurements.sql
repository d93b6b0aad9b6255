-- One row per valid reading, at its final value and in the catalogue's unit, for a user's own label.
SELECT admission_id, charted_at, GREATEST(charted_at, stored_at) AS known_at, variable, value
FROM judged_readings
WHERE dropped_because IS NULL AND charted_at IS NOT NULL AND admission_id IS NOT NULL
    AND replaced_at IS NULL AND note IS DISTINCT FROM 'restated'
