-- One row per amount of urine.
SELECT
    event.hadm_id AS admission_id,
    event.charttime AS charted_at,
    event.storetime AS stored_at,
    item.variable,
    event.value,
    item.unit,
    CASE
        WHEN event.iserror = 1 THEN 'marked as an error'
        -- What went into the bladder is charted again when it comes out.
        WHEN item.role = 'irrigant' THEN 'subtracted'
    END AS note
FROM raw.outputevents AS event
JOIN catalogue_items AS item ON item.itemid = event.itemid
