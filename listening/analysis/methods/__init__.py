"""The methods section of a report, derived from a study's settings and data.

The text is public. It contains counts, fixed categories and the questions that listeners were asked, and never a
study's name, a path, a listener's id, or free text from a listener or about one.
"""
