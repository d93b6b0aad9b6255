-- One row per start of an infusion or a procedure, with the next end of the same order.
WITH timed AS (
    SELECT *, MIN(IF(is_end, charttime, NULL)) OVER (
        PARTITION BY hadm_id, itemid, order_id ORDER BY charttime DESC, is_end
        ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW
    ) AS endtime
    FROM item_events
    WHERE place IN ('infusion', 'procedure')
)

SELECT
    hadm_id, itemid, place, storetime, charttime AS starttime, COALESCE(endtime, charttime + INTERVAL '1' HOUR) AS endtime,
    valuenum AS rate, valueuom AS rateuom, CAST(NULL AS DOUBLE) AS patientweight, CAST(NULL AS TEXT) AS statusdescription
FROM timed
WHERE NOT is_end
