"""Reads tables for models to learn from or judge: delimited text, ARFF, Parquet, workbooks and flow logs."""
