-- One row per event of a catalogued item. Charted items are coded LAB too, and have a stay's id.
SELECT
    event.subject_id,
    event.hadm_id,
    item.itemid,
    CASE
        WHEN event.code NOT LIKE 'LAB//%' THEN 'output'
        WHEN event.icustay_id IS NULL THEN 'lab'
        ELSE 'chart'
    END AS place,
    event.time AS charttime,
    CAST(NULL AS TIMESTAMP) AS storetime,
    -- MEDS keeps single precision, in which a rise from 0.9 to 1.2 would fall short of 0.3.
    CAST(CAST(IF(ABS(event.numeric_value) < 1e9, event.numeric_value, NULL) AS DECIMAL(18, 4)) AS DOUBLE) AS valuenum,
    event.text_value AS value,
    SPLIT_PART(event.code, '//', 3) AS valueuom
FROM raw.data AS event
JOIN catalogue_items AS item ON CAST(item.itemid AS TEXT) = SPLIT_PART(event.code, '//', 2)
WHERE event.code LIKE 'LAB//%' OR event.code LIKE 'SUBJECT_FLUID_OUTPUT//%'
