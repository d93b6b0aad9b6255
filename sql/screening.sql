-- One row per admission, with the first rule that leaves it out. An eligible admission has none.
-- `outcomes` is the study's file in labels/. An admission with no row there is negative.
WITH monitored AS (
    SELECT DISTINCT stay_id
    FROM window_readings
    WHERE is_vital_sign AND dropped_because IS NULL
)

SELECT
    admission.admission_id,
    admission.subject_id,
    stay.stay_id,
    stay.age,
    stay.sex,
    stay.care_unit,
    CAST(COALESCE(outcome.label, 0) AS INTEGER) AS label,
    CASE
        WHEN outcome.label = 1
            THEN CAST(DATE_DIFF('microsecond', stay.time_zero, outcome.occurred_at) AS DOUBLE) / 3.6e9
    END AS hours_to_outcome,
    CASE
        WHEN stay.stay_id IS NULL THEN 'no_icu_stay'
        WHEN stay.age < $min_age THEN 'too_young'
        -- Organ donors have accounts that begin after their death.
        WHEN admission.died_at < stay.time_zero THEN 'died_before_entry'
        WHEN monitored.stay_id IS NULL THEN 'no_vital_sign'
        -- What is over before the window ends is no longer there to predict.
        WHEN $is_clinical AND admission.died_at < stay.window_end THEN 'died_in_window'
        WHEN $is_clinical AND stay.left_at < stay.window_end THEN 'left_in_window'
        WHEN $is_clinical AND outcome.occurred_at < stay.window_end THEN 'outcome_in_window'
    END AS left_out_because
FROM admissions AS admission
LEFT JOIN first_stays AS stay ON stay.admission_id = admission.admission_id
LEFT JOIN monitored ON monitored.stay_id = stay.stay_id
LEFT JOIN outcomes AS outcome ON outcome.admission_id = admission.admission_id
