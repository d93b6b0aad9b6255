-- One row per charted part of the GCS. This spares the other readings a second pass.
SELECT
    event.hadm_id AS admission_id,
    event.charttime AS charted_at,
    event.storetime AS stored_at,
    CAST(NULL AS TIMESTAMP) AS replaced_at,
    item.variable,
    event.valuenum AS value
FROM raw.chartevents AS event
JOIN catalogue_items AS item ON item.itemid = event.itemid AND item.role = 'part of gcs'
WHERE event.error IS DISTINCT FROM 1 AND NOT COALESCE(IS_TUBE(event.value), FALSE)
