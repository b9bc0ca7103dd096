"""Drives `sinter serve` with OpenAI's Python client, and `sinter chat` beside it. All of it stays on loopback.

Usage: serving.py PATH/TO/sinter [--soak SECONDS | TEST...]
"""

import json
import os
import random
import re
import signal
import socket
import subprocess
import sys
import tempfile
import time
import unittest
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import openai
from chat_model import CONTEXT, PIECES, VOCABULARY, Json, dictated, template, write_model

SINTER = str(Path(sys.argv[1]).resolve())
ENCODER = str(Path(__file__).resolve().parents[1] / "reference/encoders/bert")
DEVICE = ("--device", os.environ.get("SINTER_TEST_DEVICE", "cpu"))
CHAT, PATIENCE = "/v1/chat/completions", 120
TOOLS = [{"type": "function", "function": {"name": "weather", "parameters": {"type": "object"}}}]
ENDLESS = {"prompt": "a", "max_tokens": 10**6, "ignore_eos": True, "stream": True}


def tool(*arguments: str, typed: str = "") -> subprocess.CompletedProcess[str]:
    command = [SINTER, *arguments, *DEVICE]
    return subprocess.run(command, input=typed, capture_output=True, encoding="utf-8", timeout=PATIENCE)


def says(text: Any, role: str = "user") -> list[Json]:
    return [{"role": role, "content": text}]


def plain(text: str) -> str:
    """Random weights write broken UTF-8, for which decoders put different numbers of replacement characters."""
    return re.sub("\ufffd+", "\ufffd", text)


class Server:
    def __init__(self, *arguments: str, key: str = "") -> None:
        command = [SINTER, "serve", *arguments, "--port", "0", "--json", *DEVICE]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, env=os.environ | {"SINTER_API_KEY": key})
        assert self.process.stdout
        with self.process.stdout as output:
            url = json.loads(output.readline())["url"]
        self.port = int(url.removeprefix("http://127.0.0.1:").removesuffix("/v1"))
        self.client: Any = openai.OpenAI(base_url=url, api_key=key or "none", max_retries=0, timeout=PATIENCE)

    def chat(self, messages: list[Json], **settings: Any) -> Any:
        return self.client.chat.completions.create(model="any", messages=messages, **settings)

    def complete(self, prompt: Any, **settings: Any) -> Any:
        return self.client.completions.create(model="any", prompt=prompt, **settings)

    def connect(self) -> socket.socket:
        return socket.create_connection(("127.0.0.1", self.port), PATIENCE)

    def send(self, path: str, body: Json | bytes | None = None, lacking: int = 0, **headers: str) -> socket.socket:
        """With `lacking`, so many of the body's bytes are not sent."""
        data = json.dumps(body).encode() if isinstance(body, dict) else body or b""
        usual = {"Host": "localhost", "Content_Type": "application/json", "Content_Length": str(len(data))}
        method = headers.pop("method", "GET" if body is None else "POST")
        lines = [f"{name.replace('_', '-')}: {value}\r\n" for name, value in (usual | headers).items()]
        connection = self.connect()
        head = f"{method} {path} HTTP/1.1\r\nConnection: close\r\n{''.join(lines)}\r\n"
        connection.sendall(head.encode() + data[: len(data) - lacking])
        return connection

    def ask(self, path: str, body: Json | bytes | None = None, **headers: Any) -> tuple[int, str]:
        return answer(self.send(path, body, **headers))

    def await_load(self, requests: int) -> None:
        deadline = time.monotonic() + PATIENCE
        while f'"requests": {requests}}}' not in self.ask("/health")[1]:
            assert time.monotonic() < deadline, f"the server never had {requests} requests"
            time.sleep(0.005)

    def stop(self) -> None:
        self.client.close()
        self.process.terminate()
        try:
            assert self.process.wait(PATIENCE) == 0
        finally:
            self.process.kill()


@contextmanager
def serving(*arguments: str, key: str = "") -> Iterator[Server]:
    server = Server(*arguments, key=key)
    try:
        yield server
    finally:
        server.stop()


def answer(connection: socket.socket) -> tuple[int, str]:
    """The status and all the text, once the server has closed the connection. The status of no answer is 0."""
    with connection, connection.makefile("rb") as file:
        text = file.read().decode()
    return int(text[9:12] or 0), text


class Api(unittest.TestCase):
    server: Server

    @classmethod
    def setUpClass(cls) -> None:
        cls.server = Server("model", ENCODER)
        cls.addClassCleanup(cls.server.stop)

    def test_models_and_health(self) -> None:
        self.assertEqual([model.id for model in self.server.client.models.list()], ["model", ENCODER])
        self.assertEqual(self.server.client.models.retrieve(ENCODER).id, ENCODER)
        self.assertRaises(openai.NotFoundError, self.server.client.models.retrieve, "other")
        self.assertEqual(self.server.ask("/health")[0], 200)

    def test_chat_is_generate_on_the_template(self) -> None:
        prompt = "<|start|>system: Be brief.<|end|><|start|>user: Hé\nyou<|end|><|start|>assistant: "
        expected = json.loads(tool("generate", "model", "--prompt", prompt, "--max-tokens", "20", "--json").stdout)
        flags = ("--system", "Be brief.", "--prompt", "Hé\nyou", "--max-tokens", "20", "--json")
        self.assertEqual(json.loads(tool("chat", "model", *flags).stdout)["tokens"], expected["tokens"])
        parts = [{"type": "text", "text": text} for text in ("Hé", "you")]
        messages = says("Be brief.", "developer") + says(parts)
        reply = self.server.chat(messages, max_completion_tokens=20)
        self.assertEqual(plain(reply.choices[0].message.content), plain(expected["text"]))
        counts = (reply.usage.prompt_tokens, reply.usage.completion_tokens, reply.choices[0].finish_reason)
        self.assertEqual(counts, (expected["prompt_tokens"], 20, "length"))
        *chunks, last = self.server.chat(messages, max_tokens=20, stream=True, stream_options={"include_usage": True})
        self.assertEqual("".join(chunk.choices[0].delta.content for chunk in chunks), reply.choices[0].message.content)
        self.assertEqual(
            (chunks[0].choices[0].delta.role, chunks[-1].choices[0].finish_reason), ("assistant", "length")
        )
        self.assertEqual(last.usage.total_tokens, reply.usage.total_tokens)
        self.assertGreater(last.usage.prompt_tokens_details.cached_tokens, 0)
        self.assertEqual(self.server.complete(prompt, max_tokens=20).choices[0].text, reply.choices[0].message.content)

    def test_the_chat_command_keeps_its_history(self) -> None:
        messages, expected = [], ""
        for text in ("one", "two", "three"):
            messages += says(text)
            reply = self.server.chat(messages, max_tokens=1).choices[0].message.content
            messages += says(reply, "assistant")
            expected += reply + "\n"
        self.assertEqual(tool("chat", "model", "--max-tokens", "1", typed="\ufeffone\r\n\ntwo\nthree").stdout, expected)
        long = tool("chat", "model", "--max-tokens", "2", typed=("a" * 100 + "\n") * 6)
        self.assertEqual((long.returncode, long.stderr.count("no longer sees")), (0, 1))
        self.assertIn("the message has 6", tool("chat", "model", "--prompt", "a" * 600).stderr)
        self.assertIn("needs --prompt", tool("chat", "model", "--json").stderr)

    def test_a_users_text_stays_text(self) -> None:
        empty, spelled = (self.server.chat(says(text), max_tokens=1).usage.prompt_tokens for text in ("", "<|end|>"))
        self.assertEqual(spelled - empty, len("<|end|>"))

    def test_streams_have_whole_characters_and_no_stop_strings(self) -> None:
        chunks = self.server.chat(says(""), stream=True, **dictated(b"\xf0\x9f", b"\x99\x82!"))
        self.assertEqual([chunk.choices[0].delta.content for chunk in chunks], ["", "🙂!", ""])
        chunks = list(self.server.complete("a", stream=True, stop=["o th"], **dictated(b"one ", b"two ", b"three")))
        self.assertEqual("".join(chunk.choices[0].text for chunk in chunks), "one tw")
        self.assertEqual(chunks[-1].choices[0].finish_reason, "stop")

    def test_choices_seeds_and_log_probabilities(self) -> None:
        def texts(prompt: Any, **settings: Any) -> list[str]:
            return [choice.text for choice in self.server.complete(prompt, **settings).choices]

        self.assertEqual(texts(["ab", "c"]), texts([97, 98]) + texts([[99]]))
        self.assertEqual(texts("a", n=3, seed=1), texts("a", n=3, seed=1))
        self.assertEqual(len({*texts("a", n=3, seed=1), *texts("a", temperature=1), *texts("a", temperature=1)}), 5)
        self.assertEqual(texts("a", temperature=2, top_p=0), texts("a"))
        settings = {"max_tokens": 5, "logprobs": True, "top_logprobs": 2}
        whole = self.server.chat(says("a"), **settings).choices[0].logprobs.content
        parts = [t for c in self.server.chat(says("a"), stream=True, **settings) for t in c.choices[0].logprobs.content]
        old = self.server.complete("<|start|>user: a<|end|><|start|>assistant: ", max_tokens=5, logprobs=1)
        for token, part, value in zip(whole, parts, old.choices[0].logprobs.token_logprobs, strict=True):
            self.assertIn(bytes(token.bytes), VOCABULARY)
            self.assertEqual(token.bytes, token.top_logprobs[0].bytes)
            self.assertLess(token.top_logprobs[1].logprob, token.logprob)
            self.assertAlmostEqual(token.logprob, part.logprob, 4)
            self.assertAlmostEqual(token.logprob, value, 4)

    def test_embeddings(self) -> None:
        texts = [f"a b {'c ' * (i % 5)}" for i in range(35)]
        expected = json.loads(tool("embed", ENCODER, *texts, "--json").stdout)["embeddings"]
        for settings in ({}, {"encoding_format": "float"}):  # the client asks for base64 by default
            rows = self.server.client.embeddings.create(model="any", input=texts, **settings).data
            for row, values in zip(rows, expected, strict=True):
                self.assertLess(max(abs(a - b) for a, b in zip(row.embedding, values, strict=True)), 1e-5)
        with serving(ENCODER) as alone:
            self.assertGreater(alone.client.embeddings.create(model="any", input="a").usage.prompt_tokens, 0)
            self.assertRaisesRegex(openai.BadRequestError, "no language model", alone.chat, says("a"))

    def reply_with_tools(self, server: Server, *pieces: bytes, **settings: Any) -> tuple[str | None, list[Any]]:
        """The text and the arguments of each call, which must be the same if they are streamed."""
        settings |= dictated(*pieces) | {"tools": TOOLS}
        choice = server.chat(says("Warm?"), **settings).choices[0]
        calls = choice.message.tool_calls or []
        self.assertEqual(choice.finish_reason, "tool_calls" if calls else "stop")
        deltas = [chunk.choices[0].delta for chunk in server.chat(says("Warm?"), stream=True, **settings)]
        self.assertEqual("".join(delta.content or "" for delta in deltas), choice.message.content or "")
        streamed = [call.function.arguments for delta in deltas for call in delta.tool_calls or []]
        self.assertEqual(streamed, [call.function.arguments for call in calls])
        answers = [{"role": "tool", "tool_call_id": call.id, "content": "21"} for call in calls]
        server.chat([*says("Warm?"), choice.message, *answers], tools=TOOLS, max_tokens=1)
        return choice.message.content, [json.loads(text) for text in streamed]

    def test_tool_calls(self) -> None:
        server, city = self.server, {"city": "Zürich"}
        self.assertEqual(self.reply_with_tools(server, *PIECES[:7]), ("Let me see.", [city, {}]))
        self.assertEqual(self.reply_with_tools(server, *PIECES[1:7], parallel_tool_calls=False), (None, [city]))
        for no_call in (PIECES[:5], PIECES[6:8]):  # unfinished, and only thought of
            self.assertEqual(self.reply_with_tools(server, *no_call), (b"".join(no_call).decode(), []))
        self.assertEqual(self.reply_with_tools(server, PIECES[6], tool_choice="none"), (PIECES[6].decode(), []))
        for notation, pieces in {
            "mistral": (b"[TOOL_CALLS]", PIECES[10]),
            "later mistral": (b"[TOOL_CALLS]", b"weather", b"[ARGS]", PIECES[9]),
            "llama": PIECES[11:13],
            "unknown": (),
        }.items():
            Path("other.jinja").write_text(template(notation))
            with serving("model", "--chat-template", "other.jinja") as other:
                if pieces:
                    self.assertEqual(self.reply_with_tools(other, *pieces), (None, [{"city": "Bern"}]))
                    self.assertEqual(self.reply_with_tools(other, b"one ", b"two "), ("one two ", []))
                else:
                    self.assertRaisesRegex(openai.BadRequestError, "'tools' is not", other.chat, says(""), tools=TOOLS)

    def test_bad_requests_are_refused_by_name(self) -> None:
        chat = {"messages": says("a")}
        strict = [{"type": "function", "function": {"name": "a", "strict": True}}]
        cases: list[tuple[str, Json | bytes | None, int, str]] = [
            (CHAT, chat | {"audio": {}}, 400, "'audio' is not supported"),
            (CHAT, chat | {"response_format": {"type": "json_object"}}, 400, "'response_format'"),
            (CHAT, chat | {"tools": TOOLS, "tool_choice": "required"}, 400, "'tool_choice'"),
            (CHAT, chat | {"tools": strict}, 400, "'tools[0].function.strict'"),
            (CHAT, chat | {"temperature": "1"}, 400, "'temperature' must be a number"),
            (CHAT, chat | {"max_tokens": 0}, 400, "'max_tokens'"),
            (CHAT, chat | {"stop": ""}, 400, "'stop'"),
            (CHAT, chat | {"logit_bias": {"9999": 1}}, 400, "'logit_bias'"),
            (CHAT, chat | {"max_tokens": 1.0, "seed": None, "audio": None, "user": "u"}, 200, "length"),
            (CHAT, {"messages": says("a", "<|end|>")}, 400, "'messages[0].role'"),
            (CHAT, {"messages": says([{"type": "image_url"}])}, 400, "'messages[0].content[0].type'"),
            (CHAT, {"messages": says("a") + says("a", "system")}, 400, "too late for a system message"),
            (CHAT, {"messages": says("a" * CONTEXT), "stream": True}, 400, "context_length_exceeded"),
            (CHAT, {}, 400, "'messages'"),
            (CHAT, b'{"messages": [', 400, "not valid JSON"),
            (CHAT, b'{"messages": "\xff"}', 400, "not valid JSON"),
            (CHAT, b" " * (4 << 20) + b"{}", 413, "Too Large"),
            (CHAT, None, 405, "takes POST"),
            ("/v1/completions", {"prompt": "a", "echo": True}, 400, "'echo'"),
            ("/v1/completions", {"prompt": [-1]}, 400, "token ids below"),
            ("/v1/completions", {"prompt": ""}, 400, "no tokens"),
            ("/v1/completions", {"prompt": "a" * (CONTEXT - 1), "ignore_eos": True}, 200, '"completion_tokens": 1,'),
            ("/v1/embeddings", {"input": "a " * 999}, 400, "context_length_exceeded"),
            ("/v1/embeddings", {"input": "a", "dimensions": 3}, 400, "'dimensions'"),
            ("/v1/responses", {}, 404, "/v1/responses is not supported"),
        ]
        for path, body, status, cause in cases:
            with self.subTest(cause):
                got, text = self.server.ask(path, body)
                self.assertEqual((got, cause in text), (status, True), text)

    def test_web_pages_are_kept_out(self) -> None:
        body = {"messages": says("a"), "max_tokens": 1}
        self.assertEqual(self.server.ask(CHAT, body, Origin="http://localhost:3000")[0], 403)
        self.assertEqual(self.server.ask(CHAT, body, Content_Type="text/plain")[0], 415)
        for host, status in {"localhost.test": 403, "127.0.0.1.test:80": 403, "[::1]:80": 200}.items():
            self.assertEqual(self.server.ask("/v1/models", Host=host)[0], status)


class Limits(unittest.TestCase):
    def test_keys_and_origins(self) -> None:
        # The address is reserved for examples and is no machine's, so nothing could listen there.
        refused = tool("serve", "./none", "--host", "192.0.2.1")
        self.assertEqual((refused.returncode, "needs an API key" in refused.stderr), (2, True))
        page = "http://localhost:3000"
        with serving("model", "--allow-origin", page, key="secret") as server:
            self.assertEqual(server.chat(says("a"), max_tokens=1).usage.completion_tokens, 1)
            for key in ("", "Bearer ", "Bearer secre", "Bearer secretsecret", "secret"):
                self.assertEqual(server.ask("/v1/models", Authorization=key)[0], 401)
            self.assertEqual(server.ask("/health", Host="name.test")[0], 200)
            status, text = server.ask(CHAT, method="OPTIONS", Origin=page, Access_Control_Request_Headers="a")
            self.assertEqual((status, f"Allow-Origin: {page}" in text, "Allow-Headers: a" in text), (204, True, True))
            self.assertEqual(server.ask("/health", Origin=page + "0")[0], 403)
            self.assertIn("cannot listen", tool("serve", "model", "--port", str(server.port)).stderr)

    def test_slow_and_idle_clients_make_way(self) -> None:
        with serving("model", "--timeout", "1", "--max-connections", "2") as server:
            began = time.monotonic()
            idle, slow = server.connect(), server.send(CHAT, b"{ }", lacking=1)
            self.assertEqual(server.ask("/health")[0], 200)
            self.assertGreater(time.monotonic() - began, 0.9)
            self.assertEqual((answer(idle)[0], answer(slow)[0]), (0, 408))

    def test_the_queue_is_bounded_and_leavers_leave_it(self) -> None:
        with serving("long", "--max-batch", "1", "--max-requests", "2") as server:
            with server.send("/v1/completions", ENDLESS) as running:
                running.recv(1)
                with server.send("/v1/completions", ENDLESS | {"stream": False}):
                    server.await_load(2)
                    self.assertRaises(openai.RateLimitError, server.complete, "a")
                server.await_load(1)
            self.assertEqual(server.complete("a", max_tokens=1).usage.completion_tokens, 1)

    def test_a_full_cache_makes_requests_wait(self) -> None:
        with serving("long", "--cache", "1") as server, ThreadPoolExecutor(6) as pool:
            prompts = [letter * 1500 for letter in "abcdef"]  # of which two fit

            def text_after(prompt: str) -> Any:
                return server.complete(prompt, max_tokens=8).choices[0].text

            self.assertEqual(list(pool.map(text_after, prompts)), list(map(text_after, prompts)))
            self.assertRaisesRegex(openai.BadRequestError, "has 5000 tokens", server.complete, "a" * 5000)

    def test_sigterm_lets_replies_finish(self) -> None:
        with serving("long", "--max-batch", "1") as server:
            idle, blocker = server.connect(), server.send("/v1/completions", ENDLESS)
            blocker.recv(1)
            waiting = [server.send("/v1/completions", ENDLESS | {"max_tokens": 20, "stream": s}) for s in (True, False)]
            server.await_load(3)
            server.process.terminate()
            self.assertEqual(answer(idle)[0], 0)
            self.assertRaises(ConnectionRefusedError, server.connect)
            blocker.close()
            self.assertIn("data: [DONE]", answer(waiting[0])[1])
            self.assertIn('"completion_tokens": 20', answer(waiting[1])[1])
            server.process.wait(PATIENCE)

    def test_a_second_signal_cuts_them_off(self) -> None:
        with serving("long") as server:
            endless = server.send("/v1/completions", ENDLESS)
            server.await_load(1)
            server.process.terminate()
            server.process.send_signal(signal.SIGINT)
            self.assertNotIn("[DONE]", answer(endless)[1])
            server.process.wait(PATIENCE)

    def test_odd_uses_of_http(self) -> None:
        body = json.dumps({"prompt": "a", "max_tokens": 3, "stream": True})
        head = "POST /v1/completions HTTP/1.1\r\nContent-Type: application/json\r\n"
        whole = f"{head}Content-Length: {len(body)}\r\n\r\n{body}"
        last = "GET /health HTTP/1.1\r\nConnection: close\r\n\r\n"
        with serving("long") as server:
            for text, replies in (
                (whole + whole + last, 2),
                (whole.replace("1.1", "1.0\r\nConnection: keep-alive"), 1),
                (f"{head}Transfer-Encoding: chunked\r\n\r\n{len(body):x}\r\n{body}\r\n0\r\n\r\n{last}", 1),
                ("not HTTP\r\n\r\n", 0),
            ):
                connection = server.connect()
                connection.sendall(text.encode())
                self.assertEqual(answer(connection)[1].count("[DONE]"), replies, text)
            with server.send("/v1/completions", ENDLESS) as flooding, self.assertRaises(ConnectionError):
                flooding.sendall(bytes(64 << 20))
            server.await_load(0)


def act(server: Server, draws: random.Random, expected: dict[str, str]) -> str:
    """One client's next deed, which it checks and names."""
    prompt = draws.choice(list(expected))
    body = {"messages": says(prompt), "max_tokens": 24}
    deed = draws.choice(["whole"] * 4 + ["streamed"] * 4 + ["left", "bad JSON", "overlong", "slow", "stalled"])
    if deed in ("whole", "streamed"):
        try:
            reply = server.chat(says(prompt), max_tokens=24, stream=deed == "streamed")
            parts = [reply.choices[0].message] if deed == "whole" else [chunk.choices[0].delta for chunk in reply]
        except openai.RateLimitError:
            return "429"
        assert "".join(part.content for part in parts) == expected[prompt]
        return deed
    if deed == "left":
        with server.send(CHAT, body | {"stream": True, "max_tokens": 400}) as connection:
            connection.recv(draws.choice([0, 1, 500]))
        return deed
    if deed == "slow":
        connection, data = server.send(CHAT, body, lacking=5), json.dumps(body).encode()
        for byte in data[-5:]:
            time.sleep(0.05)
            connection.sendall(bytes([byte]))
        (status, text), wanted = answer(connection), 200
        assert (
            status != 200 or json.loads(text[text.index("{") :])["choices"][0]["message"]["content"] == expected[prompt]
        )
    elif deed == "stalled":
        (status, text), wanted = server.ask(CHAT, body, lacking=3), 408
    elif deed == "overlong":
        (status, text), wanted = server.ask(CHAT, {"messages": says("a" * draws.randrange(CONTEXT, 50000))}), 400
    else:
        (status, text), wanted = server.ask(CHAT, json.dumps(body).encode()[: draws.randrange(30)]), 400
    assert status in (wanted, 429) and (status == 200 or '"message"' in text), (deed, text)
    return deed if status == wanted else "429"


def soak(seconds: float, clients: int = 64) -> None:
    """Memory is flat if, after the first half has warmed the caches, the second adds less than a twentieth."""
    draws = random.Random(0)
    prompts = ["".join(draws.choices("abc é", k=draws.randrange(1, 300))) for _ in range(200)]
    with serving("model", "--cache", "1", "--max-requests", "48", "--timeout", "10") as server:
        expected = {prompt: server.chat(says(prompt), max_tokens=24).choices[0].message.content for prompt in prompts}
        # The server may close an idle connection just as a client uses it again, and these clients do not retry.
        server.client = server.client.with_options(default_headers={"Connection": "close"})
        end = time.monotonic() + seconds

        def client(seed: int) -> Counter[str]:
            own, deeds = random.Random(seed), Counter[str]()
            while time.monotonic() < end:
                deeds[act(server, own, expected)] += 1
            return deeds

        with ThreadPoolExecutor(clients) as pool:
            results, sizes = pool.map(client, range(clients)), []
            for _ in range(10):
                time.sleep(seconds / 10)
                sizes.append(int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(server.process.pid)])) / 1024)
            print(dict(sum(results, Counter[str]())))
        server.await_load(0)
    print("resident MiB:", *(f"{size:.1f}" for size in sizes))
    assert max(sizes[5:]) < 1.05 * max(sizes[:5])


if __name__ == "__main__":
    os.environ["no_proxy"] = "127.0.0.1"
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        write_model(Path("model"))
        write_model(Path("long"), context=1 << 20)
        if sys.argv[2:3] == ["--soak"]:
            soak(float(sys.argv[3]))
        else:
            unittest.main(argv=[sys.argv[0], *sys.argv[2:]], warnings="ignore")
