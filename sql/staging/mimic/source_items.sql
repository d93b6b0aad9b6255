-- One row per item of the tables that hold readings.
WITH counted AS (
    SELECT 'chart' AS place, itemid, n_rows FROM items_in_chartevents
    UNION ALL SELECT 'lab', itemid, n_rows FROM items_in_labevents
    UNION ALL SELECT 'output', itemid, n_rows FROM items_in_outputevents
)

SELECT counted.place, CAST(counted.itemid AS TEXT) AS item, known.variable, counted.n_rows, CAST(NULL AS BIGINT) AS n_patients
FROM counted
LEFT JOIN catalogue_all_items AS known ON known.itemid = counted.itemid
