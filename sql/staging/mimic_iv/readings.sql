-- One row per charted or laboratory value of a catalogued variable, in the catalogue's unit.
WITH events AS (
    SELECT hadm_id, itemid, charttime, storetime, valuenum FROM raw.chartevents
    UNION ALL
    SELECT hadm_id, itemid, charttime, storetime, valuenum FROM raw.labevents
)

SELECT
    event.hadm_id AS admission_id,
    event.charttime AS charted_at,
    event.storetime AS stored_at,
    item.variable,
    CASE WHEN item.is_fahrenheit THEN (event.valuenum - 32) * 5 / 9 ELSE event.valuenum END AS value,
    FALSE AS is_marked_as_error
FROM events AS event
JOIN catalogue_items AS item ON item.itemid = event.itemid
