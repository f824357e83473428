"""Stands in for a person's browser, as BROWSER: it sends the page's form and follows redirects.

First it tries addresses that lack the right state, and prints how each was refused.
"""

import html
import re
import sys
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import urlopen

start = sys.argv[1]
origin = start.partition("/?")[0]
for path in ("/", "/created?code=abc", "/created?code=abc&state=%C3%A9"):
    try:
        urlopen(origin + path)
    except HTTPError as error:
        print(f"browser: refused with {error.code}", flush=True)

page = urlopen(start).read().decode()
target, manifest = (
    html.unescape(re.search(f'{key}="(.*?)"', page)[1]) for key in ("action", "value")
)
try:
    urlopen(target, urlencode({"manifest": manifest}).encode())
except HTTPError as error:
    print(f"browser: ended with {error.code}", flush=True)
