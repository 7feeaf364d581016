"""Records what Numba's IR leaves out: the lines of the source, and the names of arrays."""

import itertools
import math
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from llvmlite import ir as llvm
from numba.cuda import types
from numba.cuda.core import ir
from numba.cuda.lowering import CUDALower

from ptxguard import _symbols
from ptxguard._arrays import Layout
from ptxguard.frontends.jit import captured
from ptxguard.frontends.jit.ir_text import THROWS
from ptxguard.frontends.numba import indexing, strides
from ptxguard.frontends.numba.language import NUMBA, source_file

_serials = itertools.count()
# What a function returns unless it raises: a value, None, or the end of a generator.
_ORDINARY_STATUSES = (0, -2, -3)


class _LineTable:
    """Locations alone. Unlike Numba's `lineinfo`, they cost little and stay out of the PTX."""

    def __init__(self, function: Any, name: str, definition: Any) -> None:
        self._module = module = function.module
        file = self._file(source_file(name, definition.filename))
        unit = module.add_debug_info(
            "DICompileUnit",
            {
                "language": llvm.DIToken("DW_LANG_Python"),
                "file": file,
                "emissionKind": llvm.DIToken("NoDebug"),
            },
            is_distinct=True,
        )
        signature = module.add_debug_info("DISubroutineType", {"types": module.add_metadata([])})
        self._subprogram = module.add_debug_info(
            "DISubprogram",
            {"name": name, "file": file, "line": definition.line, "type": signature, "unit": unit},
            is_distinct=True,
        )
        self._scopes = {definition.filename: self._subprogram}
        function.set_metadata("dbg", self._subprogram)
        module.add_named_metadata("llvm.dbg.cu", unit)
        word = llvm.IntType(32)
        module.add_named_metadata("llvm.module.flags", [word(2), "Debug Info Version", word(3)])

    def _file(self, path: str) -> Any:
        return self._module.add_debug_info("DIFile", {"filename": path, "directory": ""})

    def location(self, place: Any) -> Any:
        # Numba inlines some functions of other files itself.
        if place.filename not in self._scopes:
            self._scopes[place.filename] = self._module.add_debug_info(
                "DILexicalBlockFile",
                {"scope": self._subprogram, "file": self._file(place.filename), "discriminator": 0},
            )
        return self._module.add_debug_info(
            "DILocation", {"line": max(place.line, 0), "scope": self._scopes[place.filename]}
        )


def _raising_blocks(function: Any) -> set[str]:
    """The labels of those that return the status of an exception, or pass on that of a callee."""
    if not function.args or function.args[0].name != ".ret":
        return set()
    return {
        block.name
        for block in function.blocks
        if isinstance(end := block.terminator, llvm.Ret)
        and getattr(end.return_value, "constant", None) not in _ORDINARY_STATUSES
    }


class Lower(CUDALower):
    def pre_lower(self) -> None:
        super().pre_lower()
        name = self.fndesc.qualname.rpartition(".")[2]
        self._lines = None
        if not self.context.enable_debuginfo:
            self._lines = _LineTable(self.function, name, self.func_ir.loc)
        if NUMBA.owns(self.func_ir.loc.filename):
            self.module.ptxguard_numbas_own = self.function.get_reference()
        self.statement = None
        self.module.ptxguard_lower = self
        strides.note(self.context, self.function, self.fndesc.argtypes)

    def post_lower(self) -> None:
        super().post_lower()
        del self.module.ptxguard_lower
        # A kernel is about to lose its status.
        self.function.ptxguard_raising = _raising_blocks(self.function)

    def lower_inst(self, inst: Any) -> None:
        if self._lines:
            self.builder.debug_metadata = self._lines.location(inst.loc)
        self.statement = inst
        super().lower_inst(inst)

    def lower_expr(self, kind: Any, expression: Any) -> Any:
        """Says that the step of a range does not overflow: only an unused last one can.

        An index that counts up from zero then needs no wrapping, and one test for the whole loop.
        """
        first_new = len(self.function.blocks)
        value = super().lower_expr(kind, expression)
        if expression.op == "iternext":
            iterator = self.typeof(expression.value.name)
            if isinstance(iterator, types.RangeIteratorType) and iterator.yield_type.signed:
                added = [each for b in self.function.blocks[first_new:] for each in b.instructions]
                steps = [each for each in added if each.opname == "add"]
                if len(steps) == 1:
                    steps[0].flags = ["nsw"]
        return value


def variable_of(lower: Lower) -> str:
    """The captured variable or attribute that a statement reads, or else the one that it sets."""
    statement, names = lower.statement, []
    if isinstance(statement, ir.assign_types):
        value: Any = statement.value
        if isinstance(value, ir.global_types + ir.freevar_types):
            names.append(value.name)
        elif isinstance(value, ir.expr_types) and value.op == "getattr":
            names.append(value.attr)
        # `a, b = ...` goes through temporaries.
        copies = [
            each
            for block in lower.blocks.values()
            for each in block.find_insts(ir.assign_types)
            if isinstance(each.value, ir.var_types) and each.value.name == statement.target.name
        ]
        names += [each.target.name.partition(".")[0] for each in (statement, *copies)]
    return next((name for name in names if not name.startswith("$")), "<unnamed>")


def make_shared_or_local_array(
    stock: Callable[..., Any], context: Any, builder: Any, shape: Any, dtype: Any, **rest: Any
) -> Any:
    """Notes a better symbol for the array. The IR that Numba shows keeps the usual one."""
    array, module = stock(context, builder, shape, dtype, **rest), builder.module
    if lower := getattr(module, "ptxguard_lower", None):
        itemsize = context.get_abi_sizeof(context.get_data_type(dtype))
        layout = Layout.contiguous([max(extent, 0) for extent in shape], itemsize)
        symbol = _symbols.encode(variable_of(lower), layout, next(_serials))
        symbols = vars(module).setdefault("ptxguard_symbols", {})
        for value in (*module.globals.values(), *builder.function.entry_basic_block.instructions):
            if value.name.startswith(rest["symbol_name"]):
                symbols.setdefault(value.get_reference(), symbol)
    return array


def _widen(shared: re.Match[str]) -> str:
    """Without link-time optimisation, ptxas merges loads only if it is told the alignment."""
    _, layout = _symbols.decode(shared[2])
    is_whole = layout and math.prod(layout.shape) * layout.itemsize % 16 == 0
    return f"{shared[1]}16" if is_whole else shared[0]


def _inline_always(function: str, text: str) -> str:
    """A report knows the calls that lead to an access only if they were inlined."""
    return re.sub(
        rf"(?m)^(define .*{re.escape(function)}\(.*\))([ \w]*)",
        lambda match: f"{match[1]} alwaysinline{re.sub(' noinline| optnone', '', match[2])}",
        text,
    )


def _mark_raises(module: Any, text: str) -> str:
    """An exception is a return in Numba's IR, and would pass for an exit before a barrier."""
    raising = {
        each.get_reference(): getattr(each, "ptxguard_raising", None) or _raising_blocks(each)
        for each in getattr(module, "functions", ())
    }
    lines, labels, label = text.split("\n"), set[str](), ""
    for at, line in enumerate(lines):
        if function := re.match(r'define [^@]*(@"[^"]*")', line):
            labels = raising.get(function[1], set())
        elif block := re.fullmatch(r'"?(\S+?)"?:', line):
            label = block[1]
        elif line.startswith("  ret ") and label in labels:
            lines[at] += THROWS
    return "\n".join(lines)


def annotate(module: Any, text: str) -> str:
    """The text of a module with the symbols that were noted for it, and with whole paths."""
    symbols: dict[str, str] = getattr(module, "ptxguard_symbols", {})
    text = re.sub(
        r'[@%]"_cudapy_[^"]*"',
        lambda match: f'{match[0][0]}"{symbols[match[0]]}"' if match[0] in symbols else match[0],
        text,
    )
    text = re.sub(
        r'!DIFile\(directory: "([^"]+)", filename: "([^"]*)"\)',
        lambda match: f'!DIFile(directory: "", filename: "{Path(match[1], match[2])}")',
        text,
    )
    # Numba clears a local array once for each call, but does not promise to. The mark keeps that
    # store from hiding an unset read.
    text = re.sub(
        r'(?m)^  store \[.*\] zeroinitializer, \[.*\]\* %"py\$[^"]*"',
        r'\g<0>, !annotation !{!"auto-init"}',
        text,
    )
    text = _mark_raises(module, text)
    text = captured.state_sources(text, getattr(module, "ptxguard_captured", {}))
    text = indexing.mark(strides.state(module, text))
    if own := getattr(module, "ptxguard_numbas_own", None):
        text = _inline_always(own, text)
    # Out of line, the exchange by which debug=True records an exception would pass for a lock,
    # and a fault would have to stop the whole kernel.
    text = re.sub(r'(?m)^define void @"[^"]*__exc_helper__"\(.*\)$', r"\g<0> alwaysinline", text)
    return re.sub(r'^(@"(py\$[^"]*)" = addrspace\(3\) .*, align )[1248]$', _widen, text, flags=re.M)
