-- One row per charted oxygen device. `charted_readings` takes from it whether there is a tube.
SELECT
    event.hadm_id AS admission_id,
    event.charttime AS charted_at,
    event.storetime AS stored_at,
    'supplemental_oxygen' AS variable,
    CAST(GIVES_OXYGEN(event.value) AS DOUBLE) AS value,
    CAST(NULL AS TEXT) AS unit,
    CAST(NULL AS TEXT) AS note
FROM raw.chartevents AS event
JOIN catalogue_items AS item ON item.itemid = event.itemid AND item.role = 'oxygen device'
WHERE event.error IS DISTINCT FROM 1 AND GIVES_OXYGEN(event.value) IS NOT NULL
