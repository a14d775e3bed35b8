"""Numba's pipeline, without the work whose result is thrown away.

Numba optimises each function and makes machine code of it, and does both again inside every
caller. Here an inlined function is only tidied, and the kernel that calls it is optimised once.
"""

from copy import copy
from typing import Any

from llvmlite import binding
from numba.core import codegen, compiler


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


class _InlinedLibrary(_KernelLibrary):
    """Code that is only ever linked into other libraries, and so has no address of its own."""

    def __init__(self, generator: Any, name: str) -> None:
        super().__init__(copy(generator), name)
        self._codegen.set_env = lambda *_: None

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class Compiler(compiler.Compiler):
    def compile_extra(self, func: Any) -> Any:
        kind = _InlinedLibrary if self.state.flags.no_cpython_wrapper else _KernelLibrary
        self.state.library = kind(self.state.targetctx.codegen(), func.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(func)
