-- Counts of the readings by admission, week and fate. They are too many to fetch, or to go through twice.
WITH placed AS (
    SELECT
        reading.*,
        FLOOR(HOURS_BETWEEN(stay.began_at, reading.known_at) / 168) AS week,
        CASE
            WHEN reading.charted_at < stay.earliest_at OR reading.known_at > stay.latest_at THEN 'far outside'
            WHEN reading.known_at < stay.read_from THEN 'before'
            WHEN reading.known_at > stay.ended_at THEN 'after'
        END AS placement
    FROM judged_readings AS reading
    LEFT JOIN (
        SELECT
            stay.admission_id, stay.began_at, stay.ended_at,
            HOURS_AFTER(stay.began_at, -$lookback_hours) AS read_from,
            HOURS_AFTER(LEAST(admission.admitted_at, stay.began_at), -$longest_silence) AS earliest_at,
            CASE WHEN stay.ended_at IS NOT NULL
                THEN HOURS_AFTER(GREATEST(admission.discharged_at, stay.ended_at), $longest_silence)
            END AS latest_at
        FROM first_stays AS stay
        JOIN admissions AS admission ON admission.admission_id = stay.admission_id
    ) AS stay ON stay.admission_id = reading.admission_id
    WHERE reading.note IS DISTINCT FROM 'restated'
)

SELECT
    admission_id, week, placement, variable, unit, has_unknown_unit, dropped_because, note, is_converted, is_unusual,
    COUNT(*) AS n,
    COUNT(charted_at) AS n_timed,
    COUNT(replaced_at) AS n_replaced,
    MIN(known_at) AS first_known_at,
    MAX(known_at) AS last_known_at,
    SUM(CASE WHEN is_unusual THEN LN(value) END) AS log_total
FROM placed
GROUP BY admission_id, week, placement, variable, unit, has_unknown_unit, dropped_because, note, is_converted, is_unusual
