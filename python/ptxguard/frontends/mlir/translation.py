"""Gets LLVM IR for the passes out of a kernel's MLIR.

numba-cuda-mlir's translator keeps of a location only the number of its line. So each location is
swapped for its number in a table, and the calls and files are written into the text afterwards.
"""

import itertools
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from numba_cuda_mlir._mlir import ir

from ptxguard._errors import UnguardableError
from ptxguard._places import Place
from ptxguard.frontends.jit import captured
from ptxguard.frontends.jit.ir_text import quoted
from ptxguard.frontends.mlir import indexing, lowering
from ptxguard.frontends.mlir.launch import Parameters

# The calls that lead to an operation, innermost first, and the symbol of an array that it makes.
Origin = tuple[tuple[Place, ...], str]

_DEFINITION = re.compile(r"(?ms)^define .*?^}")


def _parts(location: Any) -> Iterator[Place | str]:
    if isinstance(location, ir.CallSiteLoc):
        yield from _parts(location.callee)
        yield from _parts(location.caller)
    elif isinstance(location, ir.NameLoc):
        yield location.name_str
        yield from _parts(location.child_loc)
    elif isinstance(location, ir.FusedLoc) and location.locations:
        yield from _parts(location.locations[0])
    elif isinstance(location, ir.FileLineColLoc):
        yield Place(location.filename, location.start_line)


def _number_locations(module: Any) -> list[Origin]:
    numbers: dict[Origin, int] = {((), ""): 0}

    def visit(operation: Any) -> Any:
        parts = list(_parts(operation.location))
        names = [each for each in parts if isinstance(each, str) and each.startswith("py$")]
        origin = tuple(each for each in parts if isinstance(each, Place)), "".join(names[:1])
        # Without a line, an operation would take that of the one before.
        line = numbers.setdefault(origin, len(numbers)) + 1
        operation.location = ir.Location.file("", line, 0)
        return ir.WalkResult.ADVANCE

    module.operation.walk(visit)
    return list(numbers)


class _LineTable:
    """Takes the place of the translator's debug information."""

    def __init__(self, text: str, origins: list[Origin]) -> None:
        lines = re.findall(r"(?m)^(!\d+) = !DILocation\(line: (\d+)", text)
        self._origins = {node: origins[max(int(line) - 1, 0)] for node, line in lines}
        self._serials = itertools.count(text.count("\n"))
        self._nodes: dict[tuple[str, object], str] = {}
        self.unit = self._node(
            f"distinct !DICompileUnit(language: DW_LANG_Python, file: {self._file('<kernel>')}, "
            "emissionKind: NoDebug)"
        )

    def _node(self, definition: str, identity: object = None) -> str:
        if (definition, identity) not in self._nodes:
            self._nodes[definition, identity] = f"!{next(self._serials)}"
        return self._nodes[definition, identity]

    def _file(self, path: str) -> str:
        return self._node(f'!DIFile(filename: {quoted(path)}, directory: "")')

    def _subprogram(self, place: Place, identity: object = None) -> str:
        name, file = quoted(lowering.functions.get(place, "")), self._file(place.file)
        fields = f"name: {name}, file: {file}, type: !DISubroutineType(types: !{{}})"
        return self._node(f"distinct !DISubprogram({fields}, unit: {self.unit})", identity)

    def _location(self, calls: tuple[Place, ...], function: str) -> str:
        place, *outer = calls or (Place("", 0),)
        if outer:
            caller = self._location(tuple(outer), function)
            scope = f"{self._subprogram(place)}, inlinedAt: {caller}"
        else:
            file = self._file(place.file)
            scope = self._node(
                f"!DILexicalBlockFile(scope: {function}, file: {file}, discriminator: 0)"
            )
        return self._node(f"!DILocation(line: {place.line}, scope: {scope})")

    def rewrite(self, definition: re.Match[str]) -> str:
        header, _, body = definition[0].partition("\n")
        calls = {node: self._origins[node][0] for node in re.findall(r"!dbg (!\d+)", body)}
        first = next((each[-1] for each in calls.values() if each), Place("", 0))
        function = self._subprogram(first, definition.start())
        names = {
            value: f'%"{self._origins[node][1]}.{value[1:]}"'
            for value, node in re.findall(r"(%\d+) = alloca .*!dbg (!\d+)", body)
            if self._origins[node][1]
        }
        body = re.sub(r"%\d+", lambda value: names.get(value[0], value[0]), body)
        body = re.sub(r"(?<=!dbg )!\d+", lambda n: self._location(calls[n[0]], function), body)
        # Every call in a function with lines needs one.
        nowhere = self._location((), function)
        body = re.sub(r"(?m)^(?!.*!dbg )  (%\d+ = )?call .*", rf"\g<0>, !dbg {nowhere}", body)
        return re.sub(r"( !dbg !\d+)? \{$", f" !dbg {function} {{\n", header) + body

    def definitions(self) -> str:
        return "".join(f"{name} = {node}\n" for (node, _), name in self._nodes.items())


def _with_lines(text: str, origins: list[Origin]) -> str:
    text = re.sub(r"(?m)^(  call|declare) void @llvm\.dbg\..*\n", "", text)
    table = _LineTable(text, origins)
    text = _DEFINITION.sub(table.rewrite, text)
    # Nothing uses the old nodes now, but LLVM 7 has printed one kind of emission as nothing.
    text = re.sub(r"(?m)^!llvm\.dbg\.cu = .*\n|emissionKind: , ", "", text)
    return f"{text}!llvm.dbg.cu = !{{{table.unit}}}\n{table.definitions()}"


def _name_parameters(text: str, parameters: Parameters) -> str:
    """Also makes sure that the launcher will find the arrays where it looks for them."""
    header = re.search(r"(?m)^define ptx_kernel void @[^(]*\((.*)\)[^()]*\{$", text)
    if not header:
        raise UnguardableError("its IR holds no kernel")
    kinds, depth = [""], 0
    for piece in re.findall(r", |.", header[1]):
        depth += (piece in "{[<(") - (piece in "}]>)")
        if piece == ", " and not depth:
            kinds.append("")
        else:
            kinds[-1] += piece
    kinds = list(filter(None, kinds))
    # The suffix is that of a pointer of numba-cuda's, by which a report finds the argument.
    names = {each.pointer: f'%"{each.name}.4"' for each in parameters.arrays}
    if len(kinds) != parameters.total or not all("*" in kinds[at] for at in names):
        raise UnguardableError("its parameters are not laid out as ptxguard expects")
    declared = ", ".join(f"{kind} {names.get(at, f'%{at}')}" for at, kind in enumerate(kinds))
    end = text.index("\n}", header.end())
    body = re.sub(r"%(\d+)", lambda v: names.get(int(v[1]), v[0]), text[header.end(1) : end])
    return text[: header.start(1)] + declared + body + text[end:]


def _name_variables(text: str, symbols: Mapping[str, str]) -> str:
    text = re.sub(r"@([\w$.]+)", lambda m: f'@"{symbols[m[1]]}"' if m[1] in symbols else m[0], text)
    # The hardware does not clear shared memory.
    text = re.sub(r"(?m)^(@.* addrspace\(3\) global .*) zeroinitializer", r"\1 undef", text)
    text = re.sub(
        rf'asm "{lowering.BUFFER_MARK}(\w+)"(.*\))',
        lambda mark: f'asm ""{mark[2]} {bytes.fromhex(mark[1]).decode()}',
        text,
    )
    used = {each: lowering.sources[each] for each in lowering.sources if each in text}
    return captured.state_sources(text, used)


def _name_registers(text: str) -> str:
    """LLVM knows the range of an intrinsic, and the proofs need that."""
    asm = r'asm "mov\.u32 \$0, %(n?(?:tid|ctaid)\.[xyz]);", "=r"'
    intrinsic = "@llvm.nvvm.read.ptx.sreg."
    missing = {name for name in re.findall(asm, text) if intrinsic + name not in text}
    declarations = "".join(f"declare i32 {intrinsic}{name}()\n" for name in sorted(missing))
    return re.sub(asm, rf"{intrinsic}\1", text) + declarations


def to_llvm(module: Any, translate: Callable[[Any], bytes], parameters: Parameters) -> str:
    """Spoils the locations of `module`. `translate` gives LLVM 7 text with lines."""
    origins = _number_locations(module)
    try:
        text = translate(module).decode()
    except RuntimeError as problem:
        raise UnguardableError(problem) from None
    text = _name_registers(_name_parameters(_with_lines(text, origins), parameters))
    return indexing.to_calls(_name_variables(lowering.mark_raises(text), lowering.symbols))
