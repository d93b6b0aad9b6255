-- One row per admission.
SELECT
    hadm_id AS admission_id,
    MIN(subject_id) AS subject_id,
    MIN(CASE WHEN code LIKE 'HOSPITAL_ADMISSION//%' THEN time END) AS admitted_at,
    MIN(CASE WHEN code LIKE 'HOSPITAL_DISCHARGE//%' THEN time END) AS discharged_at,
    MAX(IF(code = 'HOSPITAL_DISCHARGE//DIED', 1, 0)) AS discharged_dead
FROM raw.data
WHERE code LIKE 'HOSPITAL_ADMISSION//%' OR code LIKE 'HOSPITAL_DISCHARGE//%'
GROUP BY hadm_id
