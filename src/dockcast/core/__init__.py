"""Pieces that every subject shares: errors, clocks, scores, splits, output."""
