-- One row per hospital admission.
SELECT
    hadm_id AS admission_id,
    subject_id,
    admittime AS admitted_at,
    dischtime AS discharged_at,
    -- Not patients.expire_flag, which means "died at any time".
    hospital_expire_flag AS discharged_dead
FROM raw.admissions
