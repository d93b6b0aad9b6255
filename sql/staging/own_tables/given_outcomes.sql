-- One row per stay, for a task that the source labels itself. `label` is the column that the task names.
SELECT
    stay_id AS admission_id,
    label,
    onset AS occurred_at
FROM raw.stays
