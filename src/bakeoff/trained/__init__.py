"""A model that is trained already, whoever made it: loading it, giving it its columns, and asking it."""
