"""`python -m nextbatch`: the command line, without needing PATH."""

from nextbatch.cli.main import main

if __name__ == "__main__":
    main()
