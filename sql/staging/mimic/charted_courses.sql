-- One row per time that a running treatment was charted, and how long that holds if no other follows.
SELECT
    event.hadm_id AS admission_id,
    event.charttime AS charted_at,
    event.storetime AS stored_at,
    item.variable,
    CAST(1 AS DOUBLE) AS value,
    6 AS lasts_hours
FROM raw.chartevents AS event
JOIN catalogue_items AS item ON item.itemid = event.itemid AND item.role = 'running'
WHERE event.error IS DISTINCT FROM 1 AND event.value IS NOT NULL
UNION ALL
SELECT admission_id, charted_at, stored_at, variable, value, 2 FROM carevue_rates
