-- One row per concept that was measured, with its variable if the catalogue or the study has it.
SELECT
    'chart' AS place,
    'concept ' || CAST(COALESCE(NULLIF(measured.measurement_concept_id, 0), measured.measurement_source_concept_id, 0) AS TEXT) AS item,
    COALESCE(standard.variable, own.variable) AS variable,
    COUNT(*) AS n_rows,
    COUNT(DISTINCT measured.person_id) AS n_patients
FROM raw.measurement AS measured
LEFT JOIN catalogue_concepts AS standard ON standard.concept_id = measured.measurement_concept_id
LEFT JOIN catalogue_concepts AS own ON own.concept_id = measured.measurement_source_concept_id
GROUP BY 2, 3
