-- One row per charted oxygen device. `charted_readings` takes from it whether there is a tube.
WITH devices AS (
    -- Were it a condition on the event alone, an engine would try the patterns on every chart row.
    SELECT event.*, CASE WHEN item.role = 'oxygen device' THEN GIVES_OXYGEN(event.value) END AS gives_oxygen
    FROM raw.chartevents AS event
    JOIN catalogue_items AS item ON item.itemid = event.itemid AND item.role = 'oxygen device'
    WHERE event.error IS DISTINCT FROM 1
)

SELECT
    hadm_id AS admission_id,
    charttime AS charted_at,
    storetime AS stored_at,
    'supplemental_oxygen' AS variable,
    CAST(gives_oxygen AS DOUBLE) AS value,
    CAST(NULL AS TEXT) AS unit,
    CAST(NULL AS TEXT) AS note
FROM devices
WHERE gives_oxygen IS NOT NULL
