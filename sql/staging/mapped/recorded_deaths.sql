-- One row per timed outcome of a task that is a death, from the stays or from a register.
SELECT subject_id, stay_id AS admission_id, onset AS died_at, COALESCE(onset_is_date = 1, FALSE) AS is_date
FROM raw.stays
WHERE $task_is_death AND label = 1 AND onset IS NOT NULL
UNION ALL
SELECT subject_id, NULL, time, is_date = 1
FROM raw.register
WHERE $task_is_death AND time IS NOT NULL
