-- One row per event of a catalogued item.
SELECT
    event.subject_id,
    event.hadm_id,
    item.itemid,
    event.place,
    event.time AS charttime,
    IF(event.code LIKE 'LAB//RESULT//%', event.time, NULL) AS storetime,
    -- MEDS keeps single precision, in which a rise from 0.9 to 1.2 would fall short of 0.3.
    CAST(CAST(IF(ABS(event.numeric_value) < 1e9, event.numeric_value, NULL) AS DECIMAL(18, 4)) AS DOUBLE) AS valuenum,
    event.text_value AS value,
    COALESCE(NULLIF(event.valueuom, ''), event.unit) AS valueuom,
    event.order_id,
    event.code LIKE '%END//%' AS is_end
FROM coded_events AS event
JOIN (SELECT DISTINCT itemid FROM catalogue_items) AS item ON CAST(item.itemid AS TEXT) = event.item
