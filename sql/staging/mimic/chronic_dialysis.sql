-- One row per diagnosis that means long-term dialysis.
SELECT hadm_id AS admission_id
FROM raw.diagnoses_icd
WHERE IS_CHRONIC_DIALYSIS(COALESCE(icd_code, icd9_code))
