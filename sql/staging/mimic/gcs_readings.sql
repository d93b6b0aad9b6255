-- One row per time at which all three parts of the GCS were charted. With a tube there is no total.
SELECT
    event.hadm_id AS admission_id,
    event.charttime AS charted_at,
    MAX(event.storetime) AS stored_at,
    'gcs' AS variable,
    SUM(event.valuenum) AS value,
    CAST(NULL AS TEXT) AS unit,
    CAST(NULL AS TEXT) AS note
FROM raw.chartevents AS event
JOIN catalogue_items AS item ON item.itemid = event.itemid AND item.role = 'part of gcs'
WHERE event.error IS DISTINCT FROM 1 AND event.valuenum IS NOT NULL AND event.hadm_id IS NOT NULL
    AND NOT COALESCE(IS_TUBE(event.value), FALSE)
GROUP BY event.hadm_id, event.charttime
HAVING COUNT(*) = 3 AND COUNT(DISTINCT item.variable) = 3
