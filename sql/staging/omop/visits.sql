-- One row per visit. One that has only dates lasts from the first day's start to the last day's end.
SELECT
    visit.visit_occurrence_id AS admission_id,
    visit.person_id AS subject_id,
    COALESCE(visit.visit_start_datetime, visit.visit_start_date) AS admitted_at,
    COALESCE(visit.visit_end_datetime, END_OF_DAY(visit.visit_end_date)) AS discharged_at,
    NULLIF(COALESCE(visit.discharged_to_concept_id, visit.discharge_to_concept_id), 0) AS discharged_to,
    site.care_site_name,
    -- An inpatient visit, a night in a place that is no clinic, home or laboratory, or any with an ICU stay.
    COALESCE(
        visit.visit_concept_id IN (9201, 262, 8717, 32037, 581379) OR icu.admission_id IS NOT NULL OR (
            visit.visit_end_date > visit.visit_start_date
            AND visit.visit_concept_id NOT IN (9202, 9203, 5083, 8756, 32036, 581458, 581476, 581477, 38004207, 42898160)
        ),
        FALSE
    ) AS is_admission
FROM raw.visit_occurrence AS visit
LEFT JOIN raw.care_site AS site ON site.care_site_id = visit.care_site_id
LEFT JOIN (SELECT DISTINCT admission_id FROM icu_beds) AS icu ON icu.admission_id = visit.visit_occurrence_id
