"""Offline HTML reports, and the tables that they share with the command line."""
