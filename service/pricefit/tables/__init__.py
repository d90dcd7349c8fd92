"""A user's file → a stored typed table.

    formats/    the file's bytes → a grid of cells
    layout/     which rows of the grid are the header, and which are sales
    infer/      a sample of a column's cells → its type and its ColumnParser
    parse/      what one cell means, for tables and predictions alike
    convert/    whole columns of text → numbers, days or level codes
    stored/     the files of the result, and how several tables are joined

`read` runs these steps, `table` reads the result back, and `export` hands a file back with columns added.
"""
