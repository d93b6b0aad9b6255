-- One row per value of a catalogued variable. Invasive and cuff pressures are one variable.
SELECT
    record.recordid AS admission_id,
    record.time AS charted_at,
    record.time AS stored_at,
    catalogued.variable,
    record.value,
    CAST(NULL AS TEXT) AS unit,
    CAST(NULL AS TEXT) AS note,
    CAST(NULL AS TIMESTAMP) AS replaced_at
FROM raw.records AS record
JOIN catalogue_parameters AS catalogued ON catalogued.parameter = record.parameter
-- The challenge writes -1 for what was not measured.
WHERE record.value IS DISTINCT FROM -1
