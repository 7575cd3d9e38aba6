"""The five steps. Each is a function from tables to a table, and knows no paths."""
