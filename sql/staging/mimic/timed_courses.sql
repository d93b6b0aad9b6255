-- One row per infusion at one rate, and per session of dialysis.
SELECT
    event.hadm_id AS admission_id,
    event.starttime AS started_at,
    event.endtime AS ended_at,
    event.storetime AS stored_at,
    item.variable,
    event.rate * CASE LOWER(event.rateuom)
        WHEN 'mcg/min' THEN 1 / NULLIF(event.patientweight, 0)
        WHEN 'mg/kg/min' THEN 1000
        WHEN 'units/hour' THEN CAST(1 AS DOUBLE) / 60
        ELSE 1
    END AS value
FROM infusion_events AS event
JOIN catalogue_items AS item ON item.itemid = event.itemid
WHERE event.rate IS NOT NULL AND event.statusdescription IS DISTINCT FROM 'Rewritten'
UNION ALL
SELECT event.hadm_id, event.starttime, event.endtime, event.storetime, item.variable, 1
FROM procedure_events AS event
JOIN catalogue_items AS item ON item.itemid = event.itemid
WHERE event.statusdescription IS DISTINCT FROM 'Rewritten'
