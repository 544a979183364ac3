"""`tfdoctor probe`: a small, correct program around the user's input function."""


class BadRequest(Exception):
    """The command line names something that can't be probed."""
