-- One row per charted value.
SELECT *, 0 AS error FROM item_events WHERE place = 'chart'
