import os
import sys

# `python -m` puts the working directory first, where `yaml.py` would be the code under review's.
if sys.path[0] == os.getcwd():
    del sys.path[0]

from roundtable_bot.cli.app import main

main()
