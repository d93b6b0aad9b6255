-- One row per admission, with each rule that could leave it out. The protocol says which do.
-- `outcomes` is the task's file in labels/. An admission with no row there is negative.
WITH charted AS (
    SELECT
        stay_id,
        MAX(IF((is_vital_sign OR $any_reading_counts) AND dropped_because IS NULL, 1, 0)) AS is_monitored
    FROM window_readings
    WHERE hour >= 0
    GROUP BY stay_id
),

timed AS (
    SELECT admission_id, label, IF(label = 1, occurred_at, NULL) AS occurred_at
    FROM outcomes
)

SELECT
    stay.stay_id,
    admission.subject_id,
    CAST(COALESCE(outcome.label, 0) AS INTEGER) AS label,
    admission.admission_id,
    stay.age,
    stay.sex,
    stay.care_unit,
    HOURS_BETWEEN(stay.time_zero, outcome.occurred_at) AS hours_to_outcome,
    stay.hospital,
    stay.hours_before_icu,
    stay.time_zero,
    stay.time_zero_hour,
    COALESCE(followed.first_hour, 0) AS first_hour,
    COALESCE(followed.n_hours, 0) AS n_hours,
    stay.stay_id IS NULL AS no_icu_stay,
    outcome.admission_id IS NOT NULL AND outcome.label IS NULL AS unknown_outcome,
    incomplete.hospital IS NOT NULL AS not_recorded,
    stay.later_stay,
    stay.too_young,
    stay.stay_id IS NOT NULL AND stay.time_zero IS NULL AS no_time_zero,
    stay.died_before_entry,
    COALESCE(charted.is_monitored, 0) = 0 AS no_vital_sign,
    -- What is over before the window ends is no longer there to predict.
    stay.died_at < stay.window_end AS died_in_window,
    stay.left_at < stay.window_end AS left_in_window,
    outcome.occurred_at < stay.window_end AS outcome_in_window
FROM admissions AS admission
LEFT JOIN first_stays AS stay ON stay.admission_id = admission.admission_id
LEFT JOIN stay_hours AS followed ON followed.admission_id = admission.admission_id
LEFT JOIN charted ON charted.stay_id = stay.stay_id
LEFT JOIN incomplete_hospitals AS incomplete ON incomplete.hospital = stay.hospital
LEFT JOIN timed AS outcome ON outcome.admission_id = admission.admission_id
WHERE stay.stay_id IS NOT NULL OR $stay_number = 1
