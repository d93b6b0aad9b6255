-- One row per event. A catalogued variable must be in the catalogue's unit.
SELECT
    stay_id AS admission_id,
    time AS charted_at,
    time AS stored_at,
    variable,
    value,
    FALSE AS is_marked_as_error
FROM raw.events
WHERE variable IS NOT NULL
