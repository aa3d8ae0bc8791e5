"""`python -m alois`."""

from alois.cli.main import main

main()
