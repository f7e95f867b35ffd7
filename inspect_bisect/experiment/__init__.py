"""Decides once what is compared, on what and how, and says whether an all-clear may be given."""
