-- One row per diagnosis that means long-term dialysis.
SELECT hadm_id AS admission_id
FROM raw.data
WHERE code LIKE 'DIAGNOSIS//ICD//%' AND IS_CHRONIC_DIALYSIS(SPLIT_PART(code, '//', 4))
