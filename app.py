"""`python app.py` starts the server, and takes the options of `sikia serve`."""

from sikia.ui.cli.main import run

if __name__ == "__main__":
    run()
