"""The city's station status, kept in parts by time, so that a poll touches only the last of them."""
