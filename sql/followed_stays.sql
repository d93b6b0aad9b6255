-- One row per stay to predict for, and for how many hours it has been followed.
-- Only what is known at time zero leaves a stay out.
WITH timed AS (
    SELECT
        stay.*,
        HOURS_BETWEEN(stay.time_zero, extent.ended_at) AS hours_to_end,
        COALESCE(HOURS_BETWEEN(stay.time_zero, extent.last_known_at), 0) AS hours_to_latest,
        HOURS_BETWEEN(stay.time_zero, export.known_at) AS hours_to_export
    FROM first_stays AS stay
    JOIN stay_ends AS extent ON extent.admission_id = stay.admission_id
    CROSS JOIN (SELECT MAX(last_known_at) AS known_at FROM stay_ends) AS export
    WHERE NOT COALESCE(stay.age < $min_age OR stay.died_at < stay.time_zero, FALSE)
)

SELECT
    stay_id, age, sex, care_unit, hospital, hours_before_icu, first_hour, hours_to_end, hours_to_export,
    CAST(LEAST($hours, GREATEST(1, CASE
        WHEN hours_to_end IS NOT NULL THEN IF($follows_the_stay, CEIL(hours_to_end), $hours)
        -- The export's last reading of anyone is "now" for a stay that may still be running: one
        -- whose window is, or that was charted in the day before, or that shares a made-up clock.
        WHEN hours_to_export <= IF($follows_the_stay, hours_to_latest + 24, $hours) OR $shares_one_clock
            THEN FLOOR(hours_to_export) + 1
        ELSE FLOOR(hours_to_latest) + 1
    END)) AS INTEGER) AS n_hours
FROM timed
