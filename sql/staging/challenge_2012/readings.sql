-- One row per value of a catalogued variable. Invasive and cuff pressures are one variable.
SELECT
    record.recordid AS admission_id,
    record.time AS charted_at,
    record.time AS stored_at,
    catalogued.variable,
    record.value,
    FALSE AS is_marked_as_error
FROM raw.records AS record
JOIN catalogue_parameters AS catalogued ON catalogued.parameter = record.parameter
-- The challenge writes -1 for what was not measured.
WHERE record.value IS DISTINCT FROM -1
