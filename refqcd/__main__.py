"""`python -m refqcd` is the command `refqcd`."""

from .cli import main

if __name__ == "__main__":
    main()
