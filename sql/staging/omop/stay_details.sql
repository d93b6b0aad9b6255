-- One row per stay, with its patient's own columns.
SELECT
    stay.stay_id,
    IF(person.ethnicity_concept_id = 38003563, 'Hispanic', CASE person.race_concept_id
        WHEN 8527 THEN 'White' WHEN 8516 THEN 'Black' WHEN 8515 THEN 'Asian' WHEN 8657 THEN 'Native American'
        WHEN 8557 THEN 'Pacific Islander'
    END) AS ethnicity
FROM icu_stays AS stay
LEFT JOIN raw.person AS person ON person.person_id = stay.subject_id
