-- One row per charted value of a catalogued variable.
WITH charted AS (
    SELECT
        event.*,
        item.variable,
        item.unit,
        CASE WHEN item.variable = 'gcs_verbal' THEN IS_TUBE(event.value) END AS has_tube,
        CASE
            WHEN item.role = 'ventilator mode' THEN IF(REGEXP_MATCHES(UPPER(event.value), '^(STANDBY|NIV|DUOPAP)'), 0, 1)
            WHEN item.role = 'oxygen device' THEN IF(REGEXP_MATCHES(UPPER(event.value), 'ENDOTRACH|TRACHEOSTOMY TUBE|VENTILATOR'), 1, 0)
            ELSE event.valuenum
        END AS number,
        CASE WHEN event.valuenum IS NULL THEN BOUND_IN(event.value) END AS bound
    FROM raw.chartevents AS event
    JOIN catalogue_items AS item ON item.itemid = event.itemid AND item.role <> 'running'
    -- A mode or a device is its words.
    WHERE event.value IS NOT NULL OR item.role NOT IN ('ventilator mode', 'oxygen device')
)

SELECT
    event.hadm_id AS admission_id,
    event.charttime AS charted_at,
    event.storetime AS stored_at,
    IF(event.has_tube, 'ventilated', event.variable) AS variable,
    IF(event.has_tube, 1, COALESCE(event.number, event.bound)) AS value,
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
