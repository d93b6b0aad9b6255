-- One row per patient who died. That may be years after their last discharge.
SELECT subject_id, CAST(NULL AS BIGINT) AS admission_id, time AS died_at, IS_MIDNIGHT(time) AS is_date
FROM raw.data
WHERE code = 'MEDS_DEATH' AND time IS NOT NULL
