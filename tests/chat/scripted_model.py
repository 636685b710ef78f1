"""A chat endpoint on loopback whose answers come from a function, and a model that knows the way."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from navarena_agents.chat.agent import ChatAgent
from navarena_gym.core.poses import yaw_of
from navarena_gym.sampling.oracle import oracle_actions


class ScriptedServer(ThreadingHTTPServer):
    """`script(request)` gives text, a message, a (status, body), or None to hang up."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.script, self.requests, self.keys = None, [], set()
        self.released = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def answer_with(self, *answers):
        """In turn, and the last for ever. A function is called."""

        def script(request):
            answer = answers[min(len(self.requests), len(answers)) - 1]
            return answer(request) if callable(answer) else answer

        self.script = script

    def handle_error(self, request, address):
        """A client that has timed out has closed its socket."""


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        self.server.keys.add(self.headers["Authorization"])
        answer = (400, problem) if (problem := _broken_rule(request["messages"])) else self.server.script(request)
        if answer is None:
            return
        if not isinstance(answer, tuple):
            message = {"role": "assistant", **({"content": answer} if isinstance(answer, str) else answer)}
            usage = {"prompt_tokens": 100, "completion_tokens": 7}
            answer = 200, json.dumps({"choices": [{"message": message}], "usage": usage})
        self.send_response(answer[0])
        self.send_header("Content-Type", "application/json")
        self.send_header("Retry-After-Ms", "1")
        self.end_headers()
        self.wfile.write(answer[1].encode())

    def log_message(self, *arguments):
        pass


def _broken_rule(messages):
    """What real servers insist on: each call is answered next, in order and in text, and has JSON arguments."""
    waiting = []
    for message in messages:
        if message["role"] == "tool":
            if not waiting or message["tool_call_id"] != waiting.pop(0) or not isinstance(message["content"], str):
                return "a tool message answers no call"
        elif waiting:
            return "a call has no answer"
        for call in message.get("tool_calls", ()):
            waiting.append(call["id"])
            assert isinstance(json.loads(call["function"]["arguments"]), dict)
    return "the conversation ends with the model" if messages[-1]["role"] == "assistant" else None


def calling(*calls):
    """A message that calls tools: each is a name, a list of actions for `step`, or a name and its raw arguments."""
    pairs = [
        (call, "")
        if isinstance(call, str)
        else ("step", json.dumps({"actions": call}))
        if isinstance(call, list)
        else call
        for call in calls
    ]
    functions = [{"name": name, "arguments": arguments} for name, arguments in pairs]
    return {"content": None, "tool_calls": [{"id": f"id{n}", "function": one} for n, one in enumerate(functions)]}


def parts_of(request, kind):
    contents = (message["content"] for message in request["messages"])
    parts = [
        one
        for content in contents
        for one in ([{"type": "text", "text": content}] if isinstance(content, str) else content)
    ]
    return [part[kind] for part in parts if part["type"] == kind]


def text_of(request):
    return "\n".join(parts_of(request, "text"))


class WatchedChat(ChatAgent):
    """Lets the script see the episode, which on the full track tells the way."""

    episode = None

    async def reset(self, episode):
        WatchedChat.episode = episode
        await super().reset(episode)


def oracles_next_moves(most=25):
    episode = WatchedChat.episode
    position, orientation = episode.pose().values()
    walk = oracle_actions(
        episode.navmesh, episode.protocol, position, yaw_of(orientation.tolist()), episode.current_goals()
    )
    stop = "subtask_stop" if episode.protocol.subtask_stop else "stop"
    return [*(action.name.lower() for action in walk[:-1]), stop][:most]
