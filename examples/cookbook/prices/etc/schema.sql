-- SQLite has no decimal type, and keeps every digit only in a text. Elsewhere, make the amount a DECIMAL(12,2).
CREATE TABLE price (sku VARCHAR(20) PRIMARY KEY CHECK (sku <> ''), name TEXT, amount TEXT NOT NULL, valid_from DATE);
