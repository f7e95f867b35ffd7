"""promptfoo's assertions. To add a type, write a function from `Given` to `Grade` and list it in `table.py`."""
