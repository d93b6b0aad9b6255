-- One row per amount of urine, or of a user's own output.
WITH outputs AS (
    SELECT event.*, item.variable, item.unit, item.role
    FROM raw.outputevents AS event
    JOIN catalogue_items AS item ON item.itemid = event.itemid
),

-- Irrigant is charted as it goes into the bladder, and again with the urine as it comes out.
irrigations AS (
    SELECT
        hadm_id, charttime, variable,
        MAX(storetime) AS storetime,
        SUM(IF(role = 'irrigant out', value, NULL)) - SUM(IF(role = 'irrigant in', value, NULL)) AS surplus
    FROM outputs
    WHERE role IN ('irrigant in', 'irrigant out') AND iserror IS DISTINCT FROM 1
    GROUP BY hadm_id, charttime, variable
)

SELECT
    hadm_id AS admission_id, charttime AS charted_at, storetime AS stored_at, variable, value, unit,
    CASE WHEN iserror = 1 THEN 'marked as an error' END AS note
FROM outputs
WHERE role NOT IN ('irrigant in', 'irrigant out')
UNION ALL
-- Unless both stand at one time, and no less came out than went in, the urine's share is unknown.
SELECT hadm_id, charttime, storetime, variable, surplus, NULL, IF(surplus >= 0, NULL, 'irrigant')
FROM irrigations
