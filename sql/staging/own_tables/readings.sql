-- One row per event. A catalogued variable must be in the catalogue's unit.
SELECT
    stay_id AS admission_id,
    time AS charted_at,
    time AS stored_at,
    COALESCE(variable, '(unnamed)') AS variable,
    CASE WHEN variable IS NOT NULL THEN value END AS value,
    FALSE AS is_marked_as_error
FROM raw.events
