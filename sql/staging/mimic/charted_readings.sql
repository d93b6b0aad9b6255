-- One row per charted value of a catalogued variable.
WITH charted AS (
    SELECT
        event.*,
        item.variable,
        item.unit,
        -- A verbal score of 1 mostly stands for a tube: "No Response-ETT", or "1.0 ET/Trach".
        CASE WHEN item.variable = 'gcs_verbal' THEN REGEXP_MATCHES(UPPER(event.value), 'ETT|ET/TRACH') END
            AS has_tube,
        CASE WHEN event.valuenum IS NULL THEN BOUND_IN(event.value) END AS bound
    FROM raw.chartevents AS event
    JOIN catalogue_items AS item ON item.itemid = event.itemid
)

SELECT
    event.hadm_id AS admission_id,
    event.charttime AS charted_at,
    event.storetime AS stored_at,
    IF(event.has_tube, 'ventilated', event.variable) AS variable,
    IF(event.has_tube, 1, COALESCE(event.valuenum, event.bound)) AS value,
    event.unit,
    CASE
        WHEN event.error = 1 THEN 'marked as an error'
        WHEN copy.itemid IS NOT NULL THEN 'a copy'
        WHEN event.has_tube THEN 'a placeholder'
        WHEN event.bound IS NOT NULL THEN 'a bound'
    END AS note
FROM charted AS event
LEFT JOIN (SELECT DISTINCT admission_id, itemid, charted_at, value FROM copied_results) AS copy
    ON copy.admission_id = event.hadm_id AND copy.itemid = event.itemid
    AND copy.charted_at = event.charttime AND copy.value = COALESCE(event.valuenum, event.bound)
