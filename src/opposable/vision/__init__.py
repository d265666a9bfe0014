"""Reads pixels where there is no tree: OCR and picture matching."""
