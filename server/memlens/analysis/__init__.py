"""The pipeline that every front end calls, and the audit that it gives."""
