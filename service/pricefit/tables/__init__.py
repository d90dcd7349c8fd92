"""A user's file → a stored typed table.

    formats/    the file's bytes → a grid of cells
    layout/     which rows of the grid are the header, and which are sales
    infer/      a sample of a column's cells → its type and its ColumnParser
    parse/      what one cell means, for tables and predictions alike
    convert/    whole columns of text → numbers, days or level codes
    stored/     the files of the result, and how several tables are joined

`read` runs these steps, `table` reads the result back, and `export` hands a file back with columns added.

Terms:

    level       one of a category's distinct values. It is stored as an index, its code
    slot        a column's position in the file, from 0
    plain       a number with no currency, unit or thousands marks, which Polars can parse unaided
    typed       a format that has numbers of its own: a workbook, Parquet or JSON
    bad cell    text that cannot be read as its column's type. It becomes missing, with a note
    like        a trained model's parsers, by which a file that is to be priced is read
"""
