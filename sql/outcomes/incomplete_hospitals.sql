-- One row per hospital that records none of some group of variables that the label needs. Its stays
-- would all look negative.
SELECT DISTINCT hospital
FROM (
    SELECT place.hospital, needed.input_group, COUNT(recorded.variable) AS n_recorded
    FROM (SELECT DISTINCT hospital FROM icu_stays WHERE hospital IS NOT NULL) AS place
    CROSS JOIN catalogue_label_inputs AS needed
    LEFT JOIN recorded_variables AS recorded ON recorded.hospital = place.hospital AND recorded.variable = needed.variable
    GROUP BY place.hospital, needed.input_group
) AS tallied
WHERE n_recorded = 0
