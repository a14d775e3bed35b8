"""Numba's pipeline, without the work whose result is thrown away.

Numba optimises each function and makes machine code of it, and does both again inside every
caller. Here an inlined function is only tidied, and the kernel that calls it is optimised once.
All this rests on Numba's internals: hence the bounded version.
"""

import gc
from collections import Counter
from copy import copy
from typing import Any

from llvmlite import binding
from numba.core import codegen, compiler, ir, lowering, typed_passes, types
from numba.core.compiler_machinery import register_pass
from numba.core.types.iterators import RangeIteratorType

_signatures: dict[Any, Any] = {}


class _KernelLibrary(codegen.JITCodeLibrary):
    def add_ir_module(self, ir_module: Any) -> None:
        # The wrapper only unpacks the arguments, yet is often longer than the kernel.
        for function in ir_module.functions:
            if ir_module.name == "wrapper" and not function.is_declaration:
                function.attributes.add("noinline")
                function.attributes.add("optnone")
        super().add_ir_module(ir_module)

    def _optimize_functions(self, ll_module: Any) -> None:
        ll_module.data_layout = self._codegen._data_layout
        passes = binding.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_instruction_combine_pass()
        passes.add_simplify_cfg_pass()
        passes.run(ll_module, self._codegen._pass_builder())


class _ShortLoopLibrary(_KernelLibrary):
    """An unrolled loop has up to three ends, each a branch that a few turns cannot foresee."""

    def _optimize_final_module(self) -> None:
        options = binding.create_pipeline_tuning_options(3)
        options.loop_unrolling = options.loop_interleaving = False
        builder = binding.create_pass_builder(self._codegen._tm, options)
        builder.getModulePassManager().run(self._final_module, builder)


class _InlinedLibrary(_KernelLibrary):
    """Code that is only ever linked into other libraries, and so has no address of its own."""

    def __init__(self, generator: Any, name: str) -> None:
        super().__init__(copy(generator), name)
        self._codegen.set_env = lambda *_: None

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _Lower(lowering.Lower):
    """Promises that the counter of a range never wraps around.

    LLVM then knows that it is no negative index, and so that a loop reads its arrays in order.
    """

    def lower_expr(self, resty: Any, expr: Any) -> Any:
        if not (expr.op == "iternext" and self._is_range(expr.value)):
            return super().lower_expr(resty, expr)
        n_blocks = len(self.function.blocks)
        value = super().lower_expr(resty, expr)
        for block in self.function.blocks[n_blocks:]:
            for instruction in block.instructions:
                if instruction.opname == "add":
                    instruction.flags = ["nsw"]
        return value

    def _is_range(self, variable: Any) -> bool:
        return isinstance(self.typeof(variable.name), RangeIteratorType)


class _UncountedLower(_Lower):
    """Where no references are counted, a variable that is set once needs no place in memory."""

    def pre_lower(self) -> None:
        super().pre_lower()
        blocks = self.func_ir.blocks.values()
        counts = Counter(own.target.name for block in blocks for own in block.find_insts(ir.Assign))
        self._set_once = {name for name, count in counts.items() if count == 1}
        self._values: dict[str, Any] = {}

    def storevar(self, value: Any, name: str, argidx: int | None = None) -> None:
        if name in self._set_once and name not in self.varmap:
            self._values[name] = value
        else:
            super().storevar(value, name, argidx)

    def loadvar(self, name: str) -> Any:
        return self._values[name] if name in self._values else super().loadvar(name)

    def _alloca_var(self, name: str, fetype: Any) -> None:
        if name not in self._values:
            super()._alloca_var(name, fetype)

    def delvar(self, name: str) -> None:
        pass


class _Lowering(typed_passes.NativeLowering):
    _name = "tenfold_lowering"
    lowering_class = _Lower


class _UncountedLowering(typed_passes.NativeLowering):
    _name = "tenfold_uncounted_lowering"
    lowering_class = _UncountedLower


for _pass in (_Lowering, _UncountedLowering):
    register_pass(mutates_CFG=True, analysis_only=False)(_pass)


def _remembering(context: Any) -> Any:
    """Return a typing context that looks up each operator once for each kind of operands."""

    def resolve(function: Any, arguments: Any, keywords: Any) -> Any:
        is_operator = getattr(function, "__module__", None) == "_operator"
        is_on_numbers = all(isinstance(own, types.Number | types.Boolean) for own in arguments)
        if keywords or not (
            is_operator or (isinstance(function, types.Function) and is_on_numbers)
        ):
            return context.resolve_function_type(function, arguments, keywords)
        key = function, tuple(arguments)
        if _signatures.get(key) is None:
            _signatures[key] = context.resolve_function_type(function, arguments, keywords)
        return _signatures[key]

    remembering = copy(context)
    remembering.resolve_function_type = resolve
    return remembering


class Compiler(compiler.Compiler):
    library_class = _KernelLibrary

    def define_pipelines(self) -> Any:
        (pipeline,) = super().define_pipelines()
        own = _Lowering if self.state.flags.nrt else _UncountedLowering
        swaps = {typed_passes.NativeLowering: own}
        pipeline.passes = [(swaps.get(kind, kind), title) for kind, title in pipeline.passes]
        pipeline.finalize()
        return [pipeline]

    def compile_extra(self, func: Any) -> Any:
        state = self.state
        kind = _InlinedLibrary if state.flags.no_cpython_wrapper else self.library_class
        state.library = kind(state.targetctx.codegen(), func.__qualname__)
        state.library.enable_object_caching()
        state.typingctx = _remembering(state.typingctx)
        # Compiling makes millions of objects, and looking through them would take a tenth of it.
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            return super().compile_extra(func)
        finally:
            if was_collecting:
                gc.enable()


class ShortLoopCompiler(Compiler):
    library_class = _ShortLoopLibrary
