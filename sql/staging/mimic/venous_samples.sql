-- One row per blood gas that is said not to be arterial.
SELECT event.subject_id, event.charttime, COALESCE(event.specimen_id, 0) AS specimen_id
FROM raw.labevents AS event
JOIN catalogue_items AS item ON item.itemid = event.itemid AND item.role = 'specimen'
WHERE event.value IS NOT NULL
GROUP BY event.subject_id, event.charttime, COALESCE(event.specimen_id, 0)
HAVING MAX(IF(UPPER(event.value) LIKE 'ART%', 1, 0)) = 0
