-- MetaVision's inputs.
SELECT * FROM raw.inputevents_mv
