-- One row per value of a catalogued variable.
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
