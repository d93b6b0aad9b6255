-- One row per charted or laboratory value of a catalogued variable, in the catalogue's unit.
-- Readings go by admission, because many rows lack an ICU stay's id.
SELECT
    event.hadm_id AS admission_id,
    event.charttime AS charted_at,
    event.storetime AS stored_at,
    item.variable,
    CASE WHEN item.is_fahrenheit THEN (event.valuenum - 32) * 5 / 9 ELSE event.valuenum END AS value,
    COALESCE(event.error, 0) = 1 AS is_marked_as_error
FROM events AS event
JOIN catalogue_items AS item ON item.itemid = event.itemid
