"""What a result says of an evaluation, beside the decision: summaries, notes and breakdowns."""
