"""Compares chat templates with transformers', on a range of conversations.

Usage: chat_templates.py PATH/TO/libsinter-models.so WHAT...

Each WHAT is one of these:
  the source package of llama-cpp-python (a .tar.gz), for the text that each published template in it gives
  a name on Hugging Face or a folder, for the ids that its template gives
"""

import ast
import ctypes
import json
import re
import struct
import sys
import tarfile
from collections.abc import Iterator
from ctypes import POINTER, Structure, byref, c_bool, c_char_p, c_int32, c_size_t, c_uint64, c_void_p
from typing import Any

from transformers import AutoTokenizer
from transformers.utils.chat_template_utils import render_jinja_template

Json = dict[str, Any]
Case = tuple[list[Json], Json, bool]  # messages, variables, and whether a reply is opened


class Message(Structure):
    _fields_ = (("role", c_char_p), ("content", c_char_p), ("fields", c_char_p))


class Options(Structure):
    _fields_ = (("variables", c_char_p), ("no_generation_prompt", c_bool), ("reserved", c_uint64 * 6))


sinter = ctypes.CDLL(sys.argv[1])
sinter.sn_last_error.restype = c_char_p
for maker in (sinter.sn_chat_template_new, sinter.sn_chat_template_load, sinter.sn_tokenizer_load):
    maker.restype = c_void_p
sinter.sn_model_folder.restype = c_char_p

MOST_REFUSED = 4
TOKENS = {"bos_token": "<s>", "eos_token": "</s>"}
PROPERTIES = {
    "city": {"type": "string", "description": 'The city\'s name, such as "Zürich" <CH>'},
    "unit": {"type": "string", "description": "Of the temperature", "enum": ["c", "f"], "default": "c"},
    "days": {"type": "integer", "description": "How many", "minimum": 0.5},
    "hours": {"type": "array", "description": "Which", "items": {"type": "number"}},
    "at": {"type": "object", "description": "Where", "properties": {"x": {"type": "boolean", "description": "East"}}},
}


def tool(name: str, properties: Json) -> Json:
    parameters = {"type": "object", "properties": properties, "required": list(properties)[:1]}
    return {
        "type": "function",
        "function": {"name": name, "description": "Looks up.\nQuickly.", "parameters": parameters},
    }


def says(role: str, content: Any, **more: Any) -> Json:
    return {"role": role, "content": content, **more}


def calling(arguments: Any, count: int, content: str | None) -> list[Json]:
    ids = [f"call0000{i}" for i in range(count)]
    calls = [{"id": i, "type": "function", "function": {"name": "weather", "arguments": arguments}} for i in ids]
    answers = [says("tool", '{"c": 21.5}', tool_call_id=i, name="weather") for i in ids]
    return [says("user", "Is it warm?"), says("assistant", content, tool_calls=calls), *answers]


def cases() -> Iterator[Case]:
    system, user, reply = says("system", "Be brief."), says("user", "Hi!"), says("assistant", "Hello.")
    arguments = {"city": "Zürich", "days": 2, "hours": [1.5, 1e-7], "at": {"x": True, "y": None}}
    conversations = [
        [user],
        [system, user],
        [system, user, reply],
        [user, reply, says("user", "  é 日本 🙂\n\n'a' \"b\" \\ {{ x }} <b>\t \n"), says("assistant", " x \n"), user],
        [says("system", ""), says("user", "")],
        [user, user, system],
        [says("developer", "Be kind."), user],
        [user, says("assistant", "<think>\nHm.\n</think>\n\nYes."), user],
        [user, says("assistant", "Yes.", reasoning_content="Hm.")],
        [says("user", [{"type": "text", "text": "One"}, {"type": "text", "text": "Two"}])],
        [user, reply] * 30 + [user],
        calling(arguments, 1, ""),
        calling(arguments, 1, None),
        calling(json.dumps(arguments), 1, ""),
        [system, *calling(arguments, 2, "Let me see."), reply, user],
        calling({}, 1, "")[:2],
    ]
    tools = [tool("weather", PROPERTIES), tool("time", {})]
    settings: list[Json] = [
        {},
        {"tools": tools},
        {"tools": [], "enable_thinking": False, "thinking": False},
        {"tools": tools[:1], "enable_thinking": True, "thinking": True, "reasoning_effort": "high"},
        {"documents": [{"title": "A", "text": "B", "doc_id": 1}], "functions": "[]", "datetime": "today"},
    ]
    for messages in conversations:
        for variables in settings:
            yield messages, variables, messages[-1]["role"] != "assistant"


def arguments_of(case: Case) -> tuple[Any, ...]:
    messages = (Message * len(case[0]))(*(Message(fields=json.dumps(message).encode()) for message in case[0]))
    return messages, c_size_t(len(messages)), byref(Options(json.dumps(case[1]).encode(), not case[2]))


def our_text(chat: c_void_p, case: Case) -> str | None:
    text = c_char_p()
    failed = sinter.sn_chat_render(chat, *arguments_of(case), byref(text), None)
    return None if failed or text.value is None else text.value.decode()


def their_text(source: str, case: Case) -> str | None:
    messages = [{key: value for key, value in message.items() if value is not None} for message in case[0]]
    try:
        texts, _ = render_jinja_template(
            [messages], chat_template=source, add_generation_prompt=case[2], **TOKENS, **case[1]
        )
    except Exception:
        return None
    return str(texts[0])


def published_templates(package: str) -> Iterator[tuple[str, str]]:
    """The package has them as files, in the metadata of its vocabularies, and as constants in its Python."""
    with tarfile.open(package) as archive:
        for member in archive:
            name = member.name.rpartition("/")[2]
            if not re.search(r"/models/(templates/.*\.jinja|.*\.gguf)$|/llama_chat_format\.py$", member.name):
                continue
            file = archive.extractfile(member)
            data = file.read() if file else b""
            if name.endswith(".jinja"):
                yield name, data.decode()
            elif name.endswith(".gguf"):
                for key in re.finditer(rb"tokenizer\.chat_template([.\w]*)\x08\0\0\0", data):
                    (size,) = struct.unpack_from("<Q", data, key.end())
                    yield name + key[1].decode(), data[key.end() + 8 : key.end() + 8 + size].decode()
            else:
                for node in ast.walk(ast.parse(data)):
                    if (
                        isinstance(node, ast.Constant)
                        and isinstance(node.value, str)
                        and " in messages" in node.value
                        and "{%" in node.value
                    ):
                        yield f"{name}:{node.lineno}", node.value


def compare_template(name: str, source: str) -> bool | None:
    """Whether it agrees, or None if it is refused."""
    chat = c_void_p(sinter.sn_chat_template_new(source.encode(), json.dumps(TOKENS).encode()))
    if not chat:
        print(f"{name}: refused: {sinter.sn_last_error().decode()}")
        return None
    rendered = rejected = 0
    for case in cases():
        theirs, ours = their_text(source, case), our_text(chat, case)
        if ours != theirs and (theirs := their_text(source, case)) != ours:  # again, as the clock may have ticked
            print(f"{name}: DIFFERS on {case}\n  {theirs!r}\n  {ours or sinter.sn_last_error()!r}")
            return False
        rendered, rejected = rendered + (ours is not None), rejected + (ours is None)
    print(f"{name}: {rendered} conversations alike, and {rejected} that both reject")
    return rendered > 0


def compare_ids(model: str) -> bool:
    theirs = AutoTokenizer.from_pretrained(model)
    chat = c_void_p(sinter.sn_chat_template_load(model.encode(), None))
    tokenizer = c_void_p(sinter.sn_tokenizer_load(sinter.sn_model_folder(model.encode()) + b"/tokenizer.json"))

    def our_ids(case: Case) -> list[int] | None:
        ids, count = POINTER(c_int32)(), c_size_t()
        failed = sinter.sn_chat_encode(chat, tokenizer, *arguments_of(case), byref(ids), byref(count))
        return None if failed else list(ids[: count.value])

    def their_ids(case: Case) -> Any:
        try:
            return theirs.apply_chat_template(case[0], add_generation_prompt=case[2], return_dict=False, **case[1])
        except Exception:
            return None

    def specials_for(text: str) -> list[int]:
        return [i for i in our_ids(([says("user", text)], {}, True)) or [] if i in theirs.all_special_ids]

    pairs = [(our_ids(case), their_ids(case)) for case in cases()]
    alike, different = sum(a == b and a is not None for a, b in pairs), sum(a != b for a, b in pairs)
    stays_text = specials_for("a " + " ".join(theirs.all_special_tokens)) == specials_for("a")
    print(f"{model}: the ids of {alike} conversations are alike, and {different} differ; text stays text: {stays_text}")
    return alike > 0 and not different and stays_text


results = []
for what in sys.argv[2:]:
    if what.endswith(".tar.gz"):
        results += [compare_template(name, source) for name, source in published_templates(what)]
    else:
        results.append(compare_ids(what))
print(f"Of {len(results)}, {results.count(True)} agree with transformers and {results.count(None)} are refused")
sys.exit(True not in results or False in results or results.count(None) > MOST_REFUSED)
