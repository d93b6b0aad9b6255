-- One row per admission that records a death.
SELECT
    subject_id,
    hadm_id AS admission_id,
    COALESCE(deathtime, dischtime) AS died_at,
    IS_MIDNIGHT(COALESCE(deathtime, dischtime)) AS is_date
FROM raw.admissions
WHERE deathtime IS NOT NULL OR (hospital_expire_flag = 1 AND dischtime IS NOT NULL)
