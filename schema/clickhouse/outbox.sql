-- Added to the SQLite file of a collector that ships to ClickHouse.

-- When each waiting profile came, so that a deletion takes only those from before it.
CREATE TABLE IF NOT EXISTS arrivals (id INTEGER PRIMARY KEY, unix_ms INTEGER NOT NULL);

CREATE TRIGGER IF NOT EXISTS note_arrival AFTER INSERT ON profile_heads BEGIN
    INSERT INTO arrivals VALUES (new.id, round((julianday() - 2440587.5) * 86400000));
END;
