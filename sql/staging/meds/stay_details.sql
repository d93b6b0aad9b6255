-- One row per ICU stay, with its admission's own columns. A space comes before each diagnosis code.
SELECT
    stay.stay_id, admission.ethnicity, admission.insurance, admission.admission_type, admission.admission_location,
    COALESCE(admission.diagnoses, '') AS diagnoses
FROM icu_stays AS stay
LEFT JOIN (
    SELECT
        hadm_id, MIN(race) AS ethnicity, MIN(insurance) AS insurance,
        MIN(IF(code LIKE 'HOSPITAL%', SPLIT_PART(code, '//', 2), NULL)) AS admission_type,
        MIN(IF(code LIKE 'HOSPITAL%', SPLIT_PART(code, '//', 3), NULL)) AS admission_location,
        STRING_AGG(IF(code LIKE 'DIAGNOSIS%', ' ' || SPLIT_PART(code, '//', 4), NULL), '') AS diagnoses
    FROM raw.data
    WHERE code LIKE 'HOSPITAL_ADMISSION//%' OR code LIKE 'DIAGNOSIS//ICD//%'
    GROUP BY hadm_id
) AS admission ON admission.hadm_id = stay.admission_id
