"""An audit or a function, written out for people and programs."""
