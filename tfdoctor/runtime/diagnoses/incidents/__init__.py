"""Diagnoses of errors, files and waits. One that examines a `SessionRecord` goes a level up."""
