-- One row per event.
SELECT
    stay_id AS admission_id,
    time AS charted_at,
    COALESCE(known, time) AS stored_at,
    COALESCE(variable, '(unnamed)') AS variable,
    CASE WHEN variable IS NOT NULL THEN value END AS value,
    unit,
    CASE WHEN variable = '(not mapped)' THEN 'not mapped' WHEN is_bound = 1 THEN 'a bound' END AS note
FROM raw.events
