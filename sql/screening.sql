-- One row per admission, with each rule that could leave it out. The protocol says which do.
-- `outcomes` is the task's file in labels/. An admission with no row there is negative.
WITH monitored AS (
    SELECT DISTINCT stay_id
    FROM window_readings
    WHERE (is_vital_sign OR $any_reading_counts) AND dropped_because IS NULL
)

SELECT
    stay.stay_id,
    admission.subject_id,
    CAST(COALESCE(outcome.label, 0) AS INTEGER) AS label,
    admission.admission_id,
    stay.age,
    stay.sex,
    stay.care_unit,
    IF(outcome.label = 1, HOURS_BETWEEN(stay.time_zero, outcome.occurred_at), NULL) AS hours_to_outcome,
    stay.stay_id IS NULL AS no_icu_stay,
    stay.age < $min_age AS too_young,
    -- Organ donors have accounts that begin after their death.
    admission.died_at < stay.time_zero AS died_before_entry,
    monitored.stay_id IS NULL AS no_vital_sign,
    -- What is over before the window ends is no longer there to predict.
    admission.died_at < stay.window_end AS died_in_window,
    stay.left_at < stay.window_end AS left_in_window,
    outcome.occurred_at < stay.window_end AS outcome_in_window
FROM admissions AS admission
LEFT JOIN first_stays AS stay ON stay.admission_id = admission.admission_id
LEFT JOIN monitored ON monitored.stay_id = stay.stay_id
LEFT JOIN outcomes AS outcome ON outcome.admission_id = admission.admission_id
