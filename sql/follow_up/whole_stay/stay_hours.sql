-- One row per first stay, with the hours that a study has of it: up to its end, or else its last reading.
-- With no end, it may still be running if the source's last reading came by `may_run_until` hours.
SELECT
    stay.admission_id,
    stay.first_hour,
    CAST(LEAST($hours, GREATEST(1, COALESCE(
        CEIL(HOURS_BETWEEN(stay.time_zero, extent.ended_at)), FLOOR(HOURS_BETWEEN(stay.time_zero, extent.last_known_at)) + 1
    ))) AS INTEGER) AS n_hours,
    COALESCE(HOURS_BETWEEN(stay.time_zero, extent.last_known_at), 0) + 24 AS may_run_until
FROM first_stays AS stay
JOIN stay_ends AS extent ON extent.admission_id = stay.admission_id
