-- IS_TUBE(words): whether a verbal score stands for a tube: "No Response-ETT", or "1.0 ET/Trach".
SELECT REGEXP_MATCHES(UPPER($1), 'ETT|ET/TRACH')
