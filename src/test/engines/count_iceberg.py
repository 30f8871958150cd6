"""Scans a table of a SQLite catalog with each filter, and prints the row and file counts."""
import sys

from pyiceberg.catalog.sql import SqlCatalog

output_directory, table_name, *filters = sys.argv[1:]
catalog = SqlCatalog("sediment", uri=f"sqlite:///{output_directory}/_catalog.db")
table = catalog.load_table(table_name)
for row_filter in filters:
    scan = table.scan(row_filter=row_filter)
    print(f"row [{scan.to_arrow().num_rows}, {len(list(scan.plan_files()))}]")
