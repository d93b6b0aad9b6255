-- One row per start of a systemic antibiotic, and per culture that was taken. What has only a date
-- happened on that day, and is known at its end.
WITH orders AS (
    SELECT
        hadm_id AS admission_id,
        COALESCE(starttime, startdate) AS charted_at,
        starttime IS NULL AS has_date_alone,
        'antibiotic' AS variable
    FROM raw.prescriptions
    WHERE REGEXP_MATCHES(LOWER(drug), $antibiotics)
        AND NOT REGEXP_MATCHES(LOWER(drug), 'cream|oint|gel|ophth|opth|otic|lock|desensit')
        AND NOT REGEXP_MATCHES(UPPER(COALESCE(route, '')), '^(O[USD]|A[USD]|TP|NU)$|EYE|EAR')
    UNION ALL
    SELECT
        COALESCE(culture.hadm_id, admission.admission_id),
        COALESCE(culture.charttime, culture.chartdate),
        culture.charttime IS NULL,
        'culture'
    FROM raw.microbiologyevents AS culture
    -- One from the emergency department has no admission, and belongs by patient and time.
    LEFT JOIN admissions AS admission
        ON admission.subject_id = IF(culture.hadm_id IS NULL, culture.subject_id, NULL)
        AND culture.chartdate BETWEEN admission.admitted_at - INTERVAL '4' DAY AND admission.discharged_at
)

SELECT DISTINCT
    admission_id,
    charted_at,
    IF(has_date_alone, charted_at + INTERVAL '1' DAY, charted_at) AS stored_at,
    variable,
    CAST(1 AS DOUBLE) AS value,
    CAST(NULL AS TEXT) AS unit,
    CAST(NULL AS TEXT) AS note
FROM orders
WHERE admission_id IS NOT NULL AND charted_at IS NOT NULL
