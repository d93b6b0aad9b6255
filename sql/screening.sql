-- One row per admission, with the first rule that leaves it out. An eligible admission has none.
WITH monitored AS (
    SELECT DISTINCT stay_id
    FROM window_readings
    WHERE dropped_because IS NULL
)

SELECT
    admission.admission_id,
    admission.subject_id,
    stay.stay_id,
    stay.age,
    CASE
        WHEN stay.stay_id IS NULL THEN 'no_icu_stay'
        WHEN stay.age < $min_age THEN 'too_young'
        -- Organ donors have accounts that begin after their death.
        WHEN admission.died_at < stay.time_zero THEN 'died_before_entry'
        WHEN monitored.stay_id IS NULL THEN 'no_vital_sign'
    END AS left_out_because
FROM admissions AS admission
LEFT JOIN first_stays AS stay ON stay.admission_id = admission.admission_id
LEFT JOIN monitored ON monitored.stay_id = stay.stay_id
