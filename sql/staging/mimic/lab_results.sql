-- One row per laboratory result of a catalogued variable, and admission that it may belong to.
WITH results AS (
    SELECT
        event.*,
        item.variable,
        item.role,
        item.delay_minutes,
        unit.unit,
        -- MIMIC-IV moves a result that is no plain number into the comments.
        CASE WHEN event.valuenum IS NULL THEN COALESCE(BOUND_IN(event.value), BOUND_IN(event.comments)) END
            AS bound
    FROM raw.labevents AS event
    JOIN catalogue_items AS item ON item.itemid = event.itemid AND item.role <> 'specimen'
    -- An item has one unit, so a spelling that is not known is taken for that one.
    LEFT JOIN catalogue_units AS unit ON unit.variable = item.variable
        AND unit.unit = REPLACE(REPLACE(REPLACE(LOWER(event.valueuom), 'µ', 'u'), 'μ', 'u'), ' ', '')
)

SELECT
    COALESCE(result.hadm_id, admission.admission_id) AS admission_id,
    result.charttime AS charted_at,
    -- MIMIC-III does not say when a result came. It cannot have been known at the draw.
    COALESCE(result.storetime, MINUTES_AFTER(result.charttime, result.delay_minutes)) AS stored_at,
    result.variable,
    COALESCE(result.valuenum, result.bound) AS value,
    result.unit,
    CASE
        WHEN result.hadm_id IS NULL AND admission.admission_id IS NULL THEN 'outside any stay'
        WHEN result.role = 'arterial' AND venous.charttime IS NOT NULL THEN 'not arterial'
        WHEN result.bound IS NOT NULL THEN 'a bound'
        WHEN admission.admission_id IS NOT NULL THEN 'found by patient'
    END AS note
FROM results AS result
LEFT JOIN venous_samples AS venous ON venous.subject_id = result.subject_id
    AND venous.charttime = result.charttime AND venous.specimen_id = COALESCE(result.specimen_id, 0)
-- Without an admission's id, it belongs by patient and time. The week before gives a baseline.
LEFT JOIN recorded_admissions AS admission
    ON admission.subject_id = IF(result.hadm_id IS NULL, result.subject_id, NULL)
    AND result.charttime >= admission.admitted_at - INTERVAL '7' DAY
    AND result.charttime <= COALESCE(admission.discharged_at, result.charttime)
