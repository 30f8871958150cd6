"""Runs the statements on standard input in a local Spark, and prints each row.

The catalog "sediment" is the SQLite catalog of the output directory in the first argument.
"""
import sys

from pyspark.sql import SparkSession

output_directory, class_path = sys.argv[1:]
catalog_key = "spark.sql.catalog.sediment"
spark = (
    SparkSession.builder.master("local[1]")
    .config("spark.driver.host", "127.0.0.1")
    .config("spark.driver.bindAddress", "127.0.0.1")
    .config("spark.driver.extraClassPath", class_path)
    .config("spark.driver.extraJavaOptions", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")
    .config("spark.ui.enabled", "false")
    .config("spark.sql.shuffle.partitions", "1")
    .config("spark.sql.session.timeZone", "UTC")
    .config(catalog_key, "org.apache.iceberg.spark.SparkCatalog")
    .config(catalog_key + ".type", "jdbc")
    .config(catalog_key + ".uri", f"jdbc:sqlite:{output_directory}/_catalog.db?busy_timeout=30000")
    .config(catalog_key + ".warehouse", output_directory)
    .config(catalog_key + ".cache-enabled", "false")
    .getOrCreate()
)
for statement in sys.stdin.read().split(";\n"):
    if statement.strip():
        for row in spark.sql(statement).collect():
            print("row [" + ", ".join(map(str, row)) + "]", flush=True)
