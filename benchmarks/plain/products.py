"""The name and description in each TOML file of a folder: products.py OUTPUT FOLDER"""

import sys
import tomllib
from pathlib import Path

output, folder = map(Path, sys.argv[1:])
products = [tomllib.loads(path.read_text()) for path in folder.glob("*.toml")]
output.write_text("".join(f"{each['name']} {each['description']}\n" for each in products))
