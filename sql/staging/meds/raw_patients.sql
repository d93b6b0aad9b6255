-- MIMIC-IV's tables are made again from the events, so that its own staging can go on from there.
SELECT
    subject_id,
    0 AS anchor_age,
    MIN(CASE WHEN code = 'MEDS_BIRTH' THEN YEAR(time) END) AS anchor_year,
    MIN(CASE WHEN code LIKE 'GENDER//%' THEN SPLIT_PART(code, '//', 2) END) AS gender
FROM raw.data
WHERE code = 'MEDS_BIRTH' OR code LIKE 'GENDER//%' OR code LIKE 'HOSPITAL_ADMISSION//%'
GROUP BY subject_id
