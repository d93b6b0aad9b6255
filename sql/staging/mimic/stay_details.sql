-- One row per ICU stay, with its admission's own columns. A space comes before each diagnosis code.
SELECT
    stay.stay_id,
    -- MIMIC-IV renamed it.
    COALESCE(admission.race, admission.ethnicity) AS ethnicity,
    admission.insurance, admission.language, admission.marital_status,
    admission.admission_type, admission.admission_location, admission.discharge_location,
    COALESCE(coded.diagnoses, '') AS diagnoses
FROM icu_stays AS stay
LEFT JOIN raw.admissions AS admission ON admission.hadm_id = stay.admission_id
LEFT JOIN (
    SELECT hadm_id, STRING_AGG(' ' || TRIM(COALESCE(icd_code, icd9_code)), '') AS diagnoses
    FROM raw.diagnoses_icd
    GROUP BY hadm_id
) AS coded ON coded.hadm_id = stay.admission_id
