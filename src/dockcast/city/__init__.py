"""The city folder: what was added, which rows count, and the views that models read."""
