"""The content of a report, built once, and the formats that show it."""
