"""From unknown points to objects, and from objects to groups that a user can name."""
