-- One row per measurement of a catalogued variable, and admission that it may belong to.
WITH clocks AS (
    -- Many sites write midnight where they have only a date.
    SELECT variable, COUNT(*) >= 20 AND AVG(IF(IS_MIDNIGHT(timed_at), 1.0, 0.0)) > 0.9 AS has_dates_alone
    FROM concept_readings
    WHERE timed_at IS NOT NULL
    GROUP BY variable
),

-- A laboratory result with only a date counts from that day's end. A vital sign then has no use.
timed_readings AS (
    SELECT
        reading.*,
        CASE
            WHEN reading.timed_at IS NOT NULL AND NOT clock.has_dates_alone THEN reading.timed_at
            WHEN reading.delay_minutes > 0 THEN END_OF_DAY(reading.measurement_date)
        END AS charted_at
    FROM concept_readings AS reading
    LEFT JOIN clocks AS clock ON clock.variable = reading.variable
),

marked_readings AS (
    SELECT
        *,
        IF(ROW_NUMBER() OVER (PARTITION BY person_id, variable, charted_at, value ORDER BY visit_occurrence_id NULLS LAST, unit NULLS LAST) > 1, 'a copy', NULL)
            AS note
    FROM timed_readings
    WHERE delay_minutes > 0
    UNION ALL
    SELECT
        reading.*,
        CASE
            -- A blood gas's temperature is the analyser's setting.
            WHEN reading.variable = 'temperature' AND reading.type_id = 32856 THEN 'a copy'
            -- Pounds and kilograms overlap, and so do inches and a child's centimetres.
            WHEN reading.variable IN ('weight', 'height') AND reading.unit IS NULL AND NOT known.has_stated_unit THEN 'no unit'
        END
    FROM timed_readings AS reading
    LEFT JOIN catalogue_variables AS known ON known.variable = reading.variable
    WHERE reading.delay_minutes = 0
),

-- One of no visit, or of a visit that is no admission, belongs by patient and time.
linked_readings AS (
    SELECT reading.*, IF(COALESCE(visit.is_admission, TRUE), reading.visit_occurrence_id, NULL) AS admission_id
    FROM marked_readings AS reading
    LEFT JOIN visits AS visit ON visit.admission_id = reading.visit_occurrence_id
)

SELECT
    COALESCE(reading.admission_id, admission.admission_id) AS admission_id,
    reading.charted_at,
    -- No column says when a result came. It cannot have been known at the draw.
    MINUTES_AFTER(reading.charted_at, reading.delay_minutes) AS stored_at,
    reading.variable,
    IF(reading.has_tube, NULL, reading.value) AS value,
    reading.unit,
    CASE
        WHEN reading.note IS NOT NULL AND COALESCE(reading.admission_id, admission.admission_id) IS NOT NULL THEN reading.note
        WHEN COALESCE(reading.admission_id, admission.admission_id) IS NULL THEN 'outside any stay'
        WHEN reading.has_tube THEN 'a placeholder'
        WHEN reading.is_bound THEN 'a bound'
        WHEN admission.admission_id IS NOT NULL THEN 'found by patient'
    END AS note,
    CAST(NULL AS TIMESTAMP) AS replaced_at
FROM linked_readings AS reading
-- The week before an admission gives a baseline.
LEFT JOIN recorded_admissions AS admission
    ON admission.subject_id = IF(reading.admission_id IS NULL, reading.person_id, NULL)
    AND reading.charted_at >= admission.admitted_at - INTERVAL '7' DAY
    AND reading.charted_at <= COALESCE(admission.discharged_at, reading.charted_at)
