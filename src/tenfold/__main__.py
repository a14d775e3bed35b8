"""Lets `python -m tenfold` stand for the `tenfold` command."""

from tenfold.cli.main import main

if __name__ == "__main__":
    main()
