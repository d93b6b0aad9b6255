-- One row per visit detail in an ICU, by its concept or by its care site's name.
SELECT
    detail.visit_detail_id,
    detail.visit_occurrence_id AS admission_id,
    COALESCE(detail.visit_detail_start_datetime, detail.visit_detail_start_date) AS entered_at,
    COALESCE(detail.visit_detail_end_datetime, END_OF_DAY(detail.visit_detail_end_date)) AS left_at,
    site.care_site_name AS care_unit
FROM raw.visit_detail AS detail
LEFT JOIN raw.care_site AS site ON site.care_site_id = detail.care_site_id
LEFT JOIN catalogue_concepts AS standard ON standard.variable = 'icu' AND standard.concept_id = detail.visit_detail_concept_id
LEFT JOIN catalogue_concepts AS own ON own.variable = 'icu' AND own.concept_id = detail.visit_detail_source_concept_id
WHERE COALESCE(standard.concept_id, own.concept_id) IS NOT NULL OR NAMES_AN_ICU(site.care_site_name)
    -- Neurology's concept covers its wards as well as its intermediate care unit.
    OR (detail.visit_detail_concept_id = 4150070 AND LOWER(site.care_site_name) LIKE '%intermediate%')
