"""How long the demo's search spends on starting a command that takes 2 s to start. The model is simulated.

python benchmarks/command_starts.py [--seeds 0-9] [--start 2] [--ignore-ids]
"""

import argparse
import asyncio
import json
import os
import shlex
import shutil
import sys
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

from inspect_ai.model import ChatMessageSystem, ChatMessageUser, GenerateConfig

from inspect_bisect import run
from inspect_bisect.suites import demo
from inspect_bisect.suites.demo.model import SimulatedAgent
from inspect_bisect.suites.demo.task import support

CLIENT = """\
import json, os, sys, time, urllib.request
time.sleep(float(sys.argv[2]))
ids = os.environ.get("INSPECT_BISECT_CASES")
request = json.dumps([open("bad.md").read(), ids and open(ids).read().split()]).encode()
open(os.environ["INSPECT_BISECT_RESULTS"], "wb").write(urllib.request.urlopen(sys.argv[1], request).read())
"""
SAMPLES = {sample.id: sample for sample in support().dataset}


class Suite(BaseHTTPRequestHandler):
    """Answers and scores the demo's cases. The n-th answer to a prompt and a case depends on the seed alone."""

    def do_POST(self):
        prompt, ids = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.starts += 1
        self.send_response(200)
        self.end_headers()
        for id in SAMPLES if self.server.ignores_ids or not ids else ids:
            self.wfile.write(f"{json.dumps({'id': id, 'score': self.score(prompt, SAMPLES[id])})}\n".encode())

    def score(self, prompt, sample):
        self.server.repeats[prompt, sample.id] += 1
        config = GenerateConfig(seed=1000 * self.server.seed + self.server.repeats[prompt, sample.id])
        messages = [ChatMessageSystem(content=prompt), ChatMessageUser(content=sample.input)]
        reply = asyncio.run(SimulatedAgent("simulated").generate(messages, [], "none", config)).completion
        return sample.target in (reply.split(". ")[0] if sample.metadata["priority"] == "urgent" else reply)

    def log_message(self, *arguments):
        pass


def search(seed, seconds, ignores_ids):
    with HTTPServer(("127.0.0.1", 0), Suite) as server, TemporaryDirectory() as folder:
        server.seed, server.ignores_ids, server.starts, server.repeats = seed, ignores_ids, 0, Counter()
        threading.Thread(target=server.serve_forever, daemon=True).start()
        os.chdir(folder)
        for name in ("good.md", "bad.md"):
            shutil.copy(Path(demo.__file__).with_name(name), name)
        Path("eval.py").write_text(CLIENT)
        line = shlex.join([sys.executable, "-S", "eval.py", f"http://127.0.0.1:{server.server_port}", str(seconds)])
        result = run("good.md", "bad.md", command=line, min_drop=0.1, seed=seed)
        server.shutdown()
        return server.starts, result.calls, [hunk.id for hunk in result.culprits] == [5]


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--seeds", default="0-9")
    parser.add_argument("--start", type=float, default=2)
    parser.add_argument("--ignore-ids", action="store_true")
    options, rows = parser.parse_args(), []
    first, last = map(int, options.seeds.split("-"))
    for seed in range(first, last + 1):
        rows.append(search(seed, options.start, options.ignore_ids))
        print(f"seed {seed}: {rows[-1][0]} starts, {rows[-1][1]} episodes, right: {rows[-1][2]}", flush=True)
    starts, episodes, right = zip(*rows, strict=True)
    print(
        f"Starts: mean {fmean(starts):.1f} ({options.start * fmean(starts):.0f} s), most {max(starts)} "
        f"({options.start * max(starts):.0f} s). Episodes: mean {fmean(episodes):.0f}. Right: {sum(right)}/{len(rows)}."
    )
