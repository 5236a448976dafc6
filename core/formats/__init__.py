"""One module per file format; `table` lists them."""
