-- One row per laboratory result.
SELECT *, 0 AS specimen_id, value AS comments FROM item_events WHERE place = 'lab'
