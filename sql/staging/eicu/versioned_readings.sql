-- One row per laboratory result, and per revision of it: another row of the same test and draw.
WITH results AS (
    SELECT
        result.patientunitstayid, result.labresultoffset, result.labresultrevisedoffset, named.name, named.variable,
        COALESCE(result.labresult, BOUND_IN(result.labresulttext)) AS value,
        result.labresult IS NULL AND BOUND_IN(result.labresulttext) IS NOT NULL AS is_bound
    FROM raw.lab AS result
    JOIN catalogue_eicu AS named ON named.place = 'lab' AND named.name = LOWER(result.labname)
    WHERE named.variable IN (SELECT variable FROM catalogue_read)
),

-- Of two results that came in the same minute, neither is known to be the revision.
revisions AS (
    SELECT
        patientunitstayid, labresultoffset, labresultrevisedoffset, name, variable,
        (MIN(value) + MAX(value)) / 2 AS value,
        MAX(IF(is_bound, 1, 0)) AS is_bound
    FROM results
    GROUP BY patientunitstayid, labresultoffset, labresultrevisedoffset, name, variable
)

SELECT
    COALESCE(stay.patienthealthsystemstayid, -1) AS admission_id,
    MINUTES_AFTER(COALESCE(stay.entered_at, CAST('2100-01-01' AS TIMESTAMP)), result.labresultoffset) AS charted_at,
    MINUTES_AFTER(stay.entered_at, GREATEST(result.labresultoffset, result.labresultrevisedoffset)) AS stored_at,
    result.variable,
    IF(result.name = 'base deficit', -ABS(result.value), result.value) AS value,
    CAST(NULL AS TEXT) AS unit,
    IF(result.is_bound = 1, 'a bound', NULL) AS note,
    CONCAT(result.patientunitstayid, ' ', result.labresultoffset, ' ', result.name) AS event_id,
    result.labresultrevisedoffset AS known_time,
    0 AS position,
    FALSE AS is_blank
FROM revisions AS result
LEFT JOIN unit_stays AS stay ON stay.patientunitstayid = result.patientunitstayid
-- A step-down unit's results from before the ICU give a baseline.
WHERE COALESCE(stay.is_studied, TRUE) OR stay.minutes_after_first + result.labresultoffset < 0 AND NOT stay.is_icu
