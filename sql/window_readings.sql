-- One row per reading up to the end of a first stay's first $hours hours.
-- Hour h runs from h hours after time zero up to, but not including, h + 1. The look-back's hours are negative.
WITH timed AS (
    SELECT
        stay.stay_id,
        CAST(GREATEST(FLOOR(HOURS_BETWEEN(stay.time_zero, reading.known_at)), -1 - $lookback_hours) AS INTEGER) AS hour,
        FLOOR(HOURS_BETWEEN(stay.time_zero, reading.replaced_at)) AS replaced_in,
        reading.*
    FROM judged_readings AS reading
    JOIN first_stays AS stay ON stay.admission_id = reading.admission_id
    WHERE reading.known_at < stay.window_end AND reading.note IS DISTINCT FROM 'not mapped'
        AND (reading.note IS DISTINCT FROM 'restated' OR $times_by_when_known)
)

SELECT
    stay_id, hour, variable, value, is_vital_sign, is_amount,
    CASE
        WHEN hour < -$lookback_hours THEN 'before time zero'
        WHEN dropped_because IS NOT NULL THEN dropped_because
        -- A ward sees a value until it is corrected. A protocol that looks back sees only the final one.
        WHEN replaced_in <= hour OR (replaced_in IS NOT NULL AND NOT $times_by_when_known) THEN 'corrected'
        WHEN note = 'a late correction' AND $times_by_when_known THEN note
    END AS dropped_because
FROM timed
