-- One row per amount.
SELECT hadm_id, itemid, charttime, storetime, valuenum AS value, 0 AS iserror FROM item_events WHERE place = 'output'
