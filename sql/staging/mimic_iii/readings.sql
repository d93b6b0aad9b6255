-- One row per charted value of a catalogued variable, in the catalogue's unit.
-- Readings go by admission, because many rows lack an ICU stay's id.
SELECT
    chart.hadm_id AS admission_id,
    chart.charttime AS charted_at,
    item.variable,
    CASE WHEN item.is_fahrenheit THEN (chart.valuenum - 32) * 5 / 9 ELSE chart.valuenum END AS value,
    COALESCE(chart.error, 0) = 1 AS is_marked_as_error
FROM raw.chartevents AS chart
JOIN catalogue_items AS item ON item.itemid = chart.itemid
