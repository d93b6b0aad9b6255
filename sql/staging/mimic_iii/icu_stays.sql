-- One row per ICU stay.
SELECT
    stay.icustay_id AS stay_id,
    stay.hadm_id AS admission_id,
    stay.subject_id,
    stay.intime AS entered_at,
    stay.outtime AS left_at,
    -- Completed years on entry. MIMIC-III shows patients over 89 as 300 years old.
    YEAR(stay.intime) - YEAR(patient.dob) - CASE
        WHEN 100 * MONTH(stay.intime) + DAY(stay.intime)
            < 100 * MONTH(patient.dob) + DAY(patient.dob) THEN 1
        ELSE 0
    END AS age,
    CASE LOWER(patient.gender) WHEN 'f' THEN 'female' WHEN 'm' THEN 'male' END AS sex,
    stay.first_careunit AS care_unit,
    CAST(NULL AS TEXT) AS hospital,
    CAST(NULL AS TIMESTAMP) AS recorded_from
FROM raw.icustays AS stay
LEFT JOIN raw.patients AS patient ON patient.subject_id = stay.subject_id
