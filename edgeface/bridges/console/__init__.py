"""A read-only web page that shows what the worker sees."""
