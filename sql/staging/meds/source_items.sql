-- One row per item of the events that hold readings.
SELECT event.place, event.item, known.variable, COUNT(*) AS n_rows, COUNT(DISTINCT event.subject_id) AS n_patients
FROM coded_events AS event
LEFT JOIN catalogue_all_items AS known ON CAST(known.itemid AS TEXT) = event.item
WHERE event.place IN ('chart', 'lab', 'output')
GROUP BY event.place, event.item, known.variable
