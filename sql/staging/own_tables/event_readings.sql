-- One row per event.
SELECT
    stay_id AS admission_id,
    time AS charted_at,
    GREATEST(time, known_time) AS stored_at,
    variable,
    CASE WHEN variable IS NOT NULL THEN value END AS value,
    unit,
    CASE
        WHEN variable = '(not mapped)' THEN 'not mapped'
        WHEN stay_id IS NULL AND is_by_patient = 1 THEN 'outside any stay'
        WHEN is_bound = 1 THEN 'a bound'
    END AS note,
    event_id,
    known_time,
    COALESCE(position, 0) AS position,
    COALESCE(is_blank = 1, FALSE) AS is_blank
FROM raw.events
