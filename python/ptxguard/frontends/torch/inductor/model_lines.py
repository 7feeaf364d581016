"""Marks each access in Inductor's kernels with the line of the model that it comes from.

A mark is a comment in the generated source, so it passes through every cache and compile worker.
"""

import itertools
import linecache
import os
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from ptxguard import _hooks, _marks, _settings
from ptxguard._hooks import Function
from ptxguard._places import Place

_FRAME = re.compile(r'^\s*File "(.*)", line (\d+)', re.MULTILINE)
_ACCESS = re.compile(r"\b(load|store|atomic_\w+)\(")
# Inductor's values are called tmpN, so an address that has one depends on data.
_INDIRECT = re.compile(r"\b(?:load|store|atomic_\w+)\([^,]*\btmp\d")
_INDEXES = re.compile("index|gather|scatter|embedding|take|unpool")


def _place_of(node: Any) -> Place | None:
    """The innermost call that is not PyTorch's own."""
    own = f"{Path(sys.modules['torch'].__file__ or '').parent}{os.sep}"
    frames = _FRAME.findall(node.meta.get("stack_trace") or "")
    places = (Place(file, int(line)) for file, line in reversed(frames))
    return next((each for each in places if not each.file.startswith((own, "<"))), None)


def _places_of(nodes: Iterable[Any]) -> list[Place]:
    calls = (each for each in sorted(nodes) if each.op == "call_function")
    return list(dict.fromkeys(filter(None, map(_place_of, calls))))


def of_graph(graph: Any) -> list[Place | None]:
    """The line of each node of a GraphModule, and of those within it."""
    parts = (each for each in graph.modules() if hasattr(each, "graph")) if graph else ()
    return [_place_of(node) for each in parts for node in each.graph.nodes]


def _indexes(node: Any) -> bool:
    return node.op == "call_function" and bool(_INDEXES.search(str(node.target)))


def _is_view(node: Any) -> bool:
    return bool(getattr(node.target, "is_view", False))


class _Kernel:
    """Finds which operators of the graph are behind the accesses of a fused kernel."""

    def __init__(self, schedule: Iterable[Any], arguments: Any) -> None:
        self._lowering = sys.modules["torch._inductor.virtualized"].V.graph
        # A schedule also has the markers of loops.
        fused = (each.get_nodes() for each in schedule if hasattr(each, "get_nodes"))
        self._parts = [each for each in itertools.chain(*fused) if each.node is not None]
        self._buffers: dict[str, list[str]] = {}
        for table in (arguments.input_buffers, arguments.output_buffers, arguments.inplace_buffers):
            for buffer, pointer in table.items():
                self._buffers.setdefault(getattr(pointer, "inner_name", pointer), []).append(buffer)

    def _touching(self, buffers: list[str], is_load: bool) -> list[Any]:
        """The loops that read, or write, one of the buffers."""
        real = self._lowering.scheduler.mutation_real_name
        wanted = {real.get(each, each) for each in buffers}
        return [
            part.node
            for part in self._parts
            for accesses in [part.read_writes.reads if is_load else part.read_writes.writes]
            if any(real.get(each.name, each.name) in wanted for each in accesses)
        ]

    def _producers(self, buffers: list[str]) -> Iterator[Any]:
        for name in buffers:
            if name in self._lowering.graph_inputs:
                yield from self._lowering.module.graph.find_nodes(op="placeholder", target=name)
            elif node := getattr(self._lowering.name_to_buffer.get(name), "origin_node", None):
                yield node

    def _readers(self, buffers: list[str], origins: set[Any], is_indirect: bool) -> set[Any]:
        """A load is inlined through views, and through any operator into one that indexes."""
        seen: set[Any] = set()
        found, waiting = set(), list(self._producers(buffers))
        while waiting:
            for user in set(waiting.pop().users) - seen:
                seen.add(user)
                if _is_view(user) or (user in origins and is_indirect and not _indexes(user)):
                    waiting.append(user)
                elif user in origins:
                    found.add(user)
        return found

    def places_of(self, line: str, is_load: bool) -> list[Place]:
        """Where that cannot be narrowed down, all that it may be."""
        pointers = [each for each in re.findall(r"\w+", line) if each in self._buffers]
        buffers = self._buffers[pointers[0]] if pointers else []
        loops = self._touching(buffers, is_load) or [each.node for each in self._parts]
        origins = {node for each in loops for node in each.origins}
        is_indirect = bool(_INDIRECT.search(line))
        indexing = set(filter(_indexes, origins)) if is_indirect else set()
        if is_load:
            likeliest = self._readers(buffers, origins, is_indirect)
        else:
            likeliest = indexing or {each.origin_node for each in loops if each.origin_node}
        return _places_of(likeliest) or _places_of(indexing) or _places_of(origins)


def _define_kernel(stock: Function, scheduling: Any, code: str, schedule: Any, kernel: Any) -> Any:
    if _settings.current is not None:
        origins = _Kernel(schedule, kernel.args)
        code = "\n".join(
            _marks.marked(line, origins.places_of(line, access[1] == "load"))
            if (access := _ACCESS.search(line))
            else line
            for line in code.split("\n")
        )
    return stock(scheduling, code, schedule, kernel)


def _mark_copy(code: str, function: Any) -> str:
    """`code` may hold the source of a user's Triton function."""
    lines, file = function.src.strip().split("\n"), function.fn.__code__.co_filename
    # The decorators are left out of the copy.
    decorators = itertools.takewhile(lambda each: not re.match(r"\s*def\s", each), function.raw_src)
    first = function.starting_line_number + len(list(decorators))
    marked = [
        _marks.marked(line, [Place(file, number)])
        if _ACCESS.search(line) and linecache.getline(file, number).strip() == line.strip()
        else line
        for number, line in enumerate(lines, first)
    ]
    return code.replace("\n".join(lines), "\n".join(marked))


def _copy_users_kernel(stock: Function, kernel: Any) -> str:
    code: str = stock(kernel)
    waiting, seen = [kernel] if _settings.current is not None else [], {id(kernel)}
    while waiting:
        function = waiting.pop()
        code = _mark_copy(code, function)
        for each in map(function.fn.__globals__.get, function.fn.__code__.co_names):
            if type(each) is type(kernel) and id(each) not in seen:
                seen.add(id(each))
                waiting.append(each)
    return code


def _attach_to_generator(module: Any) -> None:
    _hooks.wrap(module.TritonScheduling, "define_kernel", _define_kernel)


def _attach_to_copier(module: Any) -> None:
    _hooks.wrap(
        module, "user_defined_triton_kernel_transitive_closure_source_code", _copy_users_kernel
    )


ACTIONS = (
    ("torch._inductor.codegen.triton", _attach_to_generator),
    ("torch._inductor.codegen.wrapper", _attach_to_copier),
)
