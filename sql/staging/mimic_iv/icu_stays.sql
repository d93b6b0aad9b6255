-- One row per ICU stay.
SELECT
    stay.stay_id,
    stay.hadm_id AS admission_id,
    stay.subject_id,
    stay.intime AS entered_at,
    stay.outtime AS left_at,
    -- MIMIC-IV gives no birth date, only the age in one year.
    patient.anchor_age + YEAR(stay.intime) - patient.anchor_year AS age,
    CASE LOWER(patient.gender) WHEN 'f' THEN 'female' WHEN 'm' THEN 'male' END AS sex,
    stay.first_careunit AS care_unit,
    CAST(NULL AS TEXT) AS hospital,
    CAST(NULL AS TIMESTAMP) AS recorded_from
FROM raw.icustays AS stay
LEFT JOIN raw.patients AS patient ON patient.subject_id = stay.subject_id
