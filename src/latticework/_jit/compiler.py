"""From a kernel's Python source to object code.

Left to itself, Numba optimises each function with all its callees and makes machine code of it, so
the innermost ones are compiled many times over. Here it only translates each function to LLVM's
language. A kernel's pieces are then linked, and optimised once.
"""

import dis
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from llvmlite import binding as llvm
from numba.core import compiler, cpu, types
from numba.core.codegen import CodeLibrary
from numba.core.compiler_lock import global_compiler_lock
from numba.core.compiler_machinery import register_pass
from numba.core.errors import NumbaError
from numba.core.registry import cpu_target
from numba.core.typed_passes import NopythonTypeInference
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_global, signature
from numba.extending import infer_getattr, lower_builtin

from latticework._jit import registry
from latticework._jit.entry import entry_module
from latticework._jit.intrinsics import declare_intrinsic
from latticework._jit.machine import Target, has_levels, host
from latticework._jit.records import Record, mark_records, numba_type
from latticework._jit.signatures import Signature
from latticework._jit.simd import LANES
from latticework.collector import collector_paused

# Numba's passes for closures, `with` and the like. The last also marks where variables die, which
# matters only to reference counts, and makes LLVM's work larger.
_NEEDLESS = {"inline_closure_likes", "inline_overloads", "with_lifting", "ir_legalization"}

_declared: set[Callable[..., Any]] = set()


def object_code(kernel: Signature, symbol: str, targets: Sequence[Target]) -> list[bytes]:
    """For each target, an object file whose one public function is the entry `symbol`."""
    with global_compiler_lock, collector_paused():
        _declare_new_functions()
        arguments = tuple(map(numba_type, kernel.members))
        with _pointing_at_users_code(kernel):
            body = _translate(registry.FUNCTIONS[kernel.owner], arguments)
        module = llvm.parse_assembly(str(entry_module(kernel, symbol, body)))
        libraries = dict.fromkeys(_closure(body.library))
        for library in libraries:
            module.link_in(_parsed(library), preserve=True)
        _keep_private(module, symbol)
        _optimise(module, unroll=not any(map(_has_vectors, libraries)))
        return [bytes(target.machine().emit_object(module.clone())) for target in targets]


@contextmanager
def _pointing_at_users_code(kernel: Signature) -> Iterator[None]:
    """Numba reports a fault through every caller, which buries the one line that a user wrote."""
    try:
        yield
    except NumbaError as error:
        modules = {owner.__module__ for owner in kernel.owners()}
        if not (users := {name for name in modules if not name.startswith("latticework.")}):
            raise
        files = {Path(getattr(sys.modules.get(name), "__file__", "")).name for name in users}
        places = re.findall(r'File "(.*)", line (\d+)', str(error))
        theirs = [f"{path}, line {line}: " for path, line in places if Path(path).name in files]
        raise TypeError(
            f"{''.join(theirs[:1])}this cannot be compiled. Compiled methods can use loops, "
            "slices, NumPy's scalar functions and each other. They cannot allocate, or call other "
            "functions"
        ) from error


class _Translation(CodeLibrary):  # type: ignore[misc]
    """Stands where Numba expects a library that optimises and loads what it is given."""

    def __init__(self, name: str) -> None:
        super().__init__(cpu_target.target_context.codegen(), name)
        self.callees: list[Any] = []

    def add_linking_library(self, library: Any) -> None:
        self.callees.append(library)

    def add_ir_module(self, ir_module: Any) -> None:
        self.module = ir_module

    def finalize(self) -> None:
        pass

    def get_function(self, name: str) -> Any:
        return self.module.get_global(name)

    def get_llvm_str(self) -> str:
        return str(self.module)

    get_asm_str = get_llvm_str


@register_pass(mutates_CFG=True, analysis_only=False)
class _Typing(NopythonTypeInference):  # type: ignore[misc]
    """Lets a function return a slice. Numba forbids that without reference counts, but every array
    here belongs to the kernel's caller, and so outlives the call."""

    _name = "typing_with_views"

    def run_pass(self, state: Any) -> Any:
        state.targetctx.enable_nrt = True  # It is this function's own copy of the context.
        try:
            return super().run_pass(state)
        finally:
            state.targetctx.enable_nrt = False


class _Pipeline(compiler.CompilerBase):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        manager = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        manager.passes = [
            (_Typing if step is NopythonTypeInference else step, description)
            for step, description in manager.passes
            if step.name() not in _NEEDLESS
        ]
        return [manager]


@cache
def _translate(compiled: registry.Compiled, arguments: tuple[Any, ...]) -> Any:
    """Numba's `CompileResult` for one function."""
    flags = compiler.Flags()
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    flags.nrt = False  # reference counts would cost more than the arithmetic of a short sequence
    flags.no_rewrites = True  # they serve array expressions, which would allocate
    flags.error_model = "numpy"
    # Not full fastmath: minus infinity marks what is forbidden, and has to survive.
    flags.fastmath = cpu.FastMathOptions({"contract", "reassoc"})
    contexts = cpu_target.typing_context, cpu_target.target_context
    library = _Translation(compiled.function.__qualname__)
    result = compiler.compile_extra(
        *contexts, compiled.function, arguments, None, flags, {}, library, _Pipeline
    )
    function = library.get_function(result.fndesc.mangled_name)
    mark_records(function)
    if compiled.inline:
        function.attributes.add("alwaysinline")
    elif any("BACKWARD" in step.opname for step in dis.get_instructions(compiled.function)):
        function.attributes.add("noinline")  # LLVM would optimise its loops again in each caller
    return result


def _declare_new_functions() -> None:
    for name, compiled in list(registry.FUNCTIONS.items()):
        if name not in _declared:
            infer_global(name, types.Function(_template(compiled)))
    for emit in registry.INTRINSICS:
        if emit not in _declared:
            declare_intrinsic(emit)
    _declared.update(registry.FUNCTIONS, registry.INTRINSICS)


@cache
def _template(compiled: registry.Compiled, is_method: bool = False) -> Any:
    """Teach Numba to type and to emit a call of this function."""

    class Template(AbstractTemplate):  # type: ignore[misc]
        key = object()

        def generic(self, arguments: Any, keywords: Any) -> Any:
            this = self.this if is_method else None
            arguments = tuple(map(types.unliteral, arguments))
            result = _translate(compiled, (this, *arguments) if this else arguments)
            return signature(result.signature.return_type, *arguments, recvr=this)

    @lower_builtin(Template.key, types.VarArg(types.Any))  # type: ignore[untyped-decorator]
    def call(context: Any, builder: Any, call_signature: Any, values: Any) -> Any:
        result = _translate(compiled, call_signature.args)
        context.add_linking_libs([result.library])
        return context.call_internal(builder, result.fndesc, result.signature, values)

    return Template


@infer_getattr
class _Members(AttributeTemplate):  # type: ignore[misc]
    """The fields and the methods of a named tuple."""

    key = Record

    def generic_resolve(self, record: Record, name: str) -> Any:
        if name in record.fields:
            return record.fields[name]
        if not callable(method := getattr(record.owner, name, None)):
            return None
        compiled = registry.FUNCTIONS.get(method, registry.Compiled(method, inline=True))
        return types.BoundFunction(_template(compiled, is_method=True), record)


def _closure(library: Any) -> Iterator[Any]:
    """Numba's own helpers, such as `max`, come as ordinary libraries with their callees inside."""
    yield library
    for callee in dict.fromkeys(getattr(library, "callees", ())):
        yield from _closure(callee)


@cache
def _text(library: Any) -> str:
    return str(library.get_llvm_str())


@cache
def _parsed(library: Any) -> Any:
    module = llvm.parse_assembly(_text(library))
    if not isinstance(library, _Translation):
        for function in module.functions:
            if not function.is_declaration and function.linkage == llvm.Linkage.external:
                function.linkage = "weak_odr"  # two helpers may hold the same callee
    return module


def _keep_private(module: Any, symbol: str) -> None:
    """Lets LLVM inline and drop what it likes."""
    for value in (*module.functions, *module.global_variables):
        if not value.is_declaration and value.name != symbol:
            value.linkage = "internal"


def _has_vectors(library: Any) -> bool:
    """Loops over explicit vectors are wide already, and unrolling them only costs time here."""
    return f"<{LANES} x " in _text(library)


def _optimise(module: Any, unroll: bool) -> None:
    """The result suits every level of x86-64, so one run serves them all."""
    options = llvm.create_pipeline_tuning_options(speed_level=3)
    options.loop_vectorization, options.slp_vectorization = True, False
    options.loop_unrolling = unroll
    model = Target("x86-64-v3") if has_levels() else host()
    passes = llvm.create_pass_builder(model.machine(), options)
    passes.getModulePassManager().run(module, passes)
    for value in (*module.functions, *module.global_variables):
        if value.name.startswith(("numba_", "numba.dynamic", "NRT_")):
            raise TypeError(f"a kernel runs without Numba, so it cannot use {value.name}")
