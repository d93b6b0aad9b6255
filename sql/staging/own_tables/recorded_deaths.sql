-- One row per timed outcome of a task that is a death.
SELECT subject_id, stay_id AS admission_id, onset AS died_at, COALESCE(onset_is_date = 1, FALSE) AS is_date
FROM raw.stays
WHERE $task_is_death AND label = 1 AND onset IS NOT NULL
