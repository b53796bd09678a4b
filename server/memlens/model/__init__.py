"""Models: naming them, running them in a host process, and caching their traces."""
