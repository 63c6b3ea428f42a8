"""Download with httpx, from the servers that MAGCAT_CSA_URL and MAGCAT_SPDF_URL name.

fetch.py OUTPUT csa DATASET FIRST_DAY DAYS, or fetch.py OUTPUT spdf FOLDER
"""

import io
import os
import re
import sys
import tarfile
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta
from pathlib import Path

import httpx

output, archive, what, *days = Path(sys.argv[1]), *sys.argv[2:]
output.mkdir(parents=True)
client = httpx.Client(base_url=os.environ[f"MAGCAT_{archive.upper()}_URL"], timeout=600)


def get_day(number):
    start = date.fromisoformat(days[0]) + timedelta(number)
    query = {
        "RETRIEVAL_TYPE": "product",
        "DATASET_ID": what,
        "START_DATE": f"{start}T00:00:00Z",
        "END_DATE": f"{start + timedelta(1)}T00:00:00Z",
        "DELIVERY_FORMAT": "CEF",
    }
    body = client.get("data", params=query).raise_for_status().content
    with tarfile.open(fileobj=io.BytesIO(body), mode="r|gz") as tar:
        for member in tar:
            if (name := Path(member.name).name).startswith(what):
                tar.extract(member.replace(name=name), output, filter="data")


def get_file(name):
    with client.stream("GET", f"{what}/{name}") as answer, (output / name).open("wb") as file:
        file.writelines(answer.raise_for_status().iter_bytes())


with ThreadPoolExecutor(2) as threads:
    if archive == "csa":
        list(threads.map(get_day, range(int(days[1]))))
    else:
        list(threads.map(get_file, re.findall(r'href="(\w[\w.-]+)"', client.get(f"{what}/").text)))
