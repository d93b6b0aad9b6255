-- One row per procedure.
SELECT * FROM courses WHERE place = 'procedure'
