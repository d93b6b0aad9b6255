-- One row per stay in an ICU.
SELECT
    patientunitstayid AS stay_id,
    patienthealthsystemstayid AS admission_id,
    uniquepid AS subject_id,
    entered_at,
    MINUTES_AFTER(entered_at, unitdischargeoffset) AS left_at,
    CASE WHEN age LIKE '>%' THEN 90 WHEN REGEXP_MATCHES(age, '^[0-9]+$') THEN CAST(age AS INTEGER) END AS age,
    CASE WHEN LOWER(gender) IN ('female', 'male') THEN LOWER(gender) END AS sex,
    unittype AS care_unit,
    hospitalid AS hospital,
    CAST(NULL AS TIMESTAMP) AS recorded_from
FROM unit_stays
WHERE is_icu
