-- One row per measurement of a variable that the study reads, by its standard concept or else its source's.
SELECT
    measured.person_id,
    measured.visit_occurrence_id,
    measured.measurement_type_concept_id AS type_id,
    COALESCE(standard.variable, own.variable) AS variable,
    COALESCE(standard.delay_minutes, own.delay_minutes) AS delay_minutes,
    measured.measurement_date,
    CASE
        WHEN REGEXP_MATCHES(measured.measurement_time, '^[0-9][0-9]?:[0-9][0-9](:[0-9.]+)?$')
            AND COALESCE(IS_MIDNIGHT(measured.measurement_datetime), TRUE)
            THEN MINUTES_AFTER(
                measured.measurement_date,
                60 * CAST(SPLIT_PART(measured.measurement_time, ':', 1) AS INTEGER) + CAST(SPLIT_PART(measured.measurement_time, ':', 2) AS INTEGER)
            )
        ELSE measured.measurement_datetime
    END AS timed_at,
    COALESCE(measured.value_as_number, BOUND_IN(measured.value_source_value)) AS value,
    measured.operator_concept_id IN (4171756, 4172704, 4171754, 4171755)
        OR (measured.value_as_number IS NULL AND BOUND_IN(measured.value_source_value) IS NOT NULL) AS is_bound,
    IF(COALESCE(standard.variable, own.variable) = 'gcs_verbal', IS_TUBE(measured.value_source_value), NULL) AS has_tube,
    NULLIF(COALESCE(
        unit.unit,
        REPLACE(REPLACE(REPLACE(LOWER(measured.unit_source_value), 'µ', 'u'), 'μ', 'u'), ' ', ''),
        'concept ' || CAST(NULLIF(measured.unit_concept_id, 0) AS TEXT)
    ), '') AS unit
FROM raw.measurement AS measured
LEFT JOIN catalogue_concepts AS standard ON standard.concept_id = measured.measurement_concept_id
LEFT JOIN catalogue_concepts AS own ON own.concept_id = measured.measurement_source_concept_id
LEFT JOIN catalogue_unit_concepts AS unit ON unit.concept_id = measured.unit_concept_id
WHERE COALESCE(standard.variable, own.variable) IN (SELECT variable FROM catalogue_read)
