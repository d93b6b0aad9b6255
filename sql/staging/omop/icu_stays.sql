-- One row per run of ICU beds with no gap of over an hour. Where no visit has such a bed, each
-- admission is a stay on the wards.
WITH moves AS (
    SELECT *, IF(entered_at <= MAX(left_at) OVER earlier + INTERVAL '1' HOUR, 0, 1) AS begins_a_stay
    FROM icu_beds
    WINDOW earlier AS (
        PARTITION BY admission_id ORDER BY entered_at, visit_detail_id ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
    )
),

numbered AS (
    SELECT *, SUM(begins_a_stay) OVER (PARTITION BY admission_id ORDER BY entered_at, visit_detail_id) AS stay_number
    FROM moves
),

runs AS (
    SELECT
        *,
        MAX(left_at) OVER (PARTITION BY admission_id, stay_number) AS last_left_at,
        MAX(IF(left_at IS NULL, 1, 0)) OVER (PARTITION BY admission_id, stay_number) AS is_open
    FROM numbered
),

stays AS (
    SELECT
        run.visit_detail_id AS stay_id, run.admission_id, visit.subject_id, run.entered_at,
        IF(run.is_open = 1, NULL, run.last_left_at) AS left_at, run.care_unit, visit.care_site_name AS hospital
    FROM runs AS run
    LEFT JOIN visits AS visit ON visit.admission_id = run.admission_id
    WHERE run.begins_a_stay = 1
    UNION ALL
    SELECT admission_id, admission_id, subject_id, admitted_at, discharged_at, care_site_name, NULL
    FROM visits
    CROSS JOIN (SELECT COUNT(*) AS n_beds FROM icu_beds) AS icu
    WHERE is_admission AND icu.n_beds = 0
)

SELECT
    stay.stay_id, stay.admission_id, stay.subject_id, stay.entered_at, stay.left_at,
    YEAR(stay.entered_at) - person.year_of_birth - IF(
        100 * MONTH(stay.entered_at) + DAY(stay.entered_at) < 100 * person.month_of_birth + COALESCE(person.day_of_birth, 1), 1, 0
    ) AS age,
    CASE person.gender_concept_id WHEN 8507 THEN 'male' WHEN 8532 THEN 'female' END AS sex,
    stay.care_unit,
    stay.hospital,
    CAST(NULL AS TIMESTAMP) AS recorded_from
FROM stays AS stay
LEFT JOIN raw.person AS person ON person.person_id = stay.subject_id
