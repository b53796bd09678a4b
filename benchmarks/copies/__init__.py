"""How well copies are found, credited and licensed, and how fast."""
