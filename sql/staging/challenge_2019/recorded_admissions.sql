-- One row per record.
SELECT
    recordid AS admission_id,
    recordid AS subject_id,
    HOURS_AFTER(time_zero, hospadmtime) AS admitted_at,
    CAST(NULL AS TIMESTAMP) AS discharged_at,
    CAST(NULL AS INTEGER) AS discharged_dead
FROM record_facts
