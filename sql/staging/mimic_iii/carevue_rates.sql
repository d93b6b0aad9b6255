-- One row per charted rate of an infusion. A dose by the minute is divided by the weight so far.
WITH rates AS (
    SELECT DISTINCT event.hadm_id, event.charttime, event.storetime, event.rate, event.rateuom, item.variable, item.role
    FROM raw.inputevents_cv AS event
    JOIN catalogue_items AS item ON item.itemid = event.itemid
    WHERE event.rate IS NOT NULL
),

weighed AS (
    SELECT event.hadm_id, GREATEST(event.charttime, event.storetime) AS known_at, event.valuenum
    FROM raw.chartevents AS event
    JOIN catalogue_items AS item ON item.itemid = event.itemid AND item.variable = 'weight'
    WHERE event.valuenum > 1
)

SELECT
    dose.hadm_id AS admission_id,
    dose.charttime AS charted_at,
    dose.storetime AS stored_at,
    dose.variable,
    dose.rate / CASE
        WHEN dose.role = 'by the minute' THEN MIN(weight.valuenum)
        WHEN LOWER(dose.rateuom) = 'uhr' THEN 60
        ELSE 1
    END AS value
FROM rates AS dose
LEFT JOIN weighed AS weight ON weight.hadm_id = IF(dose.role = 'by the minute', dose.hadm_id, NULL)
    AND weight.known_at <= GREATEST(dose.charttime, dose.storetime)
GROUP BY dose.hadm_id, dose.charttime, dose.storetime, dose.rate, dose.rateuom, dose.variable, dose.role
