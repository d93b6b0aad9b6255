-- One row per infusion at one rate.
SELECT * FROM courses WHERE place = 'infusion'
