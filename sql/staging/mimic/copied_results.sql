-- One row per charted value that is a copy of a laboratory result, and that result.
SELECT
    result.admission_id,
    result.variable,
    result.value,
    result.charted_at AS drawn_at,
    event.itemid,
    event.charttime AS charted_at,
    GREATEST(event.charttime, event.storetime) AS stored_at
FROM raw.chartevents AS event
JOIN catalogue_items AS item ON item.itemid = event.itemid AND item.role = 'copy'
JOIN lab_results AS result
    ON result.admission_id = event.hadm_id AND result.variable = item.variable
    AND result.value = COALESCE(event.valuenum, BOUND_IN(event.value))
-- In MIMIC-III, many a copy's time is an hour off.
WHERE event.charttime BETWEEN result.charted_at - INTERVAL '2' HOUR AND result.charted_at + INTERVAL '2' HOUR
    AND event.error IS DISTINCT FROM 1
