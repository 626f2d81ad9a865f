-- Inserts, indexes, joins and sorts in memory.
-- Usage: sqlite3 -cmd '.parameter set @rows ROWS' :memory: '.read work.sql'
CREATE TABLE item(id INTEGER PRIMARY KEY, owner INTEGER, name TEXT);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < @rows)
INSERT INTO item SELECT i, i * 7919 % 5000, printf('%x-%.*c', i * 2654435761, i % 90, 'x') FROM n;
CREATE INDEX by_name ON item(name);
CREATE INDEX by_owner ON item(owner);
UPDATE item SET name = upper(name) || replace(name, '-', '+') WHERE id % 3 = 0;
DELETE FROM item WHERE id % 7 = 0;
SELECT count(*), sum(length(names)) FROM (SELECT group_concat(name) AS names FROM item GROUP BY owner);
SELECT count(DISTINCT substr(a.name, 1, 4) || lower(b.name)) FROM item a JOIN item b ON b.id = a.owner;
