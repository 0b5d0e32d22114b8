"""What a report says, one topic a file. Each turns the record into blocks, and knows no format."""
