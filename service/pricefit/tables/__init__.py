"""A user's file → a stored typed table.

    formats     the file's bytes → a grid of cells (delimited, workbooks, records, parquet; encodings, delimiters)
    layout      where the header is;  body: which rows below it are sales
    draft       one pass: plain numbers go straight to storage, and other cells wait as text (spill)
    guessing    a sample of a column's text → its Reading (evidence, meaning)
    finishing   that text → numbers, days or level codes (conversion), and each column's summary
    table       the stored result, read back (storage, parts)

`reading` runs these steps, and `export` hands a file back with columns added. `cells` defines what a cell means
(numerals, dates), for tables and predictions alike.
"""
