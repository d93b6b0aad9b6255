-- One row per first stay, with the hours that a study has of it: its window, however long it lasted.
-- With no end, it may still be running if the source's last reading came by `may_run_until` hours.
SELECT admission_id, entry_hour AS first_hour, CAST($hours AS INTEGER) AS n_hours, CAST($hours AS DOUBLE) AS may_run_until
FROM first_stays
