-- One row per admission. MEDS_DEATH may come years after discharge, so it is no label.
WITH events AS (
    SELECT
        hadm_id,
        MIN(subject_id) AS subject_id,
        MIN(CASE WHEN code LIKE 'HOSPITAL_ADMISSION//%' THEN time END) AS admittime,
        MIN(CASE WHEN code LIKE 'HOSPITAL_DISCHARGE//%' THEN time END) AS dischtime,
        MAX(IF(code = 'HOSPITAL_DISCHARGE//DIED', 1, 0)) AS hospital_expire_flag
    FROM raw.data
    WHERE code LIKE 'HOSPITAL_ADMISSION//%' OR code LIKE 'HOSPITAL_DISCHARGE//%'
    GROUP BY hadm_id
)

SELECT *, CASE WHEN hospital_expire_flag = 1 THEN dischtime END AS deathtime
FROM events
