"""A scheduler extender that lets a gang's pods in once it has seen two. Usage: PORT"""

import json
import sys
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, HTTPServer

gangs = defaultdict(set)


class Filter(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        metadata, names = request["Pod"]["metadata"], request["NodeNames"]
        members = gangs[metadata["labels"].get("gang")]
        members.add(metadata["uid"])
        print("asked about", metadata["name"])
        answer = {"NodeNames": names}
        if "gang" in metadata["labels"] and len(members) < 2:
            answer = {"NodeNames": [], "FailedNodes": dict.fromkeys(names, "gang is incomplete")}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())


HTTPServer(("127.0.0.1", int(sys.argv[1])), Filter).serve_forever()
