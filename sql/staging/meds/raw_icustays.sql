-- One row per ICU stay.
SELECT
    icustay_id AS stay_id,
    MIN(hadm_id) AS hadm_id,
    MIN(subject_id) AS subject_id,
    MIN(CASE WHEN code LIKE 'ICU_ADMISSION//%' THEN time END) AS intime,
    MIN(CASE WHEN code LIKE 'ICU_DISCHARGE//%' THEN time END) AS outtime,
    MIN(CASE WHEN code LIKE 'ICU_ADMISSION//%' THEN SUBSTRING(code, 16) END) AS first_careunit
FROM raw.data
WHERE code LIKE 'ICU_ADMISSION//%' OR code LIKE 'ICU_DISCHARGE//%'
GROUP BY icustay_id
