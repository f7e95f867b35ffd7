"""One outgoing request, and the replacements that can be made in it."""

import json
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from inspect_ai.model import (
    ChatMessage,
    ChatMessageAssistant,
    ChatMessageSystem,
    ChatMessageTool,
    ChatMessageUser,
    ContentText,
)
from inspect_ai.tool import ToolCall, ToolInfo, ToolParams

from ....change.sources.requests import Sighting, Toolset, tool_stem, toolset
from .matching import PADDING, Context, Match, find, pooled
from .merging import merge_messages, split_messages, was_merged

Turn = dict[str, Any]
_Edit = tuple[int, int, str]


class _TextField(NamedTuple):
    """An attribute that holds text. With its stem and its agent's tools, it can be looked up as a `Sighting`."""

    owner: Any
    attribute: str
    stem: str
    tools: Toolset

    @property
    def text(self) -> str:
        return getattr(self.owner, self.attribute) or ""


class OutgoingRequest:
    """Copies of a request's messages and tools. Each `swap_` method says whether it found either version.

    The texts in `spared` are known to be no version of the prompt, and are left alone.

    Attributes:
        writers: What the last swap of a text or a chat wrote the variant with.
    """

    def __init__(
        self,
        messages: Sequence[ChatMessage],
        tools: Sequence[ToolInfo],
        context: Context,
        spared: Collection[Sighting] = (),
    ) -> None:
        self.context, self._spared = context, spared
        self.writers: list[Match] = []
        self.tools = [tool.model_copy(deep=True) for tool in tools]
        self._merged_roles = {*context.merged_roles, *(message.role for message in messages if was_merged(message))}
        self._start_from(messages)

    def separate_turns(self, chats: Sequence[list[Turn]]) -> None:
        """Give the turns of whichever chat the request holds messages of their own. It must come before any swap."""
        merged = self._messages
        if not any(map(was_merged, merged)):
            return
        best, best_weight = merged, 0
        for chat in filter(_has_turns, chats):
            self._start_from(split_messages(merged, partial(self._turn_spans, chat)))
            if (found := self._locate(chat, chat)) and (weight := _weight(found[3])) > best_weight:
                best, best_weight = self._messages, weight
        self._start_from(best)

    @property
    def texts(self) -> list[str]:
        return [slot.text for slot in self._slots]

    def holds(self, text: str) -> bool:
        return bool(self.find(text))

    def find(self, text: str) -> list[Match]:
        return [match for sent in self.texts for match in find(text, text, sent, self.context)]

    def weight_of(self, text: str, chats: Sequence[list[Turn]]) -> int:
        """How much of a version the request holds, as one text or as its chats. It is 0 if that version is not sent."""
        as_text = [_weight(find(text, text, sent, self.context)[:1]) for sent in self.texts]
        as_chats = [_weight(found[3]) for chat in chats if chat and (found := self._locate(chat, chat))]
        return max([sum(as_chats), *as_text])

    def holds_turns(self, chat: list[Turn]) -> bool:
        return _has_turns(chat) and self._locate(chat, chat) is not None

    def swap_text(self, good: str, bad: str, variant: str, *, whole: bool = False, stems: Collection[str] = ()) -> bool:
        """Replace a text wherever it stands, or with `whole` only where nothing else does.

        With `stems`, only texts with one of those are searched. An empty one is then a version like any other.
        """
        self.writers = []
        for edits, match, _ in self._matches(good, bad, whole, stems):
            edits.append((match.start, match.end, match.write(variant)))
            self.writers.append(match)
        found = bool(self.writers)
        for slot, edits in self._open_slots(stems) if stems and not (good and bad) else ():
            if not slot.text:
                edits.append((0, 0, variant))
                found = True
        return found

    def versions_in(self, stems: Collection[str], good: str, bad: str) -> set[str]:
        """Those of the two versions that are a whole text with one of these stems."""
        return {version for _, _, version in self._matches(good, bad, True, stems)}

    def swap_chat(self, good: list[Turn], bad: list[Turn], variant: list[Turn], *, may_be_absent: bool) -> bool:
        """Replace a system message and the run of turns after it. With `may_be_absent`, no turns is a version too."""
        located = [found for version in (bad, good) if version and (found := self._locate(version, good + bad))]
        if not located:
            if may_be_absent and not (good and bad) and not self._is_a_sub_agents():
                at = self._after_system()
                self._messages[at:at] = [_message(turn, _content(turn)) for turn in variant]
                return True
            return False
        head, start, stop, matches = max(located, key=lambda found: _weight(found[3]))
        writer = pooled(matches)
        if len(located) > 1 and matches is located[0][3]:
            writer = writer.against(pooled(located[1][3]))
        self.writers = [writer]
        if head is not None:
            system = _content(variant[0]) if variant and variant[0]["role"] == "system" else ""
            variant = variant[bool(system) :]
            self._edits[head].append((matches[0].start, matches[0].end, writer.write(system)))
        self._messages[start:stop] = [_message(turn, writer.write(_content(turn))) for turn in variant]
        return True

    def swap_tool(self, good: dict[str, Any], bad: dict[str, Any], variant: dict[str, Any]) -> bool:
        """Replace a tool's description and parameters. Its name stays, since the task runs it by that."""
        sent = {(version["name"], version.get("description", "").strip()) for version in (good, bad)}
        tools = [tool for tool in self.tools if (tool.name, tool.description.strip()) in sent]
        old, new, schema = (each.get("parameters") or each.get("input_schema") or {} for each in (good, bad, variant))
        for tool in tools:
            tool.description = variant.get("description", "")
            if not old == new == schema:
                # What neither version says is left as the task has it.
                unsaid = {"additionalProperties"} - {*old, *new}
                tool.parameters = ToolParams.model_validate(tool.parameters.model_dump(include=unsaid) | schema)
        return bool(tools) and good["name"] == bad["name"]

    def untouched(self) -> str:
        """The text that no swap has replaced, apart from the sample's own question."""
        messages = {id(message) for message in self._messages}
        kept = []
        for slot, edits in self._open_slots():
            replaced = hasattr(slot.owner, "role") and id(slot.owner) not in messages
            if not replaced and (edits or slot.text != self.context.input):
                bounds = [0, *(at for start, end, _ in sorted(edits) for at in (start, end)), len(slot.text)]
                kept += [slot.text[start:end] for start, end in zip(bounds[::2], bounds[1::2], strict=True)]
        return "\n".join(kept)

    def finish(self) -> list[ChatMessage]:
        """Make the text edits, and return the messages without those that the edits emptied."""
        emptied = set()
        for slot, edits in zip(self._slots, self._edits, strict=True):
            for start, end, text in sorted(edits, reverse=True):
                setattr(slot.owner, slot.attribute, slot.text[:start] + text + slot.text[end:])
            if edits and not slot.text:
                emptied.add(id(slot.owner))
        return merge_messages([each for each in self._messages if id(each) not in emptied], self._merged_roles)

    def _is_a_sub_agents(self) -> bool:
        """Whether the request has other tools than the first one, and a system message or a conversation of its own."""
        first = next(iter(self.context.first_sent_with.values()), toolset(self.tools))
        is_own = {slot.tools != first for slot in self._slots}
        return is_own == {True} or any(slot.stem == "system" and slot.tools != first for slot in self._slots)

    def _open_slots(self, stems: Collection[str] = ()) -> Iterator[tuple[_TextField, list[_Edit]]]:
        for slot, edits in zip(self._slots, self._edits, strict=True):
            if (not stems or slot.stem in stems) and Sighting(slot.tools, slot.stem, slot.text) not in self._spared:
                yield slot, edits

    def _matches(
        self, good: str, bad: str, whole: bool, stems: Collection[str] = ()
    ) -> Iterator[tuple[list[_Edit], Match, str]]:
        """Each place where a version stands and nothing has been replaced, with its slot's edits and that version."""
        for slot, edits in self._open_slots(stems):
            options = [(find(one, other, slot.text, self.context), one) for one, other in ((bad, good), (good, bad))]
            matches, version = max(options, key=lambda option: option[0][0].weight if option[0] else -1)
            if matches is options[0][0] and len(matches) == len(options[1][0]) == 1:
                matches = [matches[0].against(options[1][0][0])]
            for match in matches:
                free = all(match.end <= start or end <= match.start for start, end, _ in edits)
                if free and (not whole or _covers(match, slot.text)):
                    yield edits, match, version

    def _start_from(self, messages: Sequence[ChatMessage]) -> None:
        self._messages = [_copy(message) for message in messages]
        self._slots = list(self._find_slots())
        # Text edits wait until the end, so that no piece is looked for in what another piece wrote.
        self._edits: list[list[_Edit]] = [[] for _ in self._slots]

    def _turn_spans(self, chat: list[Turn], role: str, text: str) -> Iterator[tuple[int, int]]:
        turns = [_content(turn) for turn in chat if turn["role"] == role]
        return ((match.start, match.end) for turn in turns for match in find(turn, turn, text, self.context)[:1])

    def _find_slots(self) -> Iterator[_TextField]:
        tools = toolset(self.tools)
        for message in self._messages:
            if message.role == "tool" or message.source == "generate":
                continue
            first = self.context.first_sent_with.setdefault(message.id, tools) if message.id else tools
            if isinstance(message.content, str):
                yield _TextField(message, "content", message.role, first)
            else:
                parts = (part for part in message.content if isinstance(part, ContentText))
                yield from (_TextField(part, "text", message.role, first) for part in parts)
        for tool in self.tools:
            yield _TextField(tool, "description", tool_stem(tool.name), tools)
            for name, parameter in tool.parameters.properties.items():
                yield _TextField(parameter, "description", tool_stem(tool.name, name), tools)

    def _locate(self, version: list[Turn], both: list[Turn]) -> tuple[int | None, int, int, list[Match]] | None:
        """The slot of a version's system message, the range of its other turns, and their matches."""
        other = "\n".join(map(_content, both))
        head, matches = None, []
        if version[0]["role"] == "system":
            texts = {id(slot): slot.text for slot, _ in self._open_slots()}
            heads = [find(_content(version[0]), other, texts.get(id(slot), ""), self.context) for slot in self._slots]
            head = next((index for index, found in enumerate(heads) if found), None)
            if head is None:
                return None
            matches, version = heads[head][:1], version[1:]
        if not version:
            return head, self._after_system(), self._after_system(), matches
        for start in range(len(self._messages) - len(version) + 1):
            turns = self._match_turns(version, self._messages[start:], other)
            if turns is not None and matches + turns:
                return head, start, start + len(version), matches + turns
        return None

    def _match_turns(self, turns: list[Turn], messages: list[ChatMessage], other: str) -> list[Match] | None:
        matches = []
        for turn, message in zip(turns, messages, strict=False):
            if turn["role"] != message.role:
                return None
            if _content(turn).strip() or message.text.strip():
                found = find(_content(turn), other, message.text, self.context)
                if not found or not _covers(found[0], message.text):
                    return None
                matches.append(found[0])
        return matches

    def _after_system(self) -> int:
        return next((index for index, message in enumerate(self._messages) if message.role != "system"), 0)


def _copy(message: ChatMessage) -> ChatMessage:
    """A copy that can be edited: the original is still part of the sample's conversation."""
    content = message.content if isinstance(message.content, str) else [part.model_copy() for part in message.content]
    return message.model_copy(update={"content": content})


def _has_turns(chat: list[Turn]) -> bool:
    return any(turn["role"] != "system" for turn in chat)


def _weight(matches: list[Match]) -> int:
    return sum(match.weight + 1 for match in matches)


def _covers(match: Match, text: str) -> bool:
    return not (text[: match.start] + text[match.end :]).strip(PADDING)


def _content(turn: Turn) -> str:
    content = turn.get("content") or ""
    return content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content)


def _message(turn: Turn, content: str) -> ChatMessage:
    match turn["role"]:
        case "user":
            return ChatMessageUser(content=content)
        case "tool":
            return ChatMessageTool(content=content, tool_call_id=turn.get("tool_call_id"))
        case "assistant":
            calls = [
                ToolCall(call["id"], call["function"]["name"], json.loads(call["function"]["arguments"]))
                for call in turn.get("tool_calls", [])
            ]
            return ChatMessageAssistant(content=content, tool_calls=calls or None)
        case _:
            return ChatMessageSystem(content=content)
