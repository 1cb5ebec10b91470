"""`python -m wattsplit`."""

from wattsplit.cli import main

main()
