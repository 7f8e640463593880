//! Reads tables of numbers from CSV files as people save them.
