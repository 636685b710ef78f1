"""Calls a second that `--agent-class Chat` keeps up against an endpoint that takes 300 ms, and what they cost.

python benchmarks/chat_load.py --mode tools --concurrency 64

The endpoint runs in this process, on loopback, and the evaluation in another, whose CPU time and memory are read from
/proc. The rate is taken from when every episode has made its second call until the first one ends.
"""

import argparse
import asyncio
import json
import os
import re
import sys
import tempfile
import time
from pathlib import Path


def answer_to(body, mode):
    """Look and move in turn. Each answer is used, so that no episode ends before its turns do."""
    if mode != "tools":
        return {"content": "Action: turn left 15 degrees, then move forward 25 cm"}
    looks = body.count(b'"tool_call_id"') % 2 == 0
    function = (
        {"name": "observe", "arguments": "{}"}
        if looks
        else {"name": "step", "arguments": '{"actions": ["left", "forward"]}'}
    )
    return {"content": "The corridor goes on.", "tool_calls": [{"id": "a", "type": "function", "function": function}]}


def cpu_seconds(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


async def measure(options):
    marks, calls_by_connection = [], []

    async def serve(reader, writer):
        calls_by_connection.append(0)
        connection = len(calls_by_connection) - 1
        try:
            while head := await reader.readuntil(b"\r\n\r\n"):
                body = await reader.readexactly(int(re.search(rb"(?i)content-length: (\d+)", head)[1]))
                calls_by_connection[connection] += 1
                has_begun = sum(calls > 1 for calls in calls_by_connection) >= options.concurrency
                if has_begun and max(calls_by_connection) < options.turns:
                    peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{run.pid}/status").read_text())[1]
                    marks.append((time.perf_counter(), cpu_seconds(run), int(peak) / 1000))
                await asyncio.sleep(options.latency)
                reply = json.dumps({"choices": [{"message": answer_to(body, options.mode)}]}).encode()
                writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(reply), reply))
        except (asyncio.IncompleteReadError, ConnectionError):
            writer.close()

    server = await asyncio.start_server(serve, "127.0.0.1", 0, limit=1 << 22, backlog=1024)
    url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1"
    with tempfile.TemporaryDirectory() as folder:
        command = (
            f"-m navarena_gym eval --env NavArena/R2R-CE-v0 --agent-class Chat --agent-arg base_url={url} "
            f"--agent-arg model=load --agent-arg mode={options.mode} --agent-arg max_turns={options.turns} "
            f"--concurrency {options.concurrency} --num-episodes {options.concurrency} --output-dir"
        )
        run = await asyncio.create_subprocess_exec(
            sys.executable, *command.split(), folder, stdout=asyncio.subprocess.DEVNULL
        )
        if await run.wait():
            sys.exit("The evaluation failed.")
    (start, cpu_before, _), (end, cpu_after, megabytes), calls = marks[0], marks[-1], len(marks) - 1
    print(
        f"{options.mode}: {calls / (end - start):.0f} calls/s over {calls:,} calls, "
        f"{1000 * (cpu_after - cpu_before) / calls:.1f} ms of CPU a call, {megabytes:.0f} MB at most"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mode", choices=("tools", "text", "waypoints"), default="tools")
    parser.add_argument("--concurrency", type=int, default=64)
    parser.add_argument("--latency", type=float, default=0.3)
    parser.add_argument("--turns", type=int, default=40)
    asyncio.run(measure(parser.parse_args()))
