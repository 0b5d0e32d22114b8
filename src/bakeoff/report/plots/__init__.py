"""What a report draws: charts as data, and their SVG."""
