-- One row per charted value that is a copy of a laboratory result, and that result.
WITH charted AS (
    SELECT
        event.hadm_id AS admission_id,
        item.variable,
        COALESCE(event.valuenum, BOUND_IN(event.value)) AS value,
        event.itemid,
        event.charttime AS charted_at,
        event.storetime AS stored_at
    FROM raw.chartevents AS event
    JOIN catalogue_items AS item ON item.itemid = event.itemid AND item.role = 'copy'
    WHERE event.error IS DISTINCT FROM 1
)

SELECT charted.*, result.charted_at AS drawn_at
FROM lab_results AS result
JOIN charted ON charted.admission_id = result.admission_id AND charted.variable = result.variable
    AND charted.value = result.value
-- In MIMIC-III, many a copy's time is an hour off.
WHERE charted.charted_at BETWEEN result.charted_at - INTERVAL '2' HOUR AND result.charted_at + INTERVAL '2' HOUR
