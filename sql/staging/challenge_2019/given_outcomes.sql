-- One row per record. Its label is already 1 from six hours before the onset.
SELECT
    recordid AS admission_id,
    CAST(sepsis AS INTEGER) AS label,
    HOURS_AFTER(time_zero, first_labelled + 6) AS occurred_at
FROM record_facts
