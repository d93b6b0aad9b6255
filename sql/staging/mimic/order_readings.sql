-- One row per start of a systemic antibiotic, and per culture that was taken. What has only a date
-- counts from the end of that day, the first moment by which it had surely happened.
WITH orders AS (
    SELECT
        hadm_id AS admission_id,
        COALESCE(starttime, DATE_TRUNC('day', startdate) + INTERVAL '1' DAY) AS charted_at,
        'antibiotic' AS variable
    FROM raw.prescriptions
    WHERE IS_ANTIBIOTIC(drug)
        AND NOT REGEXP_MATCHES(UPPER(COALESCE(route, '')), '^(O[USD]|A[USD]|TP|NU)$|EYE|EAR')
    UNION ALL
    SELECT
        COALESCE(culture.hadm_id, admission.admission_id),
        COALESCE(culture.charttime, DATE_TRUNC('day', culture.chartdate) + INTERVAL '1' DAY),
        'culture'
    FROM raw.microbiologyevents AS culture
    -- One from the emergency department has no admission, and belongs by patient and time.
    LEFT JOIN recorded_admissions AS admission
        ON admission.subject_id = IF(culture.hadm_id IS NULL, culture.subject_id, NULL)
        AND culture.chartdate >= admission.admitted_at - INTERVAL '4' DAY
        AND culture.chartdate <= COALESCE(admission.discharged_at, culture.chartdate)
    -- A swab that looks for carriage is routine, and shows no suspicion of infection.
    WHERE $count_screening_swabs OR NOT (
        REGEXP_MATCHES(UPPER(COALESCE(culture.spec_type_desc, '')), $screening_swabs)
        OR REGEXP_MATCHES(UPPER(COALESCE(culture.test_name, '')), $screening_swabs)
    )
)

SELECT DISTINCT
    admission_id,
    charted_at,
    charted_at AS stored_at,
    variable,
    CAST(1 AS DOUBLE) AS value,
    CAST(NULL AS TEXT) AS unit,
    CAST(NULL AS TEXT) AS note
FROM orders
WHERE admission_id IS NOT NULL AND charted_at IS NOT NULL
