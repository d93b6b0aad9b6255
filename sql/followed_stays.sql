-- One row per stay to predict for, and for how many hours it has been followed.
WITH timed AS (
    SELECT
        stay.stay_id, stay.age, stay.sex, stay.care_unit, stay.hospital, stay.hours_before_icu, stay.time_zero,
        followed.first_hour, followed.n_hours, followed.may_run_until,
        HOURS_BETWEEN(stay.time_zero, extent.ended_at) AS hours_to_end,
        COALESCE(HOURS_BETWEEN(stay.time_zero, extent.last_known_at), 0) AS hours_to_latest,
        HOURS_BETWEEN(stay.time_zero, export.known_at) AS hours_to_export
    FROM eligible_stays AS stay
    JOIN stay_hours AS followed ON followed.admission_id = stay.admission_id
    JOIN stay_ends AS extent ON extent.admission_id = stay.admission_id
    CROSS JOIN (SELECT MAX(last_known_at) AS known_at FROM stay_ends) AS export
)

SELECT
    stay_id, age, sex, care_unit, hospital, hours_before_icu, time_zero, first_hour,
    hours_to_end, hours_to_latest, hours_to_export,
    CAST(LEAST($hours, GREATEST(1, CASE
        WHEN hours_to_end IS NOT NULL THEN n_hours
        -- The export's last reading of anyone is "now" for a stay that may still be running, and for
        -- all stays that share a made-up clock.
        WHEN hours_to_export <= may_run_until OR $shares_one_clock THEN FLOOR(hours_to_export) + 1
        ELSE FLOOR(hours_to_latest) + 1
    END)) AS INTEGER) AS n_hours
FROM timed
